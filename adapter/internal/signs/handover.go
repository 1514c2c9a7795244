package signs

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Handover shows that a goroutine is held up by the application, with no clock on each record's path.
// That goroutine calls Begin and End. The zero value is ready.
type Handover struct {
	steps atomic.Uint64 // odd between the two
	Rest
}

// Begin comes before a result is offered to the application.
func (h *Handover) Begin() { h.steps.Add(1) }

// End comes when it has been taken.
func (h *Handover) End() { h.steps.Add(1) }

// Holding reports whether a result is on offer.
func (h *Handover) Holding() bool { return h.steps.Load()%2 == 1 }

// Since returns when the result on offer was first seen, and the zero time if there is none.
func (h *Handover) Since(now time.Time) time.Time {
	steps := h.steps.Load()
	return h.Look(steps, steps%2 == 1, now)
}

// NoteUnread tells of a result that has waited in a channel since a time. No code is blocked by that alone, so it counts only while sends wait behind it.
func NoteUnread(c *verdict.Client, since time.Time) {
	if !c.Producer.PendingSince.IsZero() {
		c.Adapter.HeldSince = since
	}
}

// Rest dates a count that has stopped, by looking at it now and then.
type Rest struct {
	mu    sync.Mutex
	count uint64
	since time.Time
}

// Look returns since when every look has had this count and been held, or the zero time.
func (r *Rest) Look(count uint64, held bool, now time.Time) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !held:
		r.since = time.Time{}
	case r.since.IsZero() || count != r.count:
		r.count, r.since = count, now
	}
	return r.since
}
