//go:build cgo

package otelconfluent

import (
	"context"
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

type (
	headerFormat = headers.Plain[kafka.Header]
	carrier      = headers.Carrier[kafka.Header, headerFormat]
)

// codeOf is ErrNoError for an error that is not the client's.
func codeOf(err error) kafka.ErrorCode {
	failure, _ := errors.AsType[kafka.Error](err)
	return failure.Code()
}

func errorCode(err error) int16 {
	failure, _ := errors.AsType[kafka.Error](err)
	if failure.IsTimeout() || failure.Code() == kafka.ErrMsgTimedOut {
		return messaging.TimedOut
	}
	return int16(failure.Code()) // The client's own codes are below -100.
}

// neverSent reports whether a report's error is one that the client gives without having tried a broker.
func neverSent(err error) bool {
	code := codeOf(err)
	return code == kafka.ErrPurgeQueue || code == kafka.ErrUnknownPartition
}

// beginSend returns the headers that m is to be sent with.
func (p *Producer) beginSend(ctx context.Context, m *kafka.Message) ([]kafka.Header, messaging.Operation) {
	client, own := p.instruments.Messaging, m.Headers
	described := messaging.Message{Topic: nameOf(m.TopicPartition).Topic, Tombstone: m.Value == nil}
	if client.Traces() {
		described.Headers = headers.Outgoing[headerFormat](&own)
	}
	_, send := client.Send(ctx, described)
	return own, send
}
