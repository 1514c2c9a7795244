package produce_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// headerProducer's records are only headers. It keeps the span of each call.
type headerProducer struct{ spans []trace.SpanContext }

func (p *headerProducer) Produce(ctx context.Context, _ propagation.MapCarrier) error {
	p.spans = append(p.spans, trace.SpanContextFromContext(ctx))
	return nil
}

func (*headerProducer) Describe(headers propagation.MapCarrier) produce.Record {
	return produce.Record{Topic: "t", Headers: headers}
}

func TestWrapAddsATraceHeaderOnlyWhereThereIsNone(t *testing.T) {
	traces, reader, inner, id := testkit.NewTraces(), otelkafkatest.NewReader(), new(headerProducer), "nil map"
	p := testkit.Must(produce.Wrap(inner, traces.Options(reader.Option(), otelkafka.WithClientID(id))...))(t)
	defer p.Close()
	caller, theirs, failures := traces.NewParent(), testkit.TraceParent(traces.NewParent()), testkit.AllowErrors(id, "panic: assignment")
	records := []propagation.MapCarrier{{}, {"traceparent": theirs}, {"traceparent": "broken"}, nil}
	for _, r := range records {
		require.NoError(t, p.Produce(trace.ContextWithSpanContext(t.Context(), caller), r))
	}

	assert.Equal(t, []propagation.MapCarrier{{"traceparent": testkit.TraceParent(inner.spans[0])}, {"traceparent": theirs}, {"traceparent": "broken"}, nil}, records)
	spans := traces.Named("send t")
	require.Len(t, spans, 4)
	for i, span := range spans {
		assert.Equal(t, caller, span.Parent())
		assert.Equal(t, inner.spans[i], span.SpanContext())
	}
	assert.Equal(t, []string{theirs}, testkit.Links(spans[1]))
	assert.Equal(t, []float64{float64(len("traceparent") + len(theirs))}, reader.Collect().Find(semconv.BytesProducedTotal).Values())
	assert.Len(t, failures.Containing("use a record's trace headers"), 1)
}

func TestProducersAddUpInTheMessagingMetrics(t *testing.T) {
	reader := otelkafkatest.NewReader()
	for range 2 {
		a := newAdapter()
		tracker := testkit.Must(produce.NewTracker(reader.Option(), otelkafka.WithMessagingMetrics(true), a.option()))(t)
		defer tracker.Close()
		_, send := tracker.Begin(t.Context(), produce.Record{Topic: "t"})
		send.End(nil)
		send.End(nil)
		a.accept(1)
		a.finish(1, nil)
	}
	assert.Equal(t, "messaging.client.sent.messages{messaging.destination.name=t,messaging.operation.name=send,messaging.system=kafka} 4",
		reader.Collect().Find(semconv.MessagingSentMessages).String())
}
