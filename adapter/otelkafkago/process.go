package otelkafkago

import (
	"context"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/process"
)

// Process calls handle, and measures it as the work on a record that this consumer
// has handed over. Its error or panic passes through. Any number of goroutines may call it.
func (r *Reader) Process(ctx context.Context, m kafka.Message, handle func(context.Context, kafka.Message) error) error {
	return consumer.Process(ctx, r.instruments, describe, m, handle)
}

// ProcessBatch is Process for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func (r *Reader) ProcessBatch(ctx context.Context, records []kafka.Message, handle func(context.Context, []kafka.Message) error) error {
	return consumer.ProcessBatch(ctx, r.instruments, describe, records, handle)
}

// describe tells of no tombstone, since kafka-go reads an empty value as none.
func describe(m kafka.Message, wanted consumer.WantedHeaders) process.Record {
	r := process.Record{Topic: m.Topic, Partition: int32(m.Partition), Timestamp: m.Time, Offset: m.Offset, HasOffset: true}
	switch wanted {
	case consumer.AllHeaders:
		r.Headers = new(carrier(m.Headers))
	case consumer.PipelineHeader:
		r.Headers = headers.PipelineOnly(m.Headers)
	case consumer.NoHeaders:
	}
	return r
}
