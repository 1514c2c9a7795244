package produce

import (
	"context"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

// Record describes a record that is produced.
type Record struct {
	Topic string

	// Bytes is the size of its key, value and headers.
	Bytes int

	// Headers is where the context of the record's span goes, unless they have one, with
	// [otelkafka.WithTracerProvider]. So does the first timestamp of the record that is being
	// processed, with [otelkafka.WithPipelineLatency].
	Headers propagation.TextMapCarrier

	// Tombstone says that the record has no value. It matters only for its span.
	Tombstone bool

	// Unacknowledged says that the producer asks the broker for no answer (acks=0). The record then
	// counts as sent but not as written, and the log says once that refusals cannot be seen.
	Unacknowledged bool
}

// Send is a record with no outcome yet. The zero value records nothing.
type Send struct {
	tracker        *Tracker
	topic          string
	bytes          int
	unacknowledged bool
	ticket         ticket
	operation      messaging.Operation
}

// Begin marks that a record is handed to the producer, and returns the context for
// that, which has its span if there are spans. Call End on the result, from any
// goroutine. Without spans neither allocates.
func (t *Tracker) Begin(ctx context.Context, r Record) (context.Context, Send) {
	if t.set.Config.PipelineLatency && r.Headers != nil { // Also after Close, since the next service relies on it.
		r.Bytes += t.carryOn(ctx, r.Headers)
	}
	if t.set.Closed() {
		return ctx, Send{}
	}
	s := Send{tracker: t, topic: r.Topic, bytes: r.Bytes, unacknowledged: r.Unacknowledged}
	m := messaging.Message{Topic: r.Topic, Tombstone: r.Tombstone}
	if t.messaging.Traces() && r.Headers != nil {
		var grown int
		m.Headers = r.Headers
		ctx, s.operation, grown = t.sendWithHeaders(ctx, m)
		s.bytes += grown
	} else if t.messaging != nil {
		ctx, s.operation = t.messaging.Send(ctx, m)
	}
	now := t.set.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.anyBegun, s.ticket = true, t.begun.add(now)
	return ctx, s
}

// Written adds the record's place in the log to its span. Call it before End, with -1 for what is not known.
func (s Send) Written(partition int32, offset int64) { s.operation.Written(partition, offset) }

// End counts the record, which failed for good unless err is nil. Only the first End counts.
func (s Send) End(err error) {
	t := s.tracker
	if t == nil {
		return
	}
	o := config.Outcome{Topic: s.topic, Bytes: s.bytes, Err: err, Unacknowledged: s.unacknowledged}
	t.mu.Lock()
	first := t.begun.remove(s.ticket)
	if first {
		t.count(&o)
	}
	t.mu.Unlock()
	if first {
		t.publish(&o)
		s.operation.End(err)
	}
}
