//go:build cgo

package otelconfluent_test

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAMessageWithNoReportEndsItsSpanAndIsNotCounted(t *testing.T) {
	s, traces := newScene(t), testkit.NewTraces()
	tp := s.Log(0)
	defer s.HoldProduces()()
	p := testkit.Must(otelconfluent.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": s.Brokers[0], "queue.buffering.max.messages": 1, "log_level": 0,
	}, s.Options(traces.Options(otelkafka.WithMessagingMetrics(true))...)...))(t)
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &tp.Topic}}
	require.NoError(t, p.Produce(m, nil))
	require.ErrorContains(t, p.Produce(m, nil), "Queue full")
	p.Close()

	assert.Nil(t, m.Headers)
	spans := traces.Await(t, "send "+tp.Topic, 2)
	assert.Equal(t, []string{"_OTHER", "canceled"}, []string{spans[0].Status().Description, spans[1].Status().Description})
	s.Now(suite.Of(semconv.MessagingSentMessages), suite.Of(semconv.MessagingOperationDuration))
}
