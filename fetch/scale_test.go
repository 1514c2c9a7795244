package fetch_test

import (
	"context"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPerTopic(t *testing.T) {
	bubble(t, "lag is summed and the rest is the worst", func(t *testing.T) {
		written := time.Now()
		m := newModel(&log{end: 100, stamp: written.Add(-time.Minute)}, &log{start: 60, end: 100, stamp: written})
		c := track(t, m.retaining(time.Hour), otelkafka.WithPartitionTag(false))
		c.assignAt(40, 70)
		pass(interval)
		points := c.Collect()
		assert.Equal(t, points, points.Without(semconv.PartitionKey))
		for name, want := range map[string]float64{
			semconv.RecordsLag: 90, semconv.RecordsLagAvg: 60, semconv.RecordsLagMax: 60,
			semconv.RecordsLead: 10, semconv.RecordsLeadAvg: 10, semconv.RecordsLeadMin: 10,
			semconv.RecordsLagTime: 65, semconv.RecordsLeadTime: 3535, semconv.PartitionStalledTime: 5,
		} {
			assert.Equal(t, []float64{want}, points.Find(name, semconv.Topic("t")).Values(), name)
		}
		c.Revoked(tp(0), tp(1))
		c.expect(semconv.RecordsLag)
	})
}

func TestClientValuesSurviveTheSeriesLimit(t *testing.T) {
	reported := testkit.ExpectErrors(t, "WithCardinalityLimit(0)")
	collector := testkit.NewCollector(sdkmetric.WithCardinalityLimit(2000))
	for client := range int64(3) {
		c := track(t, fetch.Source{}, collector.Option(), otelkafka.WithClientID(strconv.FormatInt(client, 10)))
		for partition := range int32(1500) {
			c.Polled(progress(partition, 0, 10_000-int64(partition)-client, 10_000))
		}
	}
	collector.Collect(t)
	collector.Collect(t)

	got := map[string]int64{}
	for _, scope := range collector.Result.ScopeMetrics {
		for _, m := range scope.Metrics {
			gauge, _ := m.Data.(metricdata.Gauge[int64])
			for _, p := range gauge.DataPoints {
				if id, ok := p.Attributes.Value(semconv.ClientIDKey); ok && !p.Attributes.HasValue(semconv.TopicKey) {
					got[m.Name+" "+id.AsString()] = p.Value
				}
			}
		}
	}
	assert.Equal(t, map[string]int64{
		"records-lag-max 0": 1499, "records-lag-max 1": 1500, "records-lag-max 2": 1501,
		"records-lead-min 0": 8501, "records-lead-min 1": 8500, "records-lead-min 2": 8499,
		"status-level 0": 0, "status-level 1": 0, "status-level 2": 0,
	}, got)
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Len(t, reported.Containing("WithCardinalityLimit(0)"), 1) })
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// heapOfAPartition is with a full history, and after a peek that has found that many records of different times.
// A consumer that reads is handed a record of each partition in each refresh, and falls behind.
func heapOfAPartition(t *testing.T, peeked int64, reads bool) int64 {
	logs := make([]*log, 5000)
	for i := range logs {
		logs[i] = &log{}
	}
	m := newModel(logs...)
	source := m.source()
	source.Peek = func(_ context.Context, _ int32, reads []fetch.Read) (peeks []fetch.Peek, _ error) {
		for _, read := range reads {
			peek := fetch.Peek{TopicPartition: read.TopicPartition}
			for offset := range peeked {
				peek.Add(offset, time.Unix(offset+1, 0), false)
			}
			peeks = append(peeks, peek)
		}
		return peeks, nil
	}
	before := heapInUse()
	c := track(t, source, otelkafka.WithGroupID("g"))
	c.assignAt(make([]int64, len(logs))...)
	for round := range int64(30) {
		m.change(func() {
			for _, l := range logs {
				l.end += 2
			}
		})
		for i := 0; reads && i < len(logs); i++ {
			c.Polled(fetch.Progress{TopicPartition: tp(int32(i)), Position: fetch.At(round + 1)})
		}
		pass(interval)
	}
	perPartition := (heapInUse() - before) / int64(len(logs))
	t.Log("bytes a partition:", perPartition)
	return perPartition
}

