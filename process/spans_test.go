package process_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func withHeader(topic, traceParent string) process.Record {
	return process.Record{Topic: topic, Headers: propagation.MapCarrier{"traceparent": traceParent}}
}

func TestASpansParent(t *testing.T) {
	traces := testkit.NewTraces()
	caller, producer := traces.NewParent(), traces.NewParent()
	ofCaller, ofProducer := testkit.TraceParent(caller), testkit.TraceParent(producer)
	for _, tc := range []struct {
		name, header string
		parent       trace.SpanID
		links        []string
	}{
		{"is the producer", ofProducer, producer.SpanID(), []string{ofProducer, ofCaller}},
		{"is the caller without a header", "", caller.SpanID(), nil},
		{"is none with a header that is cut short", ofProducer[:30], trace.SpanID{}, []string{ofCaller}},
		{"is none with a header of zeros", testkit.TraceParent(trace.SpanContext{}), trace.SpanID{}, []string{ofCaller}},
		{"is none with a header that is no text", "\xff\x00-\xfe", trace.SpanID{}, []string{ofCaller}},
	} {
		situation(t, tc.name, func(th *thread) {
			ctx, work := th.Begin(trace.ContextWithSpanContext(th.t.Context(), caller), withHeader(tc.name, tc.header))
			assert.Empty(th.t, traces.Named("process "+tc.name))
			work.End(nil)
			work.End(errBadRow)
			spans := traces.Named("process " + tc.name)
			require.Len(th.t, spans, 1)
			assert.Equal(th.t, spans[0].SpanContext(), trace.SpanContextFromContext(ctx))
			assert.Equal(th.t, tc.parent, spans[0].Parent().SpanID())
			assert.Equal(th.t, tc.links, testkit.Links(spans[0]))
			assert.Zero(th.t, spans[0].Status())
		}, traces.Options()...)
	}
}

func TestABatchOfSeveralTopicsNamesNone(t *testing.T) {
	traces := testkit.NewTraces()
	header := testkit.TraceParent(traces.NewParent())
	situation(t, "batch", func(th *thread) {
		require.NoError(th.t, th.DoBatch(th.t.Context(), nil, func(context.Context) error { return nil }))
		require.NoError(th.t, th.DoBatch(th.t.Context(), []process.Record{{Topic: "a"}, withHeader("b", header)}, func(context.Context) error {
			time.Sleep(3 * time.Second)
			return nil
		}))
		spans := traces.Named("process")
		require.Len(th.t, spans, 1, "an empty batch has no span")
		assert.Equal(th.t, 3*time.Second, spans[0].EndTime().Sub(spans[0].StartTime()))
		assert.Equal(th.t, []string{header}, testkit.Links(spans[0]))
		assert.Equal(th.t, map[string]string{"messaging.destination.name": "b", "messaging.destination.partition.id": "0"}, testkit.Texts(spans[0].Links()[0].Attributes))
		assert.Contains(th.t, spans[0].Attributes(), attribute.String("cluster", "eu"))
		assert.Equal(th.t, "messaging.process.duration{cluster=eu,messaging.operation.name=process,messaging.system=kafka} 3 (count 1)",
			th.Collect().Find(semconv.MessagingProcessDuration).String())
	}, traces.Options(otelkafka.WithMessagingMetrics(true), otelkafka.WithAttributes(attribute.String("cluster", "eu")))...)
}

func TestATraceThatIsNotSampledGoesOnWithItsBaggage(t *testing.T) {
	traces := testkit.NewTraces()
	producer := testkit.NewTraces(sdktrace.WithSampler(sdktrace.NeverSample())).NewParent()
	situation(t, "unsampled", func(th *thread) {
		r := withHeader("t", testkit.TraceParent(producer))
		r.Headers.Set("baggage", "tenant=7")
		ctx, work := th.Begin(th.t.Context(), r)
		work.End(nil)
		assert.Equal(th.t, producer.TraceID(), trace.SpanContextFromContext(ctx).TraceID())
		assert.Equal(th.t, "7", baggage.FromContext(ctx).Member("tenant").Value())
		assert.Empty(th.t, traces.Started())
	}, traces.Options(otelkafka.WithPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})))...)
}

func TestWithoutAProviderTheContextIsTheCallers(t *testing.T) {
	var none *sdktrace.TracerProvider
	situation(t, "nil", func(th *thread) {
		ctx, work := th.Begin(th.t.Context(), withHeader("t", testkit.TraceParent(testkit.NewTraces().NewParent())))
		work.End(nil)
		assert.Same(th.t, th.t.Context(), ctx)
	}, otelkafka.WithTracerProvider(none), otelkafka.WithPropagator(propagation.TraceContext{}))
}

func TestABatchLinksToItsSampledRecordsWhateverTheLimit(t *testing.T) {
	unsampled := testkit.NewTraces(sdktrace.WithSampler(sdktrace.NeverSample()))
	for _, tc := range []struct {
		name                   string
		limit, every, children int
	}{
		{"a few among many", sdktrace.DefaultLinkCountLimit, 100, 0},
		{"as many as fit", 5, 100, 0},
		{"more than fit", sdktrace.DefaultLinkCountLimit, 1, 3},
		{"no limit", -1, 1, 0},
	} {
		limits := sdktrace.NewSpanLimits()
		limits.LinkCountLimit = tc.limit
		traces, records, sampled := testkit.NewTraces(sdktrace.WithRawSpanLimits(limits)), make([]process.Record, 500), []string(nil)
		for i := range records {
			header := testkit.TraceParent(unsampled.NewParent())
			if i%tc.every == 0 {
				header = testkit.TraceParent(traces.NewParent())
				sampled = append(sampled, header)
			}
			records[i] = withHeader("t", header)
		}
		situation(t, tc.name, func(th *thread) {
			require.NoError(th.t, th.DoBatch(th.t.Context(), records, func(context.Context) error { return nil }))
			batch, children := traces.Named("process t")[0], traces.Named("more links")
			links := testkit.Links(batch)
			require.Len(th.t, children, tc.children)
			for _, child := range children {
				assert.Equal(th.t, batch.SpanContext(), child.Parent())
				links = append(links, testkit.Links(child)...)
			}
			assert.ElementsMatch(th.t, sampled, slices.DeleteFunc(links, func(link string) bool { return strings.HasSuffix(link, "-00") }))
		}, traces.Options()...)
	}
}
