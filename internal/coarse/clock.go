// Package coarse lets calls that follow each other within microseconds share one reading
// of the clock, which is otherwise the largest part of what we add to each.
package coarse

import (
	"sync/atomic"
	"time"
)

const (
	// Stride is how many calls share a reading at most. It is a prime, so that the
	// call that reads the clock does not keep its place in the application's batches.
	Stride = 61

	// Hold is how long readings are shared before a timer ends that. It keeps
	// the error below the millisecond in which Kafka's own metrics count.
	Hold = 900 * time.Microsecond

	// quick is the most that a stride may take for the next one to share a reading.
	// Slower calls gain less than the timer costs.
	quick = 300 * time.Microsecond
)

// Clock gives the time since an origin. It is safe for concurrent use, and does not allocate.
type Clock struct {
	origin  time.Time
	release *time.Timer // clears shared

	calls    atomic.Uint32
	strideAt atomic.Int64 // when the last stride ended
	shared   atomic.Int64 // 1 more than the reading that is shared, or 0 with none
}

// NewClock returns a Clock that needs no closing.
func NewClock(origin time.Time) *Clock {
	c := &Clock{origin: origin}
	c.release = time.AfterFunc(time.Hour, func() { c.shared.Store(0) })
	c.release.Stop()
	return c
}

// Now reads the clock. No later call of Recent gives an earlier time.
func (c *Clock) Now() time.Duration {
	now := time.Since(c.origin)
	for old := c.shared.Load(); old != 0 && old <= int64(now) && !c.shared.CompareAndSwap(old, int64(now)+1); {
		old = c.shared.Load()
	}
	return now
}

// Recent is Now, unless calls come so quickly that they share a reading.
// The time is then too early by at most Hold, and by as much as Go's timers are late.
func (c *Clock) Recent() (now time.Duration, shared bool) {
	if c.calls.Add(1)%Stride == 0 {
		return c.endStride(), false
	}
	if reading := c.shared.Load(); reading != 0 {
		return time.Duration(reading - 1), true
	}
	return c.Now(), false
}

// Shares reports whether Recent would still give that reading.
func (c *Clock) Shares(reading time.Duration) bool { return c.shared.Load() == int64(reading)+1 }

func (c *Clock) endStride() time.Duration {
	now := c.Now()
	if took := now - time.Duration(c.strideAt.Swap(int64(now))); took < quick && c.shared.CompareAndSwap(0, int64(now)+1) {
		c.release.Reset(Hold)
	}
	return now
}
