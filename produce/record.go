package produce

import (
	"context"

	"github.com/kafkaotel/kafka-otel/internal/active"
)

// Record describes a record that is produced.
type Record struct {
	Topic string

	// Bytes is the size of its key, value and headers.
	Bytes int
}

// Send is a record with no outcome yet. The zero value records nothing.
type Send struct {
	tracker *Tracker
	record  Record
	ticket  active.Ticket
}

// Begin marks that a record is handed to the producer, and returns the context for
// that. Call End on the result, from any goroutine. Neither allocates.
func (t *Tracker) Begin(ctx context.Context, r Record) (context.Context, Send) {
	if t.set.Closed() {
		return ctx, Send{}
	}
	now := t.set.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.anyBegun = true
	return ctx, Send{t, r, t.begun.Add(now)}
}

// End counts the record, which failed for good unless err is nil. Only the first End counts.
func (s Send) End(err error) {
	t := s.tracker
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begun.Remove(s.ticket) {
		t.count(s.record, err)
	}
}

// Accepted is [Tracker.Begin] for a client that has no room for a [Send], and gives
// back only the record. id tells it from other pending records, as its address does.
// Follow it with exactly one [Tracker.Finished] or [Tracker.Withdrawn].
//
// It costs less than Begin, since it times at most 256 of the pending records.
// record-pending-time is then the age of the oldest of those.
func (t *Tracker) Accepted(id uintptr) { t.sampler.add(id, t.set) }

// Finished counts a record that was accepted, which failed for good unless err is nil.
func (t *Tracker) Finished(id uintptr, r Record, err error) {
	t.sampler.remove(id)
	t.mu.Lock()
	t.finished++
	t.count(r, err)
	t.mu.Unlock()
}

// Withdrawn undoes [Tracker.Accepted], for a record that the client has had no room for.
func (t *Tracker) Withdrawn(id uintptr) {
	t.sampler.remove(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished++
}

// count is called under the lock.
func (t *Tracker) count(r Record, err error) {
	topic := t.topics.Use(r.Topic)
	topic.sent++
	if err != nil {
		topic.failed++
	} else {
		topic.bytes += int64(max(r.Bytes, 0))
	}
}