func TestMemory(t *testing.T) {
	bubble(t, "is under 2 KiB a partition", func(t *testing.T) { assert.Less(t, heapOfAPartition(t, 1, false), int64(2<<10)) })
	bubble(t, "and under 3 KiB with all the timestamps that are kept", func(t *testing.T) {
		assert.Less(t, heapOfAPartition(t, 1000, false), int64(3<<10))
	})
	bubble(t, "and under 2.5 KiB while it works through a backlog", func(t *testing.T) { assert.Less(t, heapOfAPartition(t, 1, true), int64(2560)) })

	bubble(t, "is flat over 10,000 rebalances", func(t *testing.T) {
		c := track(t, newModel(&log{end: 9}, &log{end: 9}, &log{end: 9}).source())
		rebalance := func(n int) int64 {
			for range n {
				c.Revoked(tp(0), tp(1), tp(2))
				c.assignAt(1, 2, 3)
			}
			return heapInUse()
		}
		warm := rebalance(100)
		assert.Less(t, rebalance(10_000)-warm, int64(64<<10))
		c.expect(semconv.RecordsLag, 8, 7, 6)
	})
}

func TestABadSourceCostsOnlyItsOwnMetrics(t *testing.T) {
	release := func(t *testing.T) <-chan struct{} {
		released := make(chan struct{})
		t.Cleanup(func() { close(released) })
		return released
	}
	type offsets = func(context.Context, int32, []fetch.TopicPartition) ([]fetch.Bounds, error)
	giving := func(bounds ...fetch.Bounds) offsets {
		return func(context.Context, int32, []fetch.TopicPartition) ([]fetch.Bounds, error) { return bounds, nil }
	}
	for name, c := range map[string]struct {
		spoil  func(t *testing.T, s *fetch.Source)
		lag    []float64
		report string
	}{
		"Claims panics": {report: "panic: boom", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Claims = func([]fetch.Claim) ([]fetch.Claim, bool) { panic("boom") }
		}},
		"Claims blocks": {report: "blocks", spoil: func(t *testing.T, s *fetch.Source) {
			released := release(t)
			s.Claims = func([]fetch.Claim) ([]fetch.Claim, bool) { <-released; return nil, true }
		}},
		"Claims has partitions that do not exist": {lag: []float64{7}, report: "no such partition", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Claims = func(into []fetch.Claim) ([]fetch.Claim, bool) {
				return append(into, fetch.Claim{TopicPartition: tp(-1)}, fetch.Claim{}, fetch.Claim{TopicPartition: tp(0), Origin: fetch.At(3)},
					fetch.Claim{TopicPartition: tp(math.MaxInt32), Position: fetch.At(math.MaxInt64 - 1)}), true
			}
		}},
		"Topics panics": {report: "panic: boom", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Topics = func(context.Context, []string) ([]fetch.Topic, error) { panic("boom") }
		}},
		"Offsets ignores its deadline": {report: "ignores its deadline", spoil: func(t *testing.T, s *fetch.Source) {
			released := release(t)
			s.Offsets = func(context.Context, int32, []fetch.TopicPartition) ([]fetch.Bounds, error) {
				<-released
				return nil, nil
			}
		}},
		"Offsets are backwards": {report: "ends before it starts", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Offsets = giving(fetch.Bounds{TopicPartition: tp(0), Start: fetch.At(math.MaxInt64 - 1), End: fetch.At(5)}, fetch.Bounds{TopicPartition: tp(-3)})
		}},
		"Offsets are huge": {lag: []float64{math.MaxInt64 - 4}, spoil: func(_ *testing.T, s *fetch.Source) {
			s.Offsets, s.Peek = giving(fetch.Bounds{TopicPartition: tp(0), End: fetch.At(math.MaxInt64 - 1)}), nil
		}},
		"Peek panics": {lag: []float64{7}, report: "panic: boom", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Peek = func(context.Context, int32, []fetch.Read) ([]fetch.Peek, error) { panic("boom") }
		}},
		"Retention panics": {lag: []float64{7}, report: "panic: boom", spoil: func(_ *testing.T, s *fetch.Source) {
			s.Retention = func(context.Context, []string) (map[string]time.Duration, error) { panic("boom") }
		}},
	} {
		bubble(t, name, func(t *testing.T) {
			reported := testkit.ExpectErrors(t, `client "bad"`, c.report)
			m := newModel(&log{end: 10})
			source := m.source()
			c.spoil(t, &source)
			bad := track(t, source, otelkafka.WithClientID("bad"))
			good := track(t, m.source(), bad.Option())
			good.assignAt(4)
			bad.assignAt(3)
			pass(4 * interval)

			began := time.Now()
			points := bad.Collect()
			require.Zero(t, time.Since(began))
			assert.Equal(t, []float64{6}, points.Find(semconv.RecordsLag, semconv.ClientID("app")).Values())
			assert.Equal(t, c.lag, points.Find(semconv.RecordsLag, semconv.ClientID("bad")).Values())
			assert.Equal(t, c.lag, points.Find(semconv.RecordsLagAvg, semconv.ClientID("bad")).Values())
			assert.Equal(t, c.report != "", len(reported.Containing(`client "bad"`, c.report)) == 1)
		})
	}
}
