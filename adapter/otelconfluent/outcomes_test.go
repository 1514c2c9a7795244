//go:build cgo

package otelconfluent_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestEachWayToGiveMessagesUpCountsThemOnce(t *testing.T) {
	const messages = 500
	for name, giveUp := range map[string]func(s *suite.Scene, p *otelconfluent.Producer){
		"Close": func(_ *suite.Scene, p *otelconfluent.Producer) { p.Close() },
		"Purge": func(s *suite.Scene, p *otelconfluent.Producer) { require.NoError(s.T, p.Purge(kafka.PurgeQueue)) },
		"an abort": func(s *suite.Scene, p *otelconfluent.Producer) {
			require.NoError(s.T, p.AbortTransaction(s.Context()))
		},
		"a fatal error": func(_ *suite.Scene, p *otelconfluent.Producer) { p.TestFatalError(kafka.ErrFenced, "a test") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			topic, cfg := s.Log(0).Topic, transactional(s)
			(*cfg)["linger.ms"] = 50_000
			p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options()...))(t)
			var reading sync.WaitGroup
			defer reading.Wait()
			defer p.Close()
			reading.Go(func() {
				for range p.Events() { // An abort waits for its reports to be read.
				}
			})
			require.NoError(t, p.InitTransactions(s.Context()))
			require.NoError(t, p.BeginTransaction())
			for i := range messages {
				m := messageTo(topic)
				m.Key = fmt.Append(nil, i/2) // Every other one repeats the one before.
				require.NoError(t, p.Produce(m, nil))
			}
			s.Now(suite.Of(semconv.RecordsPending, messages))
			giveUp(s, p)
			s.Soon(suite.Of(semconv.RecordErrorTotal, messages))
			p.Close()
			s.Now(suite.Of(semconv.RecordSendTotal, messages), suite.Of(semconv.RecordErrorTotal, messages))
		})
	}
}

func TestMessagesThatAreWrittenAndWhoseReportsAreUnreadAtCloseHaveNotFailed(t *testing.T) {
	const messages = 3000 // more than wait between the client and the wrapper
	s := newScene(t)
	tp, unread := s.Log(0), make(chan kafka.Event)
	p := testkit.Must(otelconfluent.NewProducer(producerConfig(s), s.Options()...))(t)
	for range messages {
		require.NoError(t, p.Produce(messageTo(tp.Topic), unread))
	}
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) { assert.EqualValues(t, messages, s.End(tp)) })
	p.Close()
	s.Now(suite.Of(semconv.RecordSendTotal, messages), suite.Of(semconv.RecordErrorTotal, 0))
}

func TestTheProduceChannelLeavesThePendingMessagesUnknown(t *testing.T) {
	s := newScene(t)
	topic := s.Log(0).Topic
	defer s.HoldProduces()()
	p := testkit.Must(otelconfluent.NewProducer(producerConfig(s), s.Options()...))(t)
	p.ProduceChannel() <- messageTo(topic)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Empty(t, p.ProduceChannel())
		assert.Equal(t, 1, p.Len())
	})
	s.Now(suite.Of(semconv.RecordsPending), suite.Of(semconv.RecordPendingTime))
	p.Close()
	s.Now(suite.Of(semconv.RecordErrorTotal, 1))
}
