package otelkgo_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func newTracedClient(s *suite.Scene, traces *testkit.Traces, kopts ...kgo.Opt) *otelkgo.Client {
	cl := testkit.Must(otelkgo.NewClient(append(kopts, kgo.SeedBrokers(s.Brokers...)), s.Options(traces.Options()...)...))(s.T)
	s.T.Cleanup(cl.Close)
	return cl
}

func TestARecordThatIsSentTwiceIsInTwoTraces(t *testing.T) {
	s := newScene(t)
	tp, cl := s.Log(0), newTracedClient(s, testkit.NewTraces(sdktrace.WithSampler(sdktrace.NeverSample())))
	r := &kgo.Record{Topic: tp.Topic}
	for range 2 {
		require.NoError(t, cl.ProduceSync(t.Context(), r).FirstErr())
		assert.Same(t, t.Context(), r.Context)
	}
	log := s.ReadLog(tp)
	assert.Regexp(t, `^00-\w{32}-\w{16}-00$`, suite.TraceParentIn(log[1].Headers))
	assert.NotEqual(t, suite.TraceParentIn(log[0].Headers)[:35], suite.TraceParentIn(log[1].Headers)[:35])
}

func TestOutputIsInTheTraceOfItsInput(t *testing.T) {
	s, traces := newScene(t), testkit.NewTraces()
	input, output := s.Log(0), s.Log(0)
	cl := newTracedClient(s, traces, kgo.ConsumeTopics(input.Topic))
	require.NoError(t, cl.ProduceSync(t.Context(), &kgo.Record{Topic: input.Topic}).FirstErr())
	require.NoError(t, cl.Process(t.Context(), cl.PollFetches(s.Context()).Records()[0], func(ctx context.Context, r *kgo.Record) error {
		return cl.ProduceSync(ctx, &kgo.Record{Topic: output.Topic}, &kgo.Record{Topic: output.Topic, Headers: r.Headers}).FirstErr()
	}))
	first, work, sends := traces.Named("send " + input.Topic)[0], traces.Named("process " + input.Topic)[0], traces.Named("send "+output.Topic)
	for i, travels := range []testkit.Span{sends[0], first} {
		assert.Equal(t, work.SpanContext(), sends[i].Parent())
		assert.Equal(t, testkit.TraceParent(travels.SpanContext()), suite.TraceParentIn(s.ReadLog(output)[i].Headers))
	}
}

func TestWithoutAcknowledgementsASpanHasNoOffset(t *testing.T) {
	s, traces := newScene(t), testkit.NewTraces()
	tp, cl := s.Log(5), newTracedClient(s, traces, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	require.NoError(t, cl.ProduceSync(s.Context(), suite.Records(tp, 1)...).FirstErr())
	assert.NotContains(t, testkit.Texts(traces.Await(t, "send "+tp.Topic, 1)[0].Attributes()), "messaging.kafka.offset")
}
