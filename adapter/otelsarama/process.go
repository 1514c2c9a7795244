package otelsarama

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/process"
)

// Process calls handle, and measures it as the work on a message of session, which is the one that
// ConsumeClaim was given. Its error or panic passes through. Any number of goroutines may call it,
// also after the session has ended. With a session that no group or [Monitor] of this package has
// handed over, such as a mock, it only calls handle, and says so once through otel.Handle.
func Process(ctx context.Context, session sarama.ConsumerGroupSession, message *sarama.ConsumerMessage, handle func(context.Context, *sarama.ConsumerMessage) error) error {
	return processorOfSession(session).Process(ctx, message, handle)
}

// ProcessBatch is [Process] for messages that are handled in one call. Each is in
// progress for the whole call, and they succeed or fail together.
func ProcessBatch(ctx context.Context, session sarama.ConsumerGroupSession, messages []*sarama.ConsumerMessage, handle func(context.Context, []*sarama.ConsumerMessage) error) error {
	return processorOfSession(session).ProcessBatch(ctx, messages, handle)
}

// ProcessorOf returns the two calls for a consumer without a group, which has no session. For
// a consumer that is not from this package they only call the handler, as with [Process].
func ProcessorOf(consumer sarama.Consumer) Processor {
	if processor, ok := consumer.(Processor); ok {
		return processor
	}
	return unmeasured{}
}

func processorOfSession(session sarama.ConsumerGroupSession) Processor {
	if session == nil || session.Context() == nil {
		return unmeasured{}
	}
	if m, ok := session.Context().Value(monitorKey{}).(*Monitor); ok {
		return m
	}
	return unmeasured{}
}

// unmeasured keeps a handler working where nothing measures it.
type unmeasured struct{}

// toldUnmeasured is for the whole process, since there is no client to name.
var toldUnmeasured atomic.Bool

func (unmeasured) tell() {
	if !toldUnmeasured.Swap(true) {
		report.Background("otelsarama: measure a handler", errors.New("its session or consumer is not from this package: make the consumer with otelsarama"))
	}
}

func (u unmeasured) Process(ctx context.Context, message *sarama.ConsumerMessage, handle func(context.Context, *sarama.ConsumerMessage) error) error {
	u.tell()
	return handle(ctx, message)
}

func (u unmeasured) ProcessBatch(ctx context.Context, records []*sarama.ConsumerMessage, handle func(context.Context, []*sarama.ConsumerMessage) error) error {
	u.tell()
	return handle(ctx, records)
}

// Processor measures the work on a consumer's records. A [Monitor] is one, and so is each
// consumer and consumer group from this package. [Process] and [ProcessorOf] find it for you.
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

func describe(message *sarama.ConsumerMessage, _ consumer.WantedHeaders) process.Record {
	return process.Record{
		Topic: message.Topic, Partition: message.Partition, Timestamp: message.Timestamp, Offset: message.Offset, HasOffset: true,
		Headers: (*consumedCarrier)(&message.Headers), Tombstone: message.Value == nil,
	}
}
