package otelsarama

import (
	"context"
	"errors"

	"github.com/IBM/sarama"
	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
)

// producedFormat is that of a produced message's headers.
type producedFormat struct{}

func (producedFormat) Is(h sarama.RecordHeader, key string) bool { return string(h.Key) == key }
func (producedFormat) Key(h sarama.RecordHeader) string          { return string(h.Key) }
func (producedFormat) Value(h sarama.RecordHeader) []byte        { return h.Value }
func (producedFormat) New(key string, value []byte) sarama.RecordHeader {
	return sarama.RecordHeader{Key: []byte(key), Value: value}
}

// consumedFormat is that of a consumed message's headers.
type consumedFormat struct{}

func (consumedFormat) Is(h *sarama.RecordHeader, key string) bool { return string(h.Key) == key }
func (consumedFormat) Key(h *sarama.RecordHeader) string          { return string(h.Key) }
func (consumedFormat) Value(h *sarama.RecordHeader) []byte        { return h.Value }
func (consumedFormat) New(key string, value []byte) *sarama.RecordHeader {
	return &sarama.RecordHeader{Key: []byte(key), Value: value}
}

type consumedCarrier = headers.Carrier[*sarama.RecordHeader, consumedFormat]

func errorCode(err error) int16 {
	code, _ := errors.AsType[sarama.KError](err)
	return int16(code)
}

// sendSettings are what a producer's spans need to know of it.
type sendSettings struct{ injects, acknowledged bool }

func sendSettingsOf(in producer.Instruments, cfg *sarama.Config) sendSettings {
	return sendSettings{
		injects:      in.Messaging.Traces() && cfg.Version.IsAtLeast(sarama.V0_11_0_0), // Below that, sarama fails a message that has headers.
		acknowledged: cfg.Producer.RequiredAcks != sarama.NoResponse,
	}
}

// carrier returns nil if the headers are to be left alone.
func (s sendSettings) carrier(m *sarama.ProducerMessage) propagation.TextMapCarrier {
	if !s.injects {
		return nil
	}
	return headers.Outgoing[producedFormat](&m.Headers)
}

func (s sendSettings) offsetOf(m *sarama.ProducerMessage) int64 {
	if !s.acknowledged {
		return -1
	}
	return m.Offset
}

// parentOf is for the sends that take no context. It only reads Metadata, which is the application's.
func parentOf(m *sarama.ProducerMessage) context.Context {
	if ctx, ok := m.Metadata.(context.Context); ok && !config.IsNil(ctx) {
		return ctx
	}
	return context.Background()
}

func isTombstone(m *sarama.ProducerMessage) bool {
	bytes, isBytes := m.Value.(sarama.ByteEncoder)
	return m.Value == nil || isBytes && bytes == nil
}
