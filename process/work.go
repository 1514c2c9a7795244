package process

import (
	"context"
	"fmt"
	"math"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
)

// lastSecond keeps a timestamp in nanoseconds from overflowing.
const lastSecond = math.MaxInt64/int64(time.Second) - 1

var errTooMany = fmt.Errorf("over %d records are in progress, so process-active-time leaves out the newest: is an End missing?", active.Limit)

// Record describes a record that is worked on.
type Record struct {
	Topic     string
	Partition int32

	// Timestamp is the record's own. Without one there is no sample of record-e2e-latency.
	Timestamp time.Time

	// Offset counts if HasOffset is set. It tells a retry, which is no progress, from the next record.
	// Without it, each call that ends with no error is progress, and each other one a record that was given up.
	Offset    int64
	HasOffset bool

	// Headers has the trace to continue, with [otelkafka.WithTracerProvider], and the
	// timestamp of the chain's first record, with [otelkafka.WithPipelineLatency].
	Headers propagation.TextMapCarrier

	// Tombstone says that the record has no value. It matters only for its span.
	Tombstone bool
}

func (r *Record) offset() int64 {
	if r.HasOffset {
		return r.Offset
	}
	return -1
}

// sinceEpoch returns the timestamp as the time since 1970, or 0 if there is none.
func (r *Record) sinceEpoch() time.Duration {
	seconds := r.Timestamp.Unix()
	if seconds < 0 { // Kafka's "none" is -1 ms.
		return 0
	}
	return time.Duration(min(seconds, lastSecond))*time.Second + time.Duration(r.Timestamp.Nanosecond())
}

func (r *Record) message() messaging.Message {
	return messaging.Message{Topic: r.Topic, Partition: r.Partition, Offset: r.offset(), Headers: r.Headers, Tombstone: r.Tombstone}
}

// Work is a record in progress. The zero value records nothing.
type Work struct {
	tracker *Tracker
	ctx     context.Context // for exemplars
	ticket  active.Ticket
	record  activeRecord
	first   time.Duration // when its chain began, since 1970, and 0 for no sample of pipeline-latency

	operation messaging.Operation // its span, unless it is in a batch
}

// Begin marks the start of the work on a record, and returns the context for that
// work, which has its span if there are spans. Call End on the result, from any
// goroutine. Without spans neither allocates, but for that context with [otelkafka.WithPipelineLatency].
//
// Prefer [Tracker.Do] where the work is one call, since the stack of a record that is stuck is then found for certain.
func (t *Tracker) Begin(ctx context.Context, r Record) (_ context.Context, w Work) {
	if t.set.Closed() {
		return t.unmeasured(ctx, r), w
	}
	if t.messaging != nil {
		ctx, w.operation = t.messaging.Process(ctx, r.message())
	}
	if t.pipeline != nil {
		ctx = t.enterPipeline(ctx, &r, &w)
	}
	t.begin(ctx, &r, &w, false)
	t.beginner.Note(w.record.began)
	return ctx, w
}

// begin gives the record a mark of its own if marked is set, which its End gives back.
func (t *Tracker) begin(ctx context.Context, r *Record, w *Work, marked bool) {
	w.tracker, w.ctx = t, ctx
	w.record.topic, w.record.partition, w.record.offset, w.record.timestamp = r.Topic, r.Partition, r.offset(), r.sinceEpoch()
	w.record.began = t.set.Now()
	t.mu.Lock()
	if t.active.Len() == 0 {
		t.used = true
		t.busy.Set(true, w.record.began, t.set.Config.Window)
	}
	t.topics.Use(r.Topic) // Its totals begin at 0, so that a rate sees the first record.
	if marked {
		w.record.mark = t.marks.Take()
	}
	w.ticket = t.active.Add(w.record)
	t.mu.Unlock()
}

// End records the work, which failed unless err is nil. Only the first End counts.
func (w Work) End(err error) { w.end(err) }

