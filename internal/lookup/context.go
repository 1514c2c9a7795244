package lookup

import (
	"context"
	"sync/atomic"
	"time"
)

type (
	runnerKey struct{}
	meterKey  struct{}
)

// runnerOf gives a context that is not a look-up's a Runner that affects nothing.
func runnerOf(ctx context.Context) *Runner {
	if r, ok := ctx.Value(runnerKey{}).(*Runner); ok {
		return r
	}
	return new(Runner)
}

// Throttled takes the throttle time of a response to the look-up that ctx belongs to.
func Throttled(ctx context.Context, throttle time.Duration) { runnerOf(ctx).Budget.Throttled(throttle) }

// meter charges one peek.
type meter struct {
	budget *Budget
	broker int32
	used   atomic.Bool
}

// Meter returns the context for a peek at broker. Call finish after the peek,
// with what to charge if its source has not called [Received].
func (b *Budget) Meter(ctx context.Context, broker int32) (_ context.Context, finish func(estimate int64)) {
	m := &meter{budget: b, broker: broker}
	return context.WithValue(ctx, meterKey{}, m), func(estimate int64) {
		if !m.used.Load() {
			b.spend(broker, estimate)
		}
	}
}

// Received charges the bytes of a response to a peek, also if that has stopped waiting for it.
func Received(ctx context.Context, bytes int64) {
	if m, ok := ctx.Value(meterKey{}).(*meter); ok {
		m.used.Store(true)
		m.budget.spend(m.broker, bytes)
	}
}
