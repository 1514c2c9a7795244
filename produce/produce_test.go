package produce_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	errRefused = errors.New("refused")
	record     = produce.Record{Topic: "t", Bytes: 10}
)

// output is a Tracker with its reader, on a fake clock.
type output struct {
	*produce.Tracker
	*adapter
	*otelkafkatest.Reader
	log testkit.Log
	t   *testing.T
}

func situation(t *testing.T, name string, run func(o *output)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			o := &output{Reader: otelkafkatest.NewReader(), t: t}
			o.open()
			run(o)
		})
	})
}

func (o *output) open() {
	o.adapter = newAdapter()
	tracker := testkit.Must(produce.NewTracker(o.Option(), o.log.Option(), otelkafka.WithClientID("app"), o.option()))(o.t)
	o.t.Cleanup(func() { assert.NoError(o.t, tracker.Close()) })
	o.Tracker = tracker
}

func (o *output) begin() produce.Send {
	_, send := o.Begin(o.t.Context(), record)
	return send
}

func (o *output) expect(name string, want ...float64) {
	o.t.Helper()
	assert.Equal(o.t, want, o.Collect().Find(name).Values(), name)
}

func (o *output) pending(records, ms float64) {
	o.t.Helper()
	o.expect(semconv.RecordsPending, records)
	o.expect(semconv.RecordPendingTime, ms)
}

func TestRecords(t *testing.T) {
	situation(t, "each counts once, when its outcome is known", func(o *output) {
		o.pending(0, 0)
		first := o.begin()
		time.Sleep(time.Second)
		second := o.begin()
		o.accept(1)
		o.accept(2)
		time.Sleep(time.Second)
		o.pending(4, 2000)
		o.expect(semconv.RecordSendTotal)
		first.End(nil)
		first.End(errRefused)
		produce.Send{}.End(nil)
		second.End(errRefused)
		o.table.Remove(address(2))
		o.outcomes.Withdrawn()
		o.pending(1, 1000)
		o.finish(1, nil)
		o.pending(0, 0)
		o.expect(semconv.RecordSendTotal, 3)
		o.expect(semconv.RecordErrorTotal, 1)
		o.expect(semconv.BytesProducedTotal, 20)
	})
	situation(t, "records that go round the adapter leave the pending ones unknown", func(o *output) {
		o.table.MarkIncomplete()
		o.finish(0, nil)
		o.expect(semconv.RecordSendTotal, 1)
		o.expect(semconv.RecordsPending)
		o.expect(semconv.RecordPendingTime)
	})
}

func TestRequestsAndBatches(t *testing.T) {
	situation(t, "", func(o *output) {
		for _, ms := range []time.Duration{10, 30, -1} {
			o.Requested(o.t.Context(), ms*time.Millisecond)
			o.Throttled((ms - 10) * time.Millisecond)
		}
		o.BatchWritten(100, 400)
		o.BatchWritten(300, 400)
		o.BatchWritten(0, 0)
		for name, want := range map[string]float64{
			semconv.RequestLatency: 40, semconv.RequestLatencyAvg: 20, semconv.RequestLatencyMax: 30,
			semconv.ProduceThrottleTimeAvg: 10, semconv.ProduceThrottleTimeMax: 20,
			semconv.BatchSizeAvg: 200, semconv.BatchSizeMax: 300, semconv.CompressionRateAvg: 0.5,
		} {
			o.expect(name, want)
		}
		time.Sleep(time.Minute)
		o.expect(semconv.CompressionRateAvg)
	})
}

func TestTransactionsAndTotals(t *testing.T) {
	situation(t, "each transaction counts once", func(o *output) {
		o.TransactionEnded(false)
		o.expect(semconv.TxnAbortTotal)
		o.TransactionBegan()
		o.TransactionEnded(true)
		o.TransactionEnded(false) // as a deferred abort does
		o.expect(semconv.TxnAbortTotal, 0)
		o.TransactionBegan()
		o.TransactionBegan()
		o.TransactionEnded(false)
		o.expect(semconv.TxnCommitTotal, 1)
		o.expect(semconv.TxnAbortTotal, 2)
	})
	situation(t, "totals take late outcomes, and pass on to the next tracker", func(o *output) {
		o.TransactionBegan()
		o.TransactionEnded(true)
		o.accept(0)
		require.NoError(o.t, o.Close())
		o.finish(0, errRefused)
		o.expect(semconv.RecordErrorTotal, 1)
		o.expect(semconv.RecordsPending)
		o.open()
		o.begin().End(nil)
		o.pending(0, 0)
		o.expect(semconv.RecordSendTotal, 2)
		o.expect(semconv.TxnCommitTotal, 1)
		require.NoError(o.t, o.Close())
		time.Sleep(10 * time.Minute)
		assert.Empty(o.t, o.Collect())
	})
}

type producer func(row string) error

func (p producer) Produce(_ context.Context, row string) error { return p(row) }

func (producer) Describe(row string) produce.Record {
	return produce.Record{Topic: row[:1], Bytes: len(row)}
}

func TestWrap(t *testing.T) {
	_, err := produce.Wrap[string](producer(nil))
	require.EqualError(t, err, "produce: the producer is nil")

	errs, reader := testkit.ExpectErrors(t, "describe a record", "panic"), otelkafkatest.NewReader()
	wrapped := testkit.Must(produce.Wrap[string](producer(func(row string) error {
		if row == "t panics" {
			panic(errRefused)
		}
		return map[string]error{"t fails": errRefused, "": errRefused}[row]
	}), reader.Option()))(t)
	defer wrapped.Close()
	require.NoError(t, wrapped.Produce(t.Context(), "t works"))
	assert.Same(t, errRefused, wrapped.Produce(t.Context(), "t fails"))
	assert.PanicsWithValue(t, errRefused, func() { _ = wrapped.Produce(t.Context(), "t panics") })
	assert.Same(t, errRefused, wrapped.Produce(t.Context(), ""), "a record that cannot be described is still produced")
	assert.Len(t, errs.Containing(), 1)

	o := output{Reader: reader, t: t}
	o.expect(semconv.RecordSendTotal, 3)
	o.expect(semconv.RecordErrorTotal, 2)
	o.expect(semconv.BytesProducedTotal, 7)
}

func TestARecordAllocatesNothing(t *testing.T) {
	a := newAdapter()
	tracker := testkit.Must(produce.NewTracker(testkit.NewCollector().Option(), a.option()))(t)
	defer tracker.Close()
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		_, send := tracker.Begin(ctx, record)
		send.End(nil)
		a.accept(1)
		a.finish(1, nil)
	}))
}

// adapter uses a tracker as those of the Kafka clients do.
type adapter struct {
	table    *pending.Table[struct{}]
	outcomes config.Outcomes
}

func newAdapter() *adapter { return &adapter{table: pending.NewTable[struct{}]()} }

func (a *adapter) option() otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) {
		c.Pending, c.TakeOutcomes = a.table, func(calls config.Outcomes) { a.outcomes = calls }
	})
}

// address is like that of the n'th record on a heap.
func address(n int) uint64 { return uint64(1<<30 + 176*n) }

func (a *adapter) accept(n int) { a.table.Add(address(n), a.table.Now(), struct{}{}) }

func (a *adapter) finish(n int, err error) {
	_, wasPending := a.table.Remove(address(n))
	a.outcomes.Finished(config.Outcome{Topic: record.Topic, Bytes: record.Bytes, Err: err, WasPending: wasPending})
}
