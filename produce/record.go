package produce

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// Record describes a record that is produced.
type Record struct {
	Topic string

	// Bytes is the size of its key, value and headers.
	Bytes int

	// Headers is where the context of the record's span goes, unless they have one. Tombstone
	// says that the record has no value. Both matter only with [otelkafka.WithTracerProvider].
	Headers   propagation.TextMapCarrier
	Tombstone bool
}

// addingOnly keeps the headers that the application has set, and counts the bytes of the others.
type addingOnly struct {
	propagation.TextMapCarrier
	bytes int
}

func (a *addingOnly) Set(key, value string) {
	if a.Get(key) == "" {
		a.TextMapCarrier.Set(key, value)
		a.bytes += len(key) + len(value)
	}
}

// Send is a record with no outcome yet. The zero value records nothing.
type Send struct {
	tracker   *Tracker
	topic     string
	bytes     int
	ticket    active.Ticket
	operation messaging.Operation
}

// Begin marks that a record is handed to the producer, and returns the context for
// that, which has its span if there are spans. Call End on the result, from any
// goroutine. Without spans neither allocates.
func (t *Tracker) Begin(ctx context.Context, r Record) (context.Context, Send) {
	if t.set.Closed() {
		return ctx, Send{}
	}
	s, m := Send{tracker: t, topic: r.Topic, bytes: r.Bytes}, messaging.Message{Topic: r.Topic, Tombstone: r.Tombstone}
	if t.messaging.Traces() && r.Headers != nil {
		headers := &addingOnly{TextMapCarrier: r.Headers}
		m.Headers = headers
		ctx, s.operation = t.messaging.Send(ctx, m)
		s.bytes += headers.bytes
	} else if t.messaging != nil {
		ctx, s.operation = t.messaging.Send(ctx, m)
	}
	now := t.set.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.anyBegun, s.ticket = true, t.begun.Add(now)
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
	t.mu.Lock()
	first := t.begun.Remove(s.ticket)
	if first {
		t.count(s.topic, s.bytes, err)
	}
	t.mu.Unlock()
	if first && t.messaging != nil {
		t.messaging.Sent(s.topic, err)
		s.operation.End(err)
	}
}

// count is called under the lock.
func (t *Tracker) count(name string, bytes int, err error) {
	topic := t.topics.Use(name)
	topic.sent++
	if err != nil {
		topic.failed, topic.failure = topic.failed+1, report.Failure{Err: err, At: time.Now()}
	} else {
		topic.bytes += int64(max(bytes, 0))
	}
}
