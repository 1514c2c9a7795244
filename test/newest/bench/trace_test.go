//go:build unix && cgo

package bench

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kotel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// path is the calls that one record causes in a client's hooks and around its handler.
type path struct {
	hooks   []kgo.Hook
	process func(ctx context.Context, r *kgo.Record)
}

func each[H kgo.Hook](hooks []kgo.Hook) (found []H) {
	for _, hook := range hooks {
		if h, ok := hook.(H); ok {
			found = append(found, h)
		}
	}
	return found
}

// contender calls the hooks as the client would, and leaves out the client's own work, which is the same for all.
func (p path) contender(ctx context.Context, b *testing.B, name string) contender {
	buffered, finished := each[kgo.HookProduceRecordBuffered](p.hooks), each[kgo.HookProduceRecordUnbuffered](p.hooks)
	fetched, polled := each[kgo.HookFetchRecordBuffered](p.hooks), each[kgo.HookFetchRecordUnbuffered](p.hooks)
	value, written := make([]byte, 100), time.Now()
	sent, received := new(kgo.Record), new(kgo.Record)
	require.Len(b, buffered, 1)
	return repeating(name, 50_000, 1, func() {
		*sent = kgo.Record{Topic: topic, Value: value, Context: ctx}
		buffered[0].OnProduceRecordBuffered(sent)
		finished[0].OnProduceRecordUnbuffered(sent, nil)
		*received = kgo.Record{Topic: topic, Value: value, Headers: sent.Headers, Timestamp: written}
		for i := range fetched {
			fetched[i].OnFetchRecordBuffered(received)
			polled[i].OnFetchRecordUnbuffered(received, true)
		}
		p.process(context.Background(), received) // The consumer is another service.
	})
}

// BenchmarkUnsampled is per record, sent and processed with tracing on and no span sampled. Both of ours include the metrics.
func BenchmarkUnsampled(b *testing.B) {
	address := startBroker(b).address
	provider := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	ours := func(opts ...otelkafka.Option) path {
		cl := testkit.Must(otelkgo.NewClient([]kgo.Opt{kgo.SeedBrokers(address)}, append(opts, reporting(), otelkafka.WithGroupID("billing"))...))(b)
		b.Cleanup(cl.Close)
		return path{hooksOf(cl.Client), func(ctx context.Context, r *kgo.Record) {
			_ = cl.Process(ctx, r, func(context.Context, *kgo.Record) error { return nil })
		}}
	}
	tracer := kotel.NewTracer(kotel.TracerProvider(provider), kotel.TracerPropagator(propagation.TraceContext{}), kotel.ClientID("kgo"), kotel.ConsumerGroup("billing"))
	theirs := path{[]kgo.Hook{tracer}, func(_ context.Context, r *kgo.Record) {
		_, span := tracer.WithProcessSpan(r)
		span.End()
	}}
	untraced, traced := ours(), ours(otelkafka.WithTracerProvider(provider), otelkafka.WithPropagator(propagation.TraceContext{}))
	run := func(ctx context.Context, name string) {
		b.Run(name, func(b *testing.B) {
			compare(b, theirs.contender(ctx, b, "kotel"), untraced.contender(ctx, b, "untraced"), traced.contender(ctx, b, "traced"))
		})
	}
	run(context.Background(), "new-trace")
	inRequest, request := provider.Tracer("application").Start(context.Background(), "request")
	defer request.End()
	run(inRequest, "in-a-trace")
}

func hooksOf(cl *kgo.Client) (hooks []kgo.Hook) {
	for _, hook := range reflect.ValueOf(cl.OptValue(kgo.WithHooks)).Seq2() { // The slice's own type is not exported.
		hooks = append(hooks, hook.Interface())
	}
	return hooks
}
