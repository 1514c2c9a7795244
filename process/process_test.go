package process_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var errBadRow = errors.New("a bad row")

// thread is a Tracker with its reader, on a fake clock.
type thread struct {
	*process.Tracker
	*otelkafkatest.Reader
	t *testing.T
}

func situation(t *testing.T, name string, run func(th *thread), opts ...otelkafka.Option) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			th := &thread{Reader: otelkafkatest.NewReader(), t: t}
			th.open(opts...)
			run(th)
		})
	})
}

func (th *thread) open(opts ...otelkafka.Option) {
	tracker := testkit.Must(process.NewTracker(append(opts, th.Option(), otelkafka.WithClientID("app"))...))(th.t)
	th.t.Cleanup(func() { assert.NoError(th.t, tracker.Close()) })
	th.Tracker = tracker
}

func (th *thread) begin(r process.Record) process.Work {
	_, work := th.Begin(th.t.Context(), r)
	return work
}

func (th *thread) expect(name string, want ...float64) {
	th.t.Helper()
	assert.Equal(th.t, want, th.Collect().Find(name).Values(), name)
}

func in(partition int32) process.Record { return process.Record{Topic: "t", Partition: partition} }

func TestWork(t *testing.T) {
	situation(t, "a loop", func(th *thread) {
		th.expect(semconv.ProcessRatio, 0)
		th.expect(semconv.ProcessLatencyAvg)
		for i, err := range []error{nil, errBadRow, nil} {
			work := th.begin(in(0))
			time.Sleep(time.Duration(i+1) * time.Second)
			work.End(err)
			time.Sleep(2 * time.Second)
		}
		th.expect(semconv.ProcessTotal, 3)
		th.expect(semconv.FailedProcessTotal, 1)
		th.expect(semconv.ProcessLatency, 6000)
		th.expect(semconv.ProcessLatencyAvg, 2000)
		th.expect(semconv.ProcessLatencyMax, 3000)
		th.expect(semconv.ProcessRatio, 0.5)
		th.expect(semconv.RecordE2ELatency)
	})
	stuck := func(th *thread) (first process.Work) {
		for i, partition := range []int32{1, 1, 2} {
			if work := th.begin(in(partition)); i == 0 {
				first = work
			}
			time.Sleep(time.Minute)
		}
		return first
	}
	situation(t, "a pool that is stuck", func(th *thread) {
		first := stuck(th)
		th.expect(semconv.ProcessTotal, 0)
		th.expect(semconv.ProcessRatio, 1)
		th.expect(semconv.ProcessActiveCount, 3)
		th.expect(semconv.ProcessActiveTime, 180_000, 60_000)
		first.End(nil)
		th.expect(semconv.ProcessActiveTime, 120_000, 60_000)
		time.Sleep(time.Minute)
		th.expect(semconv.ProcessRatio, 1)
	})
	situation(t, "the same without the partition tag", func(th *thread) {
		stuck(th)
		assert.Equal(th.t, "process-active-time{client-id=app,thread-id=app,topic=t} 180000", th.Collect().Find(semconv.ProcessActiveTime).String())
	}, otelkafka.WithPartitionTag(false))
	situation(t, "a batch", func(th *thread) {
		assert.Same(th.t, errBadRow, th.DoBatch(th.t.Context(), []process.Record{in(0), in(0), in(1)}, func(context.Context) error {
			time.Sleep(time.Second)
			th.expect(semconv.ProcessActiveCount, 3)
			return errBadRow
		}))
		th.expect(semconv.FailedProcessTotal, 3)
		th.expect(semconv.ProcessLatency, 3000)
		th.expect(semconv.ProcessActiveCount, 0)
	})
	situation(t, "end to end is from the timestamp, if there is one", func(th *thread) {
		for _, stamp := range []time.Time{time.Now().Add(-time.Minute), time.Now().Add(time.Hour), {}, time.UnixMilli(-1), time.UnixMilli(0)} {
			work := th.begin(process.Record{Topic: "t", Timestamp: stamp})
			time.Sleep(time.Second)
			work.End(nil)
		}
		assert.EqualValues(th.t, 2, th.Collect().Find(semconv.RecordE2ELatency)[0].Count)
		th.expect(semconv.RecordE2ELatencyMin, 0)
		th.expect(semconv.RecordE2ELatencyAvg, 30_500)
		th.expect(semconv.RecordE2ELatencyMax, 61_000)
	})
	situation(t, "a repeated End ends no other work", func(th *thread) {
		first := th.begin(in(0))
		first.End(nil)
		th.begin(in(0))
		first.End(errBadRow)
		process.Work{}.End(nil)
		th.expect(semconv.ProcessTotal, 1)
		th.expect(semconv.FailedProcessTotal, 0)
		th.expect(semconv.ProcessActiveCount, 1)
	})
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsBounded(t *testing.T) {
	situation(t, "when End is forgotten", func(th *thread) {
		errs := testkit.ExpectErrors(th.t, "is an End missing?")
		forget := func(n int) int64 {
			for range n {
				th.begin(in(0))
			}
			time.Sleep(time.Second)
			return heapInUse()
		}
		full := forget(100_000)
		assert.Less(th.t, forget(400_000)-full, int64(64<<10))
		th.expect(semconv.ProcessActiveCount, 500_000)
		th.expect(semconv.ProcessActiveTime, 2000)
		synctest.Wait()
		assert.Len(th.t, errs.Containing(), 1)
	})
	situation(t, "when topics come and go", func(th *thread) {
		th.begin(in(0)).End(nil)
		time.Sleep(24 * time.Hour)
		th.expect(semconv.ProcessTotal, 1) // One of a few stays however quiet it is.
		for i := range 5000 {
			th.begin(process.Record{Topic: strconv.Itoa(i)}).End(nil)
		}
		time.Sleep(9 * time.Minute)
		th.begin(in(0)).End(nil)
		assert.Len(th.t, th.Collect().Find(semconv.ProcessTotal), 5001)
		time.Sleep(time.Minute)
		th.expect(semconv.ProcessTotal, 2)
	})
}

func TestTotalsOutliveTheTracker(t *testing.T) {
	situation(t, "and the next one continues them", func(th *thread) {
		th.begin(in(0)).End(errBadRow)
		late := th.begin(in(0))
		require.NoError(th.t, th.Close())
		late.End(nil)
		th.begin(in(0)).End(nil)
		th.expect(semconv.ProcessTotal, 2)
		th.expect(semconv.ProcessRatio)
		th.open()
		th.begin(in(0)).End(nil)
		th.expect(semconv.ProcessTotal, 3)
		th.expect(semconv.FailedProcessTotal, 1)
		require.NoError(th.t, th.Close())
		time.Sleep(10 * time.Minute)
		th.expect(semconv.ProcessTotal)
	})
}

func TestAFinishedRecordIsProgress(t *testing.T) {
	at := func(offset int64) process.Record { return process.Record{Topic: "t", Offset: offset, HasOffset: true} }
	for name, c := range map[string]struct {
		records []process.Record
		err     error
		stalled float64
	}{
		"the next one":               {[]process.Record{at(0), at(1)}, nil, 60},
		"the next one, failing":      {[]process.Record{at(0), at(1)}, errBadRow, 60},
		"one that was overtaken":     {[]process.Record{at(1), at(0)}, nil, 60},
		"but not the same one again": {[]process.Record{at(0), at(0)}, nil, 120},
		"nor two that keep failing":  {[]process.Record{at(1), at(0)}, errBadRow, 120},
		"any, without offsets":       {[]process.Record{in(0), in(0)}, nil, 60},
		"unless it fails":            {[]process.Record{in(0), in(0)}, errBadRow, 180},
		"not another partition's":    {[]process.Record{in(1), in(1)}, nil, 180},
	} {
		situation(t, name, func(th *thread) {
			consumer := testkit.Must(fetch.NewTracker(fetch.Source{}, th.Option(), otelkafka.WithClientID("app")))(th.t)
			defer consumer.Close()
			consumer.Polled(fetch.Progress{TopicPartition: fetch.TopicPartition{Topic: "t"}, Position: fetch.At(10), End: fetch.At(20)})
			for _, r := range c.records {
				time.Sleep(time.Minute)
				th.begin(r).End(c.err)
			}
			time.Sleep(time.Minute)
			th.expect(semconv.PartitionStalledTime, c.stalled)
		}, otelkafka.WithThreadID("pool"))
	}
}

type handler func(row string) error

func (h handler) Handle(_ context.Context, row string) error { return h(row) }

func (handler) Describe(row string) process.Record { return process.Record{Topic: row[:1]} }

func TestWrap(t *testing.T) {
	_, err := process.Wrap[string](handler(nil))
	require.EqualError(t, err, "process: the handler is nil")
	_, err = process.Wrap[string](handler(func(string) error { return nil }), otelkafka.WithWindow(0))
	require.ErrorContains(t, err, "process: WithWindow")

	errs, reader := testkit.ExpectErrors(t, "describe a record", "panic"), otelkafkatest.NewReader()
	wrapped := testkit.Must(process.Wrap[string](handler(func(row string) error {
		if row == "t panics" {
			panic(errBadRow)
		}
		return map[string]error{"t fails": errBadRow, "": errBadRow}[row]
	}), reader.Option()))(t)
	defer wrapped.Close()
	var pool sync.WaitGroup
	for range 8 {
		pool.Go(func() {
			for range 100 {
				assert.Same(t, errBadRow, wrapped.Handle(t.Context(), "t fails"))
				assert.PanicsWithValue(t, errBadRow, func() { _ = wrapped.Handle(t.Context(), "t panics") })
				assert.NoError(t, wrapped.Handle(t.Context(), "t"))
			}
		})
	}
	pool.Wait()
	assert.Same(t, errBadRow, wrapped.Handle(t.Context(), ""), "a record that cannot be described is still handled")
	assert.Len(t, errs.Containing(), 1)
	points := reader.Collect()
	assert.Equal(t, []float64{2400}, points.Find(semconv.ProcessTotal).Values())
	assert.Equal(t, []float64{1600}, points.Find(semconv.FailedProcessTotal).Values())
}

func TestARecordAllocatesNothing(t *testing.T) {
	tracker := testkit.Must(process.NewTracker(testkit.NewCollector().Option()))(t)
	defer tracker.Close()
	ctx, r := t.Context(), process.Record{Topic: "t", Timestamp: time.Now()}
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _ = tracker.Do(ctx, r, func(context.Context) error { return nil }) }))
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _ = tracker.Do(ctx, r, func(context.Context) error { return assert.AnError }) }))
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _, work := tracker.Begin(ctx, r); work.End(nil) }))
}
