package otelkafkago

import (
	"cmp"
	"context"
	"errors"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

type (
	headerFormat = headers.Plain[kafka.Header]
	carrier      = headers.Carrier[kafka.Header, headerFormat]
)

func errorCode(err error) int16 {
	if _, ok := errors.AsType[kafka.MessageTooLargeError](err); ok {
		return int16(kafka.MessageSizeTooLarge)
	}
	code, _ := errors.AsType[kafka.Error](err)
	return int16(code)
}

// beginSend may change the headers of m, which is our copy.
func (w *Writer) beginSend(ctx context.Context, m *kafka.Message, id uint64) {
	client := w.instruments.Messaging
	described := messaging.Message{Topic: cmp.Or(m.Topic, w.Topic), Tombstone: m.Value == nil}
	if client.Traces() {
		described.Headers = headers.Outgoing[headerFormat](&m.Headers)
	}
	_, send := client.Send(ctx, described)
	w.sends.Keep(id, send)
}
