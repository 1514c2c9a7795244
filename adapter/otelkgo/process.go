package otelkgo

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/process"
)

// Process calls handle, and measures it as the work on a record that this consumer
// has handed over. Its error or panic passes through. Any number of goroutines may call it.
func (c *Client) Process(ctx context.Context, r *kgo.Record, handle func(context.Context, *kgo.Record) error) error {
	return consumer.Process(ctx, c.observer.all, describe, r, handle)
}

// ProcessBatch is Process for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func (c *Client) ProcessBatch(ctx context.Context, records []*kgo.Record, handle func(context.Context, []*kgo.Record) error) error {
	return consumer.ProcessBatch(ctx, c.observer.all, describe, records, handle)
}

func describe(r *kgo.Record, _ consumer.WantedHeaders) process.Record {
	return process.Record{
		Topic: r.Topic, Partition: r.Partition, Timestamp: r.Timestamp, Offset: r.Offset, HasOffset: true,
		Headers: (*carrier)(&r.Headers), Tombstone: r.Value == nil,
	}
}
