//go:build cgo

package otelconfluent

import (
	"context"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/process"
)

// Process calls handle, and measures it as the work on a record that this consumer
// has handed over. Its error or panic passes through. Any number of goroutines may call it.
func (c *Consumer) Process(ctx context.Context, m *kafka.Message, handle func(context.Context, *kafka.Message) error) error {
	return consumer.Process(ctx, c.instruments, describe, m, handle)
}

// ProcessBatch is Process for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func (c *Consumer) ProcessBatch(ctx context.Context, records []*kafka.Message, handle func(context.Context, []*kafka.Message) error) error {
	return consumer.ProcessBatch(ctx, c.instruments, describe, records, handle)
}

func describe(m *kafka.Message, _ consumer.WantedHeaders) process.Record {
	tp := nameOf(m.TopicPartition)
	return process.Record{
		Topic: tp.Topic, Partition: tp.Partition, Timestamp: m.Timestamp, Offset: int64(m.TopicPartition.Offset), HasOffset: true,
		Headers: (*carrier)(&m.Headers), Tombstone: m.Value == nil,
	}
}
