package process_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

var withPipeline = otelkafka.WithPipelineLatency(true)

// epoch is when the fake clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func millis(age time.Duration) string { return strconv.FormatInt(epoch.Add(-age).UnixMilli(), 10) }

// aged returns a record with a timestamp of that age, and the header if one is given.
func aged(age time.Duration, header ...string) process.Record {
	r := process.Record{Topic: "t", Timestamp: epoch.Add(-age)}
	for _, value := range header {
		r.Headers = propagation.MapCarrier{pipeline.Key: value}
	}
	return r
}

// carried returns the header that a send in ctx gets, or "".
func carried(ctx context.Context) string {
	if hop := pipeline.HopOf(ctx); hop.Start() != 0 {
		return hop.Text()
	}
	return ""
}

func TestWhereAChainStarts(t *testing.T) {
	check := func(name string, r process.Record, header string, sample ...float64) {
		situation(t, name, func(th *thread) {
			ctx, work := th.Begin(th.t.Context(), r)
			time.Sleep(time.Second)
			work.End(errBadRow)
			work.End(nil)
			th.expect(semconv.PipelineLatency, sample...)
			assert.Equal(th.t, header, carried(ctx))
		}, withPipeline)
	}
	check("a header", aged(time.Second, millis(7*time.Minute)), millis(7*time.Minute), 421_000)
	check("no header", aged(time.Second), millis(time.Second), 2000)
	check("only a header", process.Record{Topic: "t", Headers: aged(0, millis(time.Hour)).Headers}, millis(time.Hour), 3_601_000)
	check("neither", in(0), "")
	check("Kafka's none", process.Record{Topic: "t", Timestamp: time.UnixMilli(-1)}, "")
	check("a clock that is a little ahead", aged(time.Second, millis(-time.Minute)), millis(-time.Minute), 0)
	check("its own timestamp is far ahead", aged(-time.Hour), "", 0)
	for _, bad := range []string{
		"", "soon", "0", "-" + millis(0), "+" + millis(0), " " + millis(0), millis(0) + ".5", "9.4e11", "\x00\x00\x00\xdc\x6a\xcf\xac\x00",
		millis(-time.Minute - time.Millisecond), "9999999999999", "18446745020394351616", strings.Repeat("9", 1<<20),
		fmt.Sprint(epoch.Unix()), fmt.Sprint(epoch.UnixMicro()), fmt.Sprint(epoch.UnixNano()),
	} {
		check(fmt.Sprintf("the bad header %.20q", bad), aged(time.Second, bad), millis(time.Second), 2000)
	}
}

type brokenCarrier struct{ propagation.MapCarrier }

func (brokenCarrier) Get(string) string { panic("no headers") }

func TestWhatIsCarriedOn(t *testing.T) {
	keep := func(kept *context.Context) func(context.Context) error {
		return func(ctx context.Context) error { *kept = ctx; return nil }
	}
	situation(t, "a batch gives its oldest, and a sample for each", func(th *thread) {
		var ctx context.Context
		batch := []process.Record{in(0), aged(time.Minute), aged(0, millis(time.Hour)), aged(time.Second, "1")}
		require.NoError(th.t, th.DoBatch(th.t.Context(), batch, keep(&ctx)))
		assert.Equal(th.t, millis(time.Hour), carried(ctx))
		th.expect(semconv.PipelineLatency, 3_661_000)
		assert.EqualValues(th.t, 3, th.Collect().Find(semconv.PipelineLatency)[0].Count)

		require.NoError(th.t, th.DoBatch(ctx, []process.Record{{Timestamp: time.UnixMilli(epoch.Unix())}, aged(time.Minute)}, keep(&ctx)))
		assert.Equal(th.t, millis(time.Minute), carried(ctx), "a timestamp in the wrong unit hides no right one")
	}, withPipeline)
	situation(t, "a context that is kept has its own record's time", func(th *thread) {
		var first, second, third, empty context.Context
		require.NoError(th.t, th.Do(th.t.Context(), aged(time.Hour), keep(&first)))
		require.NoError(th.t, th.Do(first, aged(time.Minute), keep(&second)))
		require.NoError(th.t, th.Do(first, in(0), keep(&third)))
		require.NoError(th.t, th.DoBatch(first, nil, keep(&empty)))
		assert.Equal(th.t, []string{millis(time.Hour), millis(time.Minute), "", ""}, []string{carried(first), carried(second), carried(third), carried(empty)})
	}, withPipeline)
	situation(t, "the caller's context shows through", func(th *thread) {
		caller, cancel := context.WithCancelCause(th.t.Context())
		ctx, work := th.Begin(caller, aged(0))
		defer work.End(nil)
		cancel(errBadRow)
		assert.Same(th.t, errBadRow, context.Cause(ctx))
	}, withPipeline)
	situation(t, "work after Close is not measured, but keeps the chain", func(th *thread) {
		var ctx context.Context
		require.NoError(th.t, th.Close())
		require.NoError(th.t, th.Do(th.t.Context(), aged(time.Hour), keep(&ctx)))
		assert.Equal(th.t, millis(time.Hour), carried(ctx))
		th.expect(semconv.PipelineLatency)
	}, withPipeline)
	situation(t, "a carrier that panics has no header", func(th *thread) {
		failures, r := testkit.ExpectErrors(th.t, "pipeline header: panic"), aged(time.Second)
		r.Headers = brokenCarrier{}
		th.begin(r).End(nil)
		th.expect(semconv.PipelineLatency, 1000)
		assert.Len(th.t, failures.Containing("no headers"), 1)
	}, withPipeline)
	situation(t, "nothing without the option", func(th *thread) {
		var ctx context.Context
		require.NoError(th.t, th.Do(th.t.Context(), aged(0, millis(time.Hour)), keep(&ctx)))
		assert.Same(th.t, th.t.Context(), ctx)
		th.expect(semconv.PipelineLatency)
	})
}

func TestThePipelineCostsOneAllocationForARecordOrABatch(t *testing.T) {
	ctx, handle := t.Context(), func(context.Context) error { return nil }
	batch := []process.Record{aged(0, millis(time.Hour)), aged(0, "bad"), aged(0)}
	count := func(opt otelkafka.Option) (each, together float64) {
		tracker := testkit.Must(process.NewTracker(otelkafkatest.NewReader().Option(), opt))(t)
		defer tracker.Close()
		for _, r := range batch {
			each = max(each, testing.AllocsPerRun(200, func() { _ = tracker.Do(ctx, r, handle) }))
		}
		return each, testing.AllocsPerRun(200, func() { _ = tracker.DoBatch(ctx, batch, handle) })
	}
	eachOff, togetherOff := count(otelkafka.WithPipelineLatency(false))
	each, together := count(withPipeline)
	assert.Equal(t, []float64{0, 1, 1}, []float64{eachOff, each, together - togetherOff})
}
