//go:build unix

package bench

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kotel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const topic = "orders.eu-central"

// newTracker returns a tracker whose partitions each have the usual nine series, and a poll of them all.
func newTracker(b *testing.B, collector *testkit.Collector, partitions int) (*fetch.Tracker, []fetch.Progress) {
	const end = 1 << 40
	tracker := testkit.Must(fetch.NewTracker(fetch.Source{
		Offsets: func(_ context.Context, _ int32, asked []fetch.TopicPartition) (bounds []fetch.Bounds, _ error) {
			for _, tp := range asked {
				bounds = append(bounds, fetch.Bounds{TopicPartition: tp, Start: fetch.At(0), End: fetch.At(end)})
			}
			return bounds, nil
		},
		Retention: func(context.Context, []string) (map[string]time.Duration, error) {
			return map[string]time.Duration{topic: time.Hour}, nil
		},
	}, collector.Option(), otelkafka.WithClientID("billing"), otelkafka.WithRefreshInterval(time.Hour), otelkafka.WithWindow(time.Hour)))(b)
	b.Cleanup(func() { assert.NoError(b, tracker.Close()) })

	poll := make([]fetch.Progress, partitions)
	for i := range poll {
		poll[i] = fetch.Progress{
			TopicPartition: fetch.TopicPartition{Topic: topic, Partition: int32(i)},
			Position:       fetch.At(0), Start: fetch.At(0), End: fetch.At(end), Timestamp: time.Now(), Records: 1, Bytes: 100,
		}
	}
	tracker.Polled(poll...)
	for series(b, collector, semconv.RecordsLeadTime) < partitions {
		time.Sleep(time.Millisecond)
	}
	return tracker, poll
}

func series(b *testing.B, collector *testkit.Collector, name string) int {
	collector.Collect(b)
	return collected(collector, name)
}

// collected counts the series of a gauge in the last collection.
func collected(collector *testkit.Collector, name string) int {
	for _, scope := range collector.Result.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name != name {
				continue
			}
			switch gauge := m.Data.(type) {
			case metricdata.Gauge[float64]:
				return len(gauge.DataPoints)
			case metricdata.Gauge[int64]:
				return len(gauge.DataPoints)
			}
		}
	}
	return 0
}

// BenchmarkRecord is per partition. Filling in the poll's result is part of ours.
func BenchmarkRecord(b *testing.B) {
	for _, partitions := range []int{64, 1} {
		b.Run("partitions="+strconv.Itoa(partitions), func(b *testing.B) {
			meter := kotel.NewMeter(kotel.MeterProvider(testkit.NewCollector().Provider))
			tracker, poll := newTracker(b, testkit.NewCollector(), partitions)
			var offset int64
			compare(b,
				repeating("kotel", 50_000, 1, func() {
					meter.OnFetchBatchRead(kgo.BrokerMetadata{NodeID: 1}, topic, 0, kgo.FetchBatchMetrics{NumRecords: 1, UncompressedBytes: 100})
				}),
				repeating("ours", 500_000/partitions, partitions, func() {
					offset++
					for i := range poll {
						poll[i].First, poll[i].Position = poll[i].Position, fetch.At(offset)
					}
					tracker.Polled(poll...)
				}))
		})
	}
}

func BenchmarkControllerEvent(b *testing.B) {
	ctx, enqueued := b.Context(), time.Now()
	collector := testkit.NewCollector()
	loop := testkit.Must(raftctl.NewLoop(collector.Option(), otelkafka.WithClientID("controller")))(b)
	defer loop.Close()

	queued, processed := bareHistogram(b, collector, semconv.EventQueueTimeMs), bareHistogram(b, collector, semconv.EventQueueProcessingTimeMs)
	tags := []metric.RecordOption{metric.WithAttributes(semconv.ClientID("controller"), semconv.ThreadID("controller"))}
	compare(b,
		repeating("histograms", 100_000, 1, func() {
			queued.Record(ctx, 1, tags...)
			processed.Record(ctx, 0.0001, tags...)
		}),
		repeating("ours", 100_000, 1, func() { loop.Begin(ctx, enqueued).End() }))
}

