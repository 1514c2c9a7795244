package produce_test

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// copyingCarrier keeps copies of its values, as one does whose headers are bytes.
type copyingCarrier struct{ propagation.MapCarrier }

func (c copyingCarrier) Set(key, value string) { c.MapCarrier.Set(key, strings.Clone(value)) }

func TestARecordThatIsSentAgainIsInTheNewTrace(t *testing.T) {
	traces := testkit.NewTraces()
	both := otelkafka.WithPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
	tracker := testkit.Must(produce.NewTracker(traces.Options(otelkafkatest.NewReader().Option(), both)...))(t)
	defer tracker.Close()
	send := func(ctx context.Context, headers propagation.TextMapCarrier) (traceParent string) {
		ctx, s := tracker.Begin(ctx, produce.Record{Topic: "t", Headers: headers})
		s.End(nil)
		return testkit.TraceParent(trace.SpanContextFromContext(ctx))
	}
	newTrace := func() context.Context { return trace.ContextWithSpanContext(t.Context(), traces.NewParent()) }

	for _, headers := range []propagation.TextMapCarrier{propagation.MapCarrier{}, copyingCarrier{propagation.MapCarrier{}}} {
		send(baggage.ContextWithBaggage(newTrace(), testkit.Must(baggage.Parse("tenant=7"))(t)), headers)
		require.Equal(t, "tenant=7", headers.Get("baggage"))
		for range 2 {
			assert.Equal(t, send(newTrace(), headers), headers.Get("traceparent"))
			assert.Empty(t, headers.Get("baggage"))
		}
	}

	headers, ctx := propagation.MapCarrier{}, newTrace()
	first := send(ctx, headers)
	forwarded := propagation.MapCarrier{"traceparent": strings.Clone(first)}
	want := maps.Clone(forwarded)
	send(ctx, forwarded)
	send(t.Context(), forwarded)
	assert.Equal(t, want, forwarded, "a record that has come back through Kafka keeps its header")
	assert.NotEqual(t, first[:35], send(t.Context(), headers)[:35], "with no parent it begins a trace")
}