// end spares Do a copy of the Work, which shows in each record's cost.
func (w *Work) end(err error) {
	t := w.tracker
	if t == nil {
		return
	}
	now, width := t.set.Now(), t.set.Config.Window
	latency, e2e := instrument.Milliseconds(now-w.record.began), 0.0

	t.mu.Lock()
	if !t.active.Remove(w.ticket) {
		t.mu.Unlock()
		return
	}
	if w.record.mark != 0 && w.record.batch == 0 {
		t.marks.Put(w.record.mark)
	}
	if t.active.Len() == 0 {
		t.busy.Set(false, now, width)
	}
	t.samples.Record(latency, now, width)
	topic := t.topics.Use(w.record.topic)
	p := topic.partition(w.record.partition)
	topic.totals.finished++
	t.outcomes.records++
	if err != nil {
		topic.totals.failed++
	}
	if t.endedAt = now; err != nil || p.failures != nil {
		t.outcomes.note(p, w.record.place(), err, now)
	}
	p.finish(w.record.offset, w.record.batch, err != nil, now)
	var wall time.Duration
	if w.record.timestamp > 0 || w.first > 0 {
		wall = t.wallTime(now)
		if topic.recording == nil {
			topic.recording = t.set.TopicHistogramTags(w.record.topic)
		}
	}
	if w.record.timestamp > 0 {
		e2e = instrument.Milliseconds(max(wall-w.record.timestamp, 0)) // A producer's clock may be ahead of ours.
		topic.e2e.Record(e2e, now, width)
	}
	topicTags := topic.recording
	t.mu.Unlock()

	t.latency.Record(w.ctx, latency, t.recording...)
	if w.record.timestamp > 0 {
		t.e2e.Record(w.ctx, e2e, topicTags...)
	}
	if t.pipeline != nil {
		w.leavePipeline(wall, topicTags)
	}
	w.operation.End(err)
}

// wallTime returns the time since 1970. Reading that clock too for each record would
// be a fifth of our cost, so it is read once a second. The caller holds the lock.
func (t *Tracker) wallTime(now time.Duration) time.Duration {
	if now >= t.wallDue {
		wall := time.Now()
		t.wallOrigin, t.wallDue = time.Duration(wall.UnixNano())-t.set.Elapsed(wall), now+time.Second
	}
	return t.wallOrigin + now
}

// Do calls handle between Begin and End. Its error or panic passes through, and counts as
// a failure. A panic first has the record's place written to the log.
func (t *Tracker) Do(ctx context.Context, r Record, handle func(ctx context.Context) error) error {
	if t.set.Closed() {
		return handle(t.unmeasured(ctx, r))
	}
	var work Work
	if t.messaging != nil {
		ctx, work.operation = t.messaging.Process(ctx, r.message())
	}
	if t.pipeline != nil {
		ctx = t.enterPipeline(ctx, &r, &work)
	}
	t.begin(ctx, &r, &work, true)
	err, returned := report.ErrPanic, false
	defer func() {
		if work.end(err); !returned {
			t.set.WritePanic(ctx, work.record.place(), 1)
		}
	}()
	work.record.mark.Call(func() { err, returned = handle(ctx), true })
	return err
}

// DoBatch is [Tracker.Do] for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together. They have one
// span, which links to the trace of each. Their output carries on the oldest first timestamp.
func (t *Tracker) DoBatch(ctx context.Context, records []Record, handle func(ctx context.Context) error) error {
	if t.set.Closed() {
		return handle(t.unmeasured(ctx, records...))
	}
	ctx, operation := t.messaging.ProcessBatch(ctx, len(records), func(i int) messaging.Message { return records[i].message() })
	batch, number := make([]Work, len(records)), max(t.batches.Add(1), 1)
	if t.pipeline != nil {
		ctx = t.enterPipelineTogether(ctx, records, batch)
	}
	mark := stack.NewMark()
	defer mark.Release()
	for i := range records {
		batch[i].record.batch, batch[i].record.mark = number, mark
		t.begin(ctx, &records[i], &batch[i], false)
	}
	err, returned := report.ErrPanic, false
	defer func() {
		for i := range batch {
			batch[i].end(err)
		}
		if operation.End(err); !returned && len(batch) > 0 {
			t.set.WritePanic(ctx, batch[0].record.place(), len(batch))
		}
	}()
	mark.Call(func() { err, returned = handle(ctx), true })
	return err
}
