//go:build cgo

package otelconfluent_test

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func producerConfig(s *suite.Scene) *kafka.ConfigMap {
	return &kafka.ConfigMap{"bootstrap.servers": s.Brokers[0], "log_level": 0, "enable.metrics.push": false}
}

func messageTo(topic string) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte("12345")}
}

func TestFlushWaitsForReportsAsTheClientDoes(t *testing.T) {
	s := newScene(t)
	topic := s.Log(0).Topic
	for _, p := range []confluentdriver.ProducingClient{
		testkit.Must(kafka.NewProducer(producerConfig(s)))(t), testkit.Must(otelconfluent.NewProducer(producerConfig(s), s.Options()...))(t),
	} {
		channel := make(chan kafka.Event, 500)
		for range cap(channel) {
			require.NoError(t, p.Produce(messageTo(topic), channel))
		}
		assert.Zero(t, p.Flush(int(testkit.Patience.Milliseconds())))
		assert.Len(t, channel, cap(channel))
		assert.Nil(t, (<-channel).(*kafka.Message).Opaque)

		for range 20 {
			require.NoError(t, p.Produce(messageTo(topic), nil))
		}
		testkit.Eventually(t, func(t *assert.CollectT) {
			assert.Len(t, p.Events(), 20)
			assert.Equal(t, 20, p.Len())
		})
		assert.Equal(t, 20, p.Flush(50), "nobody has read Events")
		require.Error(t, p.Produce(nil, nil))
		p.Close()
		p.Close()
		assert.Len(t, p.Events(), 20)
		require.Error(t, p.Produce(messageTo(topic), nil))
	}
	s.Now(suite.Of(semconv.BytesProducedTotal, 2600))
}

func TestAChannelThatNobodyReadsHoldsUpFlushAndNotClose(t *testing.T) {
	s := newScene(t)
	topic := s.Log(0).Topic
	p := testkit.Must(otelconfluent.NewProducer(producerConfig(s), s.Options()...))(t)
	defer p.Close()
	require.NoError(t, p.Produce(messageTo(topic), make(chan kafka.Event)))
	s.Soon(suite.Of(semconv.RecordSendTotal, 1))
	assert.Equal(t, 1, p.Flush(200))
}

func TestAFullQueueIsNoFailure(t *testing.T) {
	s := newScene(t)
	topic, cfg := s.Log(0).Topic, producerConfig(s)
	(*cfg)["queue.buffering.max.messages"] = 2
	defer s.HoldProduces()()
	p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options()...))(t)
	defer p.Close()
	for i := range 5 {
		assert.Equal(t, i >= 2, p.Produce(messageTo(topic), nil) != nil)
	}
	s.Now(suite.Of(semconv.RecordsPending, 2), suite.Of(semconv.RecordErrorTotal))
}

func TestReadMessageCountsAutomaticCommitsThatFail(t *testing.T) {
	s := newScene(t)
	cfg := s.Config(s.Log(1))
	cfg.AutoCommit, cfg.CommitOften = true, true
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: 2, Err: kerr.OffsetMetadataTooLarge})
	c := testkit.Must(otelconfluent.NewConsumer(confluentdriver.Config(cfg), cfg.Options...))(t)
	require.NoError(t, c.SubscribeTopics(cfg.Topics, nil))
	testkit.Must(c.ReadMessage(-1))(t)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		_, _ = c.ReadMessage(20 * time.Millisecond) // It times out.
		suite.Check(t, points, suite.Of(semconv.FailedCommitTotal, 2), suite.Uncommitted(0))
	})

	for range 2 { // open, and closed
		for _, timeout := range []time.Duration{0, time.Microsecond, 10 * time.Millisecond} {
			_, want := c.Consumer.ReadMessage(timeout)
			_, err := c.ReadMessage(timeout)
			require.Error(t, want)
			assert.Equal(t, want, err)
		}
		_ = c.Close() // The second time, it is closed already.
	}
}
