package process

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/finished"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

var (
	errPanicked = errors.New("the handler did not return")
	errTooMany  = fmt.Errorf("over %d records are in progress, so process-active-time leaves out the newest: is an End missing?", active.Limit)
)

// Record describes a record that is worked on.
type Record struct {
	Topic     string
	Partition int32

	// Timestamp is the record's own. Without one there is no sample of record-e2e-latency.
	Timestamp time.Time

	// Offset counts if HasOffset is set. It tells a retry, which is no progress, from
	// the next record. Without it, each record that ends with no error is progress.
	Offset    int64
	HasOffset bool
}

// Work is a record in progress. The zero value records nothing.
type Work struct {
	tracker *Tracker
	ctx     context.Context // for exemplars
	record  Record
	began   time.Duration
	ticket  active.Ticket
}

// Begin marks the start of the work on a record, and returns the context for that
// work. Call End on the result, from any goroutine. Neither allocates.
func (t *Tracker) Begin(ctx context.Context, r Record) (context.Context, Work) {
	if t.set.Closed() {
		return ctx, Work{}
	}
	now := t.set.Now()
	t.mu.Lock()
	if t.active.Len() == 0 {
		t.used = true
		t.busy.Set(true, now, t.set.Config.Window)
	}
	t.topics.Use(r.Topic) // Its totals begin at 0, so that a rate sees the first record.
	ticket := t.active.Add(activeRecord{finished.Partition{Topic: r.Topic, Partition: r.Partition}, now})
	t.mu.Unlock()
	return ctx, Work{t, ctx, r, now, ticket}
}

// End records the work, which failed unless err is nil. Only the first End counts.
func (w Work) End(err error) {
	t := w.tracker
	if t == nil {
		return
	}
	wall, width := time.Now(), t.set.Config.Window
	now := t.set.Elapsed(wall)
	latency, stamped := instrument.Milliseconds(now-w.began), w.record.Timestamp.UnixMilli() > 0 // Kafka's "none" is -1.
	var e2e float64
	if stamped {
		e2e = instrument.Milliseconds(max(wall.Sub(w.record.Timestamp), 0)) // A producer's clock may be ahead of ours.
	}

	t.mu.Lock()
	if !t.active.Remove(w.ticket) {
		t.mu.Unlock()
		return
	}
	if t.active.Len() == 0 {
		t.busy.Set(false, now, width)
	}
	t.samples.Record(latency, now, width)
	topic := t.topics.Use(w.record.Topic)
	topic.finish(&w.record, err != nil, now)
	if stamped {
		topic.e2e.Record(e2e, now, width)
	}
	topicTags := topic.recording
	t.mu.Unlock()

	t.latency.Record(w.ctx, latency, t.recording...)
	if stamped {
		t.e2e.Record(w.ctx, e2e, topicTags...)
	}
}

// Do calls handle between Begin and End. Its error or panic passes through, and counts as a failure.
func (t *Tracker) Do(ctx context.Context, r Record, handle func(ctx context.Context) error) error {
	ctx, work := t.Begin(ctx, r)
	err := errPanicked
	defer func() { work.End(err) }()
	err = handle(ctx)
	return err
}

// DoBatch is [Tracker.Do] for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func (t *Tracker) DoBatch(ctx context.Context, records []Record, handle func(ctx context.Context) error) error {
	batch := make([]Work, len(records))
	for i, r := range records {
		_, batch[i] = t.Begin(ctx, r)
	}
	err := errPanicked
	defer func() {
		for i := range batch {
			batch[i].End(err)
		}
	}()
	err = handle(ctx)
	return err
}
