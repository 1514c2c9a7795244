package otelkgo

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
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

// refusedAtOnce reports whether the client has failed a record without trying a broker. Most of those errors have no exported name.
func refusedAtOnce(err error) bool {
	text := err.Error()
	if errors.Is(err, kerr.MessageTooLarge) { // Only a batch that was sent has a compressed size.
		return strings.Contains(text, "(uncompressed_bytes=") && !strings.Contains(text, " compressed_bytes=")
	}
	return errors.Is(err, kgo.ErrMaxBuffered) || strings.HasPrefix(text, "cannot produce record ") ||
		strings.HasPrefix(text, "invalid record partitioning choice") || strings.HasPrefix(text, "unable to partition record")
}

// beginSend leaves the record's Context alone, which is the application's, or another hook's.
func (h *producerHooks) beginSend(parent context.Context, client *messaging.Client, r *kgo.Record) {
	m := messaging.Message{Topic: r.Topic, Tombstone: r.Value == nil}
	if client.Traces() {
		m.Headers = headers.Outgoing[headerFormat](&r.Headers)
	}
	_, send := client.Send(parent, m)
	h.sends.Keep(producer.ID(r), send)
}
