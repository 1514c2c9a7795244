//go:build newest

package otelsarama_test

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestASyncProducerKeepsItsCallsWithAContext(t *testing.T) {
	s := newScene(t)
	tp := s.Log(0)
	p := testkit.Must(otelsarama.NewSyncProducer(s.Brokers, nil, s.Options()...))(t).(sarama.SyncProducerContext)
	defer p.Close()
	_, _, err := p.SendMessageContext(s.Context(), message(tp.Topic))
	require.NoError(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, p.SendMessagesContext(cancelled, []*sarama.ProducerMessage{message(tp.Topic), message(tp.Topic)}), context.Canceled)
	s.Now(suite.Of(semconv.RecordSendTotal, 3), suite.Of(semconv.RecordErrorTotal, 2), suite.Of(semconv.RecordsPending, 0))
}
