package otelkafkago

import (
	"cmp"
	"context"
	"errors"
	"slices"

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

// beginSends returns copies of messages for the writer, which makes copies of its own. What those
// share with ours is the memory of their headers, so a send that is kept gets new memory to be known by.
func (w *Writer) beginSends(ctx context.Context, messages []kafka.Message) []kafka.Message {
	client, copies := w.instruments.Messaging, slices.Clone(messages)
	for i := range copies {
		m := &copies[i]
		described := messaging.Message{Topic: cmp.Or(m.Topic, w.Topic), Tombstone: m.Value == nil}
		if client.Traces() {
			described.Headers = headers.Outgoing[headerFormat](&m.Headers)
		}
		if _, send := client.Send(ctx, described); send.Pending() {
			m.Headers = append(make([]kafka.Header, 0, max(len(m.Headers), 1)), m.Headers...)
			w.sends.Keep(&m.Headers[:1][0], send)
		}
	}
	return copies
}

func (w *Writer) endSend(m *kafka.Message, err error) {
	if cap(m.Headers) == 0 {
		return
	}
	partition, offset := int32(m.Partition), m.Offset
	if w.RequiredAcks == kafka.RequireNone { // The writer learns neither without a response.
		partition, offset = -1, -1
	}
	w.sends.End(&m.Headers[:1][0], partition, offset, err)
}