// constants returns a collector of as many series as the partitions have in ours.
// Its instruments are named and described like ours, since the SDK hashes that
// text for each observation.
func constants(b *testing.B, ours *testkit.Collector, partitions int, more ...attribute.KeyValue) *testkit.Collector {
	ours.Collect(b)
	collector := testkit.NewCollector()
	meter := collector.Provider.Meter(instrument.ScopePrefix+"fetch", metric.WithInstrumentationVersion(otelkafka.Version()))
	var ints []metric.Int64Observable
	var floats []metric.Float64Observable
	var all []metric.Observable
	for _, m := range semconv.Catalogue() {
		switch unit, description := metric.WithUnit(m.Unit), metric.WithDescription(m.Description); {
		case collected(ours, m.Name) < partitions:
		case m.Unit == "s" || strings.HasSuffix(m.Name, "-avg"):
			floats = append(floats, testkit.Must(meter.Float64ObservableGauge(m.Name, unit, description))(b))
			all = append(all, floats[len(floats)-1])
		default:
			ints = append(ints, testkit.Must(meter.Int64ObservableGauge(m.Name, unit, description))(b))
			all = append(all, ints[len(ints)-1])
		}
	}
	tags := make([][]metric.ObserveOption, partitions)
	for i := range tags {
		set := attribute.NewSet(append(more, semconv.ClientID("billing"), semconv.Topic(topic), semconv.Partition(int32(i)))...)
		tags[i] = []metric.ObserveOption{metric.WithAttributeSet(set)}
	}
	testkit.Must(meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for _, t := range tags {
			for _, gauge := range ints {
				o.ObserveInt64(gauge, 1, t...)
			}
			for _, gauge := range floats {
				o.ObserveFloat64(gauge, 1, t...)
			}
		}
		return nil
	}, all...))(b)
	return collector
}

// BenchmarkCollect is per collection.
func BenchmarkCollect(b *testing.B) {
	for _, partitions := range []int{1000, 10_000, 100_000} {
		b.Run("partitions="+strconv.Itoa(partitions), func(b *testing.B) {
			ours, calls := testkit.NewCollector(), max(10_000/partitions, 1)
			newTracker(b, ours, partitions)
			floor := constants(b, ours, partitions)
			floor.Collect(b)
			compare(b, repeating("sdk", calls, 1, func() { floor.Collect(b) }), repeating("ours", calls, 1, func() { ours.Collect(b) }))
		})
	}
}

// BenchmarkPollDuringCollection reports the longest that a poll waits in a
// collection of 10,000 partitions, as a median over collections.
func BenchmarkPollDuringCollection(b *testing.B) {
	collector := testkit.NewCollector()
	tracker, poll := newTracker(b, collector, 10_000)
	var longest []float64
	for b.Loop() {
		var collected atomic.Bool
		var polling sync.WaitGroup
		var wait time.Duration
		polling.Go(func() {
			for !collected.Load() {
				began := time.Now()
				tracker.Polled(poll[:1]...)
				wait = max(wait, time.Since(began))
			}
		})
		collector.Collect(b)
		collected.Store(true)
		polling.Wait()
		longest = append(longest, float64(wait.Microseconds()))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(longest), "longest-wait-µs")
}

// BenchmarkPoll is what a client that polls for each record pays for one, if that is timed and if it need not be.
func BenchmarkPoll(b *testing.B) {
	const calls = 1_000_000
	tracker, poll := newTracker(b, testkit.NewCollector(), 1)
	poll[0].Start = fetch.Offset{} // Those clients do not show it.
	var next int64
	polling := func(name string, begin func() fetch.Poll) contender {
		return repeating(name, calls, 1, func() {
			p := begin()
			poll[0].First, poll[0].Position = fetch.At(next), fetch.At(next+1)
			next++
			p.End(poll...)
		})
	}
	compare(b, polling("timed", tracker.BeginPoll), polling("buffered", tracker.BeginBufferedPoll))
}
