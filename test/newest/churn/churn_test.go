//go:build integration

package churn

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) {
	testkit.AllowErrors("WithCardinalityLimit(0)")
	testkit.Main(m)
}

// consumer has the trackers that an adapter makes.
type consumer struct {
	t          *testing.T
	fetches    *fetch.Tracker
	rebalances *rebalance.Tracker
	work       *process.Tracker
	output     *produce.Tracker
}

func open(t *testing.T, opts ...otelkafka.Option) *consumer {
	return &consumer{
		t, testkit.Must(fetch.NewTracker(fetch.Source{}, opts...))(t), testkit.Must(rebalance.NewTracker(opts...))(t),
		testkit.Must(process.NewTracker(opts...))(t), testkit.Must(produce.NewTracker(opts...))(t),
	}
}

// visit takes a topic through every histogram that there is.
func (c *consumer) visit(topic string) {
	ctx, tp := c.t.Context(), fetch.TopicPartition{Topic: topic}
	c.rebalances.RebalanceBegan()
	c.rebalances.RebalanceEnded(ctx)
	c.fetches.Assigned(fetch.Claim{TopicPartition: tp, Origin: fetch.At(0)})
	c.fetches.Fetched(ctx, time.Millisecond)
	c.fetches.BeginPoll().End(fetch.Progress{TopicPartition: tp, First: fetch.At(0), Position: fetch.At(1), Start: fetch.At(0), End: fetch.At(1), Records: 1, Bytes: 1})
	require.NoError(c.t, c.work.Do(ctx, process.Record{Topic: topic, Timestamp: time.Now(), HasOffset: true}, func(context.Context) error { return nil }))
	_, send := c.output.Begin(ctx, produce.Record{Topic: topic, Bytes: 1})
	send.End(nil)
	c.output.Requested(ctx, time.Millisecond)
	c.rebalances.Committed(ctx, time.Millisecond)
	for _, callback := range []rebalance.Callback{rebalance.Assigned, rebalance.Revoked, rebalance.Lost} {
		c.rebalances.Begin(ctx, callback).End()
	}
	c.fetches.Revoked(tp)
}

func (c *consumer) close() {
	require.NoError(c.t, c.output.Close())
	require.NoError(c.t, c.work.Close())
	require.NoError(c.t, c.rebalances.Close())
	require.NoError(c.t, c.fetches.Close())
}

const megabyte = 1 << 20

// retained is the heap without the last export, which a periodic reader does not keep either.
func retained(collector *testkit.Collector) int64 {
	defer runtime.KeepAlive(collector)
	collector.Result = metricdata.ResourceMetrics{}
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// exported counts the series of a collection, and the samples of record-e2e-latency.
func exported(collected *metricdata.ResourceMetrics) (series int, samples uint64) {
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Gauge[int64]:
				series += len(data.DataPoints)
			case metricdata.Gauge[float64]:
				series += len(data.DataPoints)
			case metricdata.Sum[int64]:
				series += len(data.DataPoints)
			case metricdata.Histogram[float64]:
				series += len(data.DataPoints)
				for _, p := range data.DataPoints {
					if m.Name == semconv.RecordE2ELatency {
						samples += p.Count
					}
				}
			}
		}
	}
	return series, samples
}

// levelsOff takes size steps and then ten times as many, on a provider that has no limit on series.
// It measures in full flow, so the totals that have yet to expire count.
func levelsOff(t *testing.T, collector *testkit.Collector, size int, pace time.Duration, step func(name string)) {
	const exportEvery = 5 * time.Minute
	before, done := retained(collector), 0
	runTo := func(steps int) (memory int64, series int) {
		for done < steps {
			step(strconv.Itoa(1_000_000 + done))
			time.Sleep(pace)
			if done++; done%int(exportEvery/pace) == 0 {
				collector.Collect(t)
			}
		}
		synctest.Wait()
		series, samples := exported(&collector.Result)
		assert.EqualValues(t, steps, samples)
		memory = retained(collector) - before
		t.Logf("after %d: %.1f MB, %d series", steps, float64(memory)/megabyte, series)
		return memory, series
	}
	memory, series := runTo(size)
	laterMemory, laterSeries := runTo(10 * size)
	assert.Less(t, laterMemory, int64(25*megabyte))
	assert.Less(t, laterMemory, memory+2*megabyte) // A cache of the messaging metrics fills and empties by less than that.
	assert.Equal(t, series, laterSeries)
}

func bubble(t *testing.T, name string, test func(t *testing.T, collector *testkit.Collector)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, testkit.NewCollector()) }) })
}

func TestShortLivedTopics(t *testing.T) {
	bubble(t, "by default", func(t *testing.T, collector *testkit.Collector) {
		c := open(t, collector.Option(), otelkafka.WithGroupID("g"))
		defer c.close()
		levelsOff(t, collector, 30_000, time.Second, c.visit)
	})
	bubble(t, "with the messaging metrics", func(t *testing.T, collector *testkit.Collector) {
		c := open(t, collector.Option(), otelkafka.WithGroupID("g"), otelkafka.WithMessagingMetrics(true))
		defer c.close()
		levelsOff(t, collector, 6000, time.Second, c.visit)
	})
	bubble(t, "all at once", func(t *testing.T, collector *testkit.Collector) {
		c := open(t, collector.Option(), otelkafka.WithGroupID("g"))
		defer c.close()
		before := retained(collector)
		for i := range 30_000 {
			c.visit(strconv.Itoa(i))
		}
		for range 4 {
			collector.Collect(t)
			time.Sleep(5 * time.Minute)
		}
		collector.Collect(t)
		memory := retained(collector) - before
		t.Logf("once the totals have expired: %.1f MB", float64(memory)/megabyte)
		assert.Less(t, memory, int64(25*megabyte))
	})
}

func TestConsumersWithUniqueGroups(t *testing.T) {
	for name, opt := range map[string]otelkafka.Option{"by default": nil, "with the messaging metrics": otelkafka.WithMessagingMetrics(true)} {
		bubble(t, name, func(t *testing.T, collector *testkit.Collector) {
			levelsOff(t, collector, 600, 3*time.Second, func(group string) {
				c := open(t, opt, collector.Option(), otelkafka.WithGroupID(group))
				defer c.close()
				c.visit("t")
			})
		})
	}
}
