package report

import (
	"errors"
	"sync/atomic"
	"time"
)

const callTimeout = time.Second

var errBlocks = errors.New("the call blocks, so its metrics are absent")

// Caller makes calls that should return at once but are not ours, so that one
// that blocks or panics cannot hold up a collection, and with it every metric
// of the provider. While a call is overdue, it makes no other.
type Caller[T any] struct {
	Report *Reporter
	Task   string

	overdue atomic.Int32
}

// Call is a call in progress. The zero value has no result.
type Call[T any] struct {
	caller   *Caller[T]
	result   chan T
	deadline time.Time
}

// Start calls f on another goroutine. Its timeout runs from now, so calls that
// are all started before any is waited for take one timeout together.
func (c *Caller[T]) Start(f func() T) Call[T] {
	if c.overdue.Load() > 0 {
		return Call[T]{}
	}
	result := make(chan T, 1)
	go func() {
		err := Guard(func() error { result <- f(); return nil })
		close(result)
		if err != nil {
			c.Report.Error(c.Task, err)
		}
	}()
	return Call[T]{c, result, time.Now().Add(callTimeout)}
}

// Wait returns the call's result, if it gives one in time.
func (c Call[T]) Wait() (result T, ok bool) {
	if c.caller == nil {
		return result, false
	}
	timer := time.NewTimer(time.Until(c.deadline))
	defer timer.Stop()
	select {
	case result, ok = <-c.result:
		return result, ok
	case <-timer.C:
	}
	select {
	case result, ok = <-c.result: // It was ready while another call used up the time.
	default:
		c.caller.overdue.Add(1)
		go func() {
			defer c.caller.overdue.Add(-1)
			c.caller.Report.Error(c.caller.Task, errBlocks)
			<-c.result
		}()
	}
	return result, ok
}
