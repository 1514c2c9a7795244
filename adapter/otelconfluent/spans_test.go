//go:build cgo

package otelconfluent_test

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAFullQueueAndCloseEndTheirSpans(t *testing.T) {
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
	for _, span := range traces.Await(t, "send "+tp.Topic, 2) {
		assert.Equal(t, codes.Error, span.Status().Code)
	}
	s.Now(suite.Of(semconv.RecordSendTotal, 1), suite.Of(semconv.RecordErrorTotal, 1))
	for event := range p.Events() {
		assert.Fail(t, "the client gives no report for a message that Close drops", event)
	}
}

func TestAReportThatIsSentAgainIsInTheNewTrace(t *testing.T) {
	s, traces := newScene(t), testkit.NewTraces()
	tp, cfg := s.Log(0), producerConfig(s)
	(*cfg)["go.delivery.report.fields"] = "all"
	p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options(traces.Options()...)...))(t)
	defer p.Close()
	m, reports := messageTo(tp.Topic), make(chan kafka.Event)
	for i := range 2 {
		parent := traces.NewParent()
		require.NoError(t, p.ProduceContext(trace.ContextWithSpanContext(t.Context(), parent), m, reports))
		m = (<-reports).(*kafka.Message)
		assert.Contains(t, suite.TraceParentIn(s.ReadLog(tp)[i].Headers), parent.TraceID().String())
	}
}
