package otelkgo

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

type (
	headerFormat = headers.Plain[kgo.RecordHeader]
	carrier      = headers.Carrier[kgo.RecordHeader, headerFormat]
)

func errorCode(err error) int16 {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Code
	}
	if errors.Is(err, kgo.ErrRecordTimeout) {
		return messaging.TimedOut
	}
	return 0
}

// beginSend leaves the record's Context alone, which is the application's, or another hook's.
func (h *producerHooks) beginSend(client *messaging.Client, r *kgo.Record) {
	m := messaging.Message{Topic: r.Topic, Tombstone: r.Value == nil}
	if client.Traces() {
		m.Headers = headers.Outgoing[headerFormat](&r.Headers)
	}
	_, send := client.Send(r.Context, m)
	h.sends.Keep(r, send)
}
