package signs

import (
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Calls follows one kind of call.
type Calls struct {
	patience time.Duration // the longest pause in a run of tries

	mu     sync.Mutex
	open   active.List[call]
	failed verdict.Tries
	err    error // of the last of those
}

type call struct {
	began time.Time
	mark  stack.Mark // 0 unless it is the application's code
}

// Callback is Do for code of the application's, whose stack can then be found.
func (c *Calls) Callback(f func()) {
	mark := stack.NewMark()
	defer mark.Release()
	_ = c.do(mark, func() error { mark.Call(f); return nil }) // It is always nil.
}

// Do calls f. A call that fails, or panics, is part of a run of tries that lasts until one succeeds.
func (c *Calls) Do(f func() error) error { return c.do(0, f) }

func (c *Calls) do(mark stack.Mark, f func() error) (err error) {
	began, succeeded := time.Now(), false
	c.mu.Lock()
	ticket := c.open.Add(call{began, mark})
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.open.Remove(ticket); succeeded {
			c.failed, c.err = verdict.Tries{}, nil
		} else {
			c.failed, c.err = verdict.Tries{Since: c.runOf(began), Last: time.Now()}, err
		}
	}()
	err = f()
	succeeded = err == nil
	return err
}

// runOf returns the start of the run that a call belongs to. The caller holds the lock.
func (c *Calls) runOf(began time.Time) time.Time {
	if began.Sub(c.failed.Last) > c.patience {
		return began
	}
	return verdict.Earliest(c.failed.Since, began)
}

func (c *Calls) oldest() (oldest call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for open := range c.open.All() {
		if oldest.began.IsZero() || open.began.Before(oldest.began) {
			oldest = open
		}
	}
	return oldest
}

func (c *Calls) latestFailure() report.Failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	return report.Failure{Err: c.err, At: c.failed.Last}
}

// tries returns the run in progress, or else other, which is from another wrapper of the same client.
func (c *Calls) tries(other verdict.Tries, now time.Time) verdict.Tries {
	oldest := c.oldest().began
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !oldest.IsZero():
		return verdict.Tries{Since: c.runOf(oldest), Last: now}
	case c.failed.Last.After(other.Last):
		return c.failed
	default:
		return other
	}
}
