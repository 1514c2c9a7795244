package otelkafkago_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func newWriter(s *suite.Scene, topic string, acks kafka.RequiredAcks) *otelkafkago.Writer {
	transport := &kafka.Transport{ClientID: "billing"}
	w := testkit.Must(otelkafkago.WrapWriter(&kafka.Writer{
		Addr: kafka.TCP(s.Brokers...), Topic: topic, Transport: transport, RequiredAcks: acks, BatchTimeout: time.Millisecond,
	}, s.Options()...))(s.T)
	s.T.Cleanup(func() {
		assert.NoError(s.T, w.Close())
		transport.CloseIdleConnections()
	})
	return w
}

func counted(topic string, sent, failed, pending float64) []suite.Want {
	return []suite.Want{
		suite.Of(semconv.RecordSendTotal, sent).With(semconv.ClientID("billing"), semconv.Topic(topic)),
		suite.Of(semconv.RecordErrorTotal, failed), suite.Of(semconv.RecordsPending, pending),
	}
}

func TestACallThatGivesUpLeavesItsRecordsPending(t *testing.T) {
	s := newScene(t)
	topic := s.Log(0).Topic
	w := newWriter(s, topic, kafka.RequireAll)
	require.NoError(t, w.WriteMessages(s.Context(), kafka.Message{}))
	release := s.HoldProduces()
	defer release()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, w.WriteMessages(ctx, kafka.Message{}, kafka.Message{}), context.DeadlineExceeded)
	s.Now(counted(topic, 1, 0, 2)...)
	release()
	s.Soon(counted(topic, 3, 0, 0)...)
}

func TestRecordsThatReachNoBatchHaveFailed(t *testing.T) {
	s := newScene(t)
	w := newWriter(s, "missing", kafka.RequireAll)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, w.WriteMessages(cancelled, kafka.Message{}), context.Canceled)
	require.ErrorIs(t, w.WriteMessages(s.Context(), kafka.Message{}, kafka.Message{}), kafka.UnknownTopicOrPartition)
	s.Now(counted("missing", 3, 3, 0)...)
	require.NoError(t, w.Close())
	require.ErrorIs(t, w.WriteMessages(s.Context(), kafka.Message{}), io.ErrClosedPipe)
}

func TestWithoutAcknowledgementsThereIsNoRequestLatency(t *testing.T) {
	s := newScene(t)
	topic := s.Log(0).Topic
	w := newWriter(s, topic, kafka.RequireNone)
	require.NoError(t, w.WriteMessages(s.Context(), kafka.Message{}))
	s.Now(suite.Of(semconv.RecordSendTotal, 1), suite.Of(semconv.RequestLatency))

	_, err := otelkafkago.WrapWriter(w.Writer)
	require.ErrorContains(t, err, "already wrapped")
	_, err = otelkafkago.WrapWriter(nil)
	require.ErrorContains(t, err, "the writer is nil")
}
