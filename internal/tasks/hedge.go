package tasks

import (
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

const (
	hedgeAfter = 500 * time.Millisecond
	hedgeTries = 3
)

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
	start := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Deadline)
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
	for started, failed := 1, 0; ; {
		select {
		case r := <-results:
			failed++
			if r.err == nil || failed == started {
				return r.value, r.err
			}
		case <-slow.C:
			if started < hedgeTries {
				started++
				go start()
			}
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
	}
}
