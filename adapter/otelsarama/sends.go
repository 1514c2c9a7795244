package otelsarama

import (
	"context"
	"errors"
	"reflect"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

var errNoRetryCount = errors.New("this version of sarama does not show which sends are retries, so there is no records-pending, no span and no pipeline header")

// sends follows the messages of a sync or an async producer.
type sends struct {
	instruments producer.Instruments
	pending     *pending.Table[struct{}]
	operations  producer.Sends

	hasHeaders, unacknowledged bool
}

func openSends(cfg *sarama.Config, opts []otelkafka.Option) (*sends, error) {
	table := pending.NewTable[struct{}]()
	in, err := producer.Open(cfg.ClientID, errorCode, table, opts)
	if err != nil {
		return nil, err
	}
	return &sends{
		instruments: in, pending: table, unacknowledged: cfg.Producer.RequiredAcks == sarama.NoResponse,
		hasHeaders: cfg.Version.IsAtLeast(sarama.V0_11_0_0), // Below that, sarama fails a message that has headers.
	}, nil
}

// usesContext reports whether messages have to go through prepare.
func (s *sends) usesContext() bool { return s.instruments.Messaging != nil || s.instruments.CarriesOn }

// prepare gives a message what it takes from the context of its send.
func (s *sends) prepare(ctx context.Context, m *sarama.ProducerMessage) {
	if s.instruments.Messaging != nil {
		s.beginOperation(ctx, m)
	}
	if s.instruments.CarriesOn {
		var hop *pipeline.Hop
		if s.hasHeaders {
			hop = pipeline.HopOf(ctx)
		}
		m.Headers = headers.CarryOn[producedFormat](hop, m.Headers)
	}
}

// beginOperation starts a message's span and its time in the messaging metrics. There must be one of the two.
func (s *sends) beginOperation(ctx context.Context, m *sarama.ProducerMessage) {
	described := messaging.Message{Topic: m.Topic, Tombstone: isTombstone(m)}
	if s.hasHeaders && s.instruments.Messaging.Traces() {
		described.Headers = headers.Outgoing[producedFormat](&m.Headers)
	}
	_, send := s.instruments.Messaging.Send(ctx, described)
	s.operations.Keep(producer.ID(m), send)
}

// finished counts a message. One that is not pending was refused ahead of the interceptors.
func (s *sends) finished(m *sarama.ProducerMessage, err error) {
	o := config.Outcome{Topic: m.Topic, Err: err, Unacknowledged: s.unacknowledged}
	id, partition, offset := producer.ID(m), int32(-1), int64(-1)
	if err == nil { // After a failure, sarama may still have the message.
		o.Bytes, partition = sizeOf(m), m.Partition
		if !s.unacknowledged {
			offset = m.Offset
		}
	}
	s.operations.End(id, partition, offset, err)
	_, o.WasPending = s.pending.Remove(id)
	o.Unsent = err != nil && s.instruments.Messaging.Measures() && (!o.WasPending && s.pending.Complete() || refusedAtOnce(err))
	s.instruments.Finished(o)
}

func sizeOf(m *sarama.ProducerMessage) (bytes int) {
	for _, part := range [...]sarama.Encoder{m.Key, m.Value} {
		if part != nil {
			bytes += part.Length()
		}
	}
	for i := range m.Headers {
		bytes += len(m.Headers[i].Key) + len(m.Headers[i].Value)
	}
	return bytes
}

// firstSends is an async producer's interceptor. Sarama calls it again for each retry,
// and for markers of its own. Only a private count of retries tells those from a new message.
type firstSends struct {
	*sends
	retriesField int // negative if there is none
}

func newFirstSends(s *sends) firstSends {
	if field, ok := reflect.TypeFor[sarama.ProducerMessage]().FieldByName("retries"); ok && field.Type.Kind() == reflect.Int {
		return firstSends{s, field.Index[0]}
	}
	s.pending.MarkIncomplete()
	s.instruments.Report.Error("follow sends", errNoRetryCount)
	return firstSends{s, -1}
}

func (f firstSends) isFirst(m *sarama.ProducerMessage) bool {
	return f.retriesField >= 0 && reflect.ValueOf(m).Elem().Field(f.retriesField).Int() == 0
}

func (f firstSends) OnSend(m *sarama.ProducerMessage) {
	if f.isFirst(m) {
		f.pending.Add(producer.ID(m), f.pending.Now(), struct{}{})
	}
}

// sendBeginner is the last of an async producer's interceptors, so that it sees a header that another has set.
type sendBeginner struct{ firstSends }

func (b sendBeginner) OnSend(m *sarama.ProducerMessage) {
	if b.isFirst(m) {
		b.prepare(parentOf(m), m)
	}
}
