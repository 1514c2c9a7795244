package otelsarama

import (
	"context"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/process"
)

// Processor measures the work on a consumer's records. A [Monitor] is one, and so is
// each consumer and consumer group from this package, whose type is sarama's own:
//
//	processor := group.(otelsarama.Processor)
type Processor interface {
	// Process is [Monitor.Process].
	Process(ctx context.Context, message *sarama.ConsumerMessage, handle func(context.Context, *sarama.ConsumerMessage) error) error

	// ProcessBatch is [Monitor.ProcessBatch].
	ProcessBatch(ctx context.Context, records []*sarama.ConsumerMessage, handle func(context.Context, []*sarama.ConsumerMessage) error) error
}

// Process calls handle, and measures it as the work on a record that this consumer
// has handed over. Its error or panic passes through. Any number of goroutines may call it.
func (m *Monitor) Process(ctx context.Context, message *sarama.ConsumerMessage, handle func(context.Context, *sarama.ConsumerMessage) error) error {
	return consumer.Process(ctx, m.instruments, describe, message, handle)
}

// ProcessBatch is Process for records that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func (m *Monitor) ProcessBatch(ctx context.Context, records []*sarama.ConsumerMessage, handle func(context.Context, []*sarama.ConsumerMessage) error) error {
	return consumer.ProcessBatch(ctx, m.instruments, describe, records, handle)
}

func describe(message *sarama.ConsumerMessage, _ bool) process.Record {
	return process.Record{
		Topic: message.Topic, Partition: message.Partition, Timestamp: message.Timestamp, Offset: message.Offset, HasOffset: true,
		Headers: (*consumedCarrier)(&message.Headers), Tombstone: message.Value == nil,
	}
}
