package report

import (
	"errors"
	"sync/atomic"
	"time"
)

const patience = time.Second

var errBlocks = errors.New("the call blocks, so its metrics are absent")

// Patient makes calls that should return at once but are not ours, so that one
// that blocks or panics cannot hold up a collection, and with it every metric
// of the provider. While a call is overdue, it makes no other.
type Patient[T any] struct {
	Report *Reporter
	Task   string

	overdue atomic.Int32
}

// Call returns the result of f, if it gives one in time.
func (p *Patient[T]) Call(f func() T) (result T, ok bool) {
	if p.overdue.Load() > 0 {
		return result, false
	}
	answer := make(chan T, 1)
	go func() {
		err := Guard(func() error { answer <- f(); return nil })
		close(answer)
		if err != nil {
			p.Report.Error(p.Task, err)
		}
	}()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case result, ok = <-answer:
	case <-timer.C:
		p.overdue.Add(1)
		go func() {
			defer p.overdue.Add(-1)
			p.Report.Error(p.Task, errBlocks)
			<-answer
		}()
	}
	return result, ok
}
