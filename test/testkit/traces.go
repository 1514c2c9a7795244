package testkit

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Span is one that has ended.
type Span = sdktrace.ReadOnlySpan

// StartedSpan is one that may not have ended.
type StartedSpan = sdktrace.ReadWriteSpan

// Traces keeps the spans of a provider of its own.
type Traces struct {
	*tracetest.SpanRecorder
	Provider *sdktrace.TracerProvider
}

// NewTraces returns Traces that sample every new trace, unless opts say otherwise.
func NewTraces(opts ...sdktrace.TracerProviderOption) *Traces {
	recorder := tracetest.NewSpanRecorder()
	return &Traces{recorder, sdktrace.NewTracerProvider(append(opts, sdktrace.WithSpanProcessor(recorder))...)}
}

// Options turn a wrapper's spans on, with W3C's headers.
func (tr *Traces) Options(more ...otelkafka.Option) []otelkafka.Option {
	return append([]otelkafka.Option{otelkafka.WithTracerProvider(tr.Provider), otelkafka.WithPropagator(propagation.TraceContext{})}, more...)
}

// NewParent returns a span of the application's, in a new trace.
func (tr *Traces) NewParent() trace.SpanContext {
	_, span := tr.Provider.Tracer("application").Start(context.Background(), "request")
	span.End()
	return span.SpanContext()
}

// Named returns the spans of that name that have ended, in that order.
func (tr *Traces) Named(name string) []Span {
	return slices.DeleteFunc(tr.Ended(), func(s Span) bool { return s.Name() != name })
}

// Await waits until exactly n spans of that name have ended.
func (tr *Traces) Await(t testing.TB, name string, n int) (spans []Span) {
	t.Helper()
	Eventually(t, func(t *assert.CollectT) {
		spans = tr.Named(name)
		require.Len(t, spans, n)
	})
	return spans
}

// TraceParent returns W3C's header for a span.
func TraceParent(sc trace.SpanContext) string {
	return fmt.Sprintf("00-%s-%s-%s", sc.TraceID(), sc.SpanID(), sc.TraceFlags())
}

// Texts returns attributes as text, by key.
func Texts(attributes []attribute.KeyValue) map[string]string {
	texts := map[string]string{}
	for _, kv := range attributes {
		texts[string(kv.Key)] = fmt.Sprint(kv.Value.AsInterface())
	}
	return texts
}

// Links returns the header of each span that s links to.
func Links(s Span) (links []string) {
	for _, link := range s.Links() {
		links = append(links, TraceParent(link.SpanContext))
	}
	return links
}

// Exemplars collects, and returns the traces that the exemplars of a histogram are in.
func (c *Collector) Exemplars(t testing.TB, name string) (ids []trace.TraceID) {
	c.Collect(t)
	for _, scope := range c.Result.ScopeMetrics {
		for _, m := range scope.Metrics {
			histogram, ok := m.Data.(metricdata.Histogram[float64])
			if !ok || m.Name != name {
				continue
			}
			for _, point := range histogram.DataPoints {
				for _, exemplar := range point.Exemplars {
					ids = append(ids, trace.TraceID(exemplar.TraceID))
				}
			}
		}
	}
	return ids
}
