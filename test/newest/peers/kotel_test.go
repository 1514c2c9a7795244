package peers

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kotel"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// global must stay empty, since only the option turns our spans on.
var global = testkit.NewTraces()

func TestMain(m *testing.M) {
	otel.SetTracerProvider(global.Provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	testkit.Main(m)
}

// countingIDs makes two runs give the same ids.
type countingIDs struct{ last atomic.Uint64 }

func (c *countingIDs) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	span := c.NewSpanID(ctx, id)
	copy(id[:], span[:])
	return id, span
}

func (c *countingIDs) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], c.last.Add(1))
	return id
}

// outcome is what a run has left in traces, in the log and in our metrics.
type outcome struct{ spans, headers, totals []string }

// run sends and processes three records, one at a time.
func run(t *testing.T, withKotel, withOurs bool) (o outcome) {
	cluster, watch, traces := suite.StartFake(t, suite.Setup{}), suite.NewWatch(t), testkit.NewTraces(sdktrace.WithIDGenerator(new(countingIDs)))
	tp, tracer := cluster.CreateTopic("orders", nil, 0)[0], kotel.NewTracer(kotel.TracerProvider(traces.Provider))
	opts := []kgo.Opt{kgo.SeedBrokers(cluster.Brokers...), kgo.ConsumeTopics(tp.Topic)}
	if withKotel {
		opts = append(opts, kgo.WithHooks(tracer))
	}
	handle := func(ctx context.Context, r *kgo.Record) error {
		o.headers = append(o.headers, fmt.Sprint(r.Headers))
		if withKotel {
			_, span := tracer.WithProcessSpan(r)
			span.End()
		}
		return ctx.Err()
	}
	var cl interface {
		ProduceSync(ctx context.Context, records ...*kgo.Record) kgo.ProduceResults
		PollFetches(ctx context.Context) kgo.Fetches
		Close()
	}
	process := handle
	if withOurs {
		ours := testkit.Must(otelkgo.NewClient(opts, watch.Options()...))(t)
		cl, process = ours, func(ctx context.Context, r *kgo.Record) error { return ours.Process(ctx, r, handle) }
	} else {
		cl = testkit.Must(kgo.NewClient(opts...))(t)
	}
	defer cl.Close()
	for i := range 3 {
		require.NoError(t, cl.ProduceSync(cluster.Context(), suite.Records(tp, 1)...).FirstErr())
		require.NoError(t, process(t.Context(), cl.PollFetches(cluster.Context()).Records()[0]))
		if withKotel {
			traces.Await(t, "orders receive", i+1)
		}
	}
	for _, span := range traces.Ended() {
		o.spans = append(o.spans, fmt.Sprint(span.SpanContext().SpanID(), span.Parent().SpanID(), span.Name(), span.SpanKind(), testkit.Texts(span.Attributes())))
	}
	slices.Sort(o.spans)
	for _, name := range []string{semconv.RecordSendTotal, semconv.RecordErrorTotal, semconv.RecordsConsumedTotal, semconv.ProcessTotal} {
		o.totals = append(o.totals, watch.Reader.Collect().Find(name).String())
	}
	return o
}

func TestBesideKotelsTracerNothingChangesForEither(t *testing.T) {
	theirs, ours, both := run(t, true, false), run(t, false, true), run(t, true, true)
	require.Len(t, theirs.spans, 9)
	assert.Equal(t, theirs.spans, both.spans)
	assert.Equal(t, theirs.headers, both.headers)
	assert.Equal(t, ours.totals, both.totals)
	assert.Equal(t, "process-total{client-id=kgo,thread-id=kgo,topic=orders} 3", both.totals[3])
	assert.Equal(t, []string{"[]", "[]", "[]"}, ours.headers)
	assert.Empty(t, global.Started())
}

func TestWithBothTracersKotelsHeaderStays(t *testing.T) {
	cluster, traces := suite.StartFake(t, suite.Setup{}), testkit.NewTraces()
	tp := cluster.Log(0)
	cl := testkit.Must(otelkgo.NewClient([]kgo.Opt{kgo.SeedBrokers(cluster.Brokers...), kgo.WithHooks(kotel.NewTracer(kotel.TracerProvider(traces.Provider)))},
		suite.NewWatch(t).Options(otelkafka.WithTracerProvider(traces.Provider))...))(t)
	defer cl.Close()
	require.NoError(t, cl.ProduceSync(cluster.Context(), suite.Records(tp, 1)...).FirstErr())
	theirs := traces.Await(t, tp.Topic+" publish", 1)[0].SpanContext()
	assert.Equal(t, testkit.TraceParent(theirs), suite.TraceParentIn(cluster.ReadLog(tp)[0].Headers))
	assert.Equal(t, []string{testkit.TraceParent(theirs)}, testkit.Links(traces.Await(t, "send "+tp.Topic, 1)[0]), "the global propagator has read it")
}
