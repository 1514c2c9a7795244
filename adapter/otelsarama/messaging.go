package otelsarama

import (
	"context"
	"errors"
	"strings"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

// producedFormat is that of a produced message's headers.
type producedFormat struct{}

func (producedFormat) Is(h sarama.RecordHeader, key string) bool { return string(h.Key) == key }
func (producedFormat) Key(h sarama.RecordHeader) string          { return string(h.Key) }
func (producedFormat) Value(h sarama.RecordHeader) []byte        { return h.Value }
func (producedFormat) New(key string, value []byte) sarama.RecordHeader {
	return sarama.RecordHeader{Key: []byte(key), Value: value}
}

func (producedFormat) Pipeline(hop *pipeline.Hop) (h sarama.RecordHeader) {
	h.Key, h.Value = hop.Header()
	return h
}

func (producedFormat) First(room *pipeline.Room) *sarama.RecordHeader {
	return (*sarama.RecordHeader)(&room.ByteKeys[0])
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

// refusedAtOnce reports whether sarama has failed a message without trying a broker.
func refusedAtOnce(err error) bool {
	const notSubmitted = "message was not submitted" // Older versions lack ErrMessageNotSubmitted.
	_, invalid := errors.AsType[sarama.ConfigurationError](err)
	return invalid || errors.Is(err, sarama.ErrInvalidPartition) || errors.Is(err, sarama.ErrTransactionNotReady) ||
		errors.Is(err, sarama.ErrShuttingDown) || strings.Contains(err.Error(), notSubmitted)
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
