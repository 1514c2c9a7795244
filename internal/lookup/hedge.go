package lookup

import (
	"context"
	"errors"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

const (
	hedgeAfter = 500 * time.Millisecond
	hedgeTries = 3
)

// ErrNoOtherTry is for a call that finds every broker taken by the others, whose errors say more.
var ErrNoOtherTry = errors.New("there is none left to try")

// Hedge is for a request that any broker can answer. While ask is slow it is
// called again, for it to pick another broker, and the first success counts.
// Slower calls run on until their deadline: cancelling one could drop a
// connection that other look-ups use.
func Hedge[T any](ctx context.Context, ask func(ctx context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	results := make(chan result, hedgeTries)
	deadline, limited := ctx.Deadline()
	if !limited {
		deadline = time.Now().Add(Deadline)
	}
	start := func() {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
		var r result
		r.err = report.Guard(func() (err error) {
			r.value, err = ask(ctx)
			return err
		})
		results <- r
	}
	go start()
	slow := time.NewTicker(hedgeAfter)
	defer slow.Stop()
	var last result
	for started, failed := 1, 0; ; {
		select {
		case r := <-results:
			failed++
			if last.err == nil || !errors.Is(r.err, ErrNoOtherTry) {
				last = r
			}
			if r.err == nil || failed == started {
				return last.value, last.err
			}
		case <-slow.C:
			if started < hedgeTries {
				started++
				go start()
			}
		case <-ctx.Done():
			var none T
			return none, Routine(ctx.Err()) // A new connection may need more than the first deadline.
		}
	}
}
