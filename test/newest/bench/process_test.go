//go:build unix

package bench

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// bareHistogram has the buckets of the catalogue's histogram of that name.
func bareHistogram(b *testing.B, collector *testkit.Collector, name string) metric.Float64Histogram {
	var buckets []float64
	for _, m := range semconv.Catalogue() {
		if m.Name == name {
			buckets = m.Buckets
		}
	}
	return testkit.Must(collector.Provider.Meter("bare").Float64Histogram(name, metric.WithExplicitBucketBoundaries(buckets...)))(b)
}

// BenchmarkProcess is per record, beside the two histogram records that it has to make.
func BenchmarkProcess(b *testing.B) {
	const calls = 200_000
	for _, workers := range []int{1, 8} {
		b.Run("goroutines="+strconv.Itoa(workers), func(b *testing.B) {
			ctx, collector := b.Context(), testkit.NewCollector()
			tracker := testkit.Must(process.NewTracker(collector.Option(), otelkafka.WithClientID("billing")))(b)
			defer tracker.Close()
			latency, e2e := bareHistogram(b, collector, semconv.ProcessLatency), bareHistogram(b, collector, semconv.RecordE2ELatency)
			threadTags := []metric.RecordOption{metric.WithAttributes(semconv.ClientID("billing"), semconv.ThreadID("billing"))}
			topicTags := []metric.RecordOption{metric.WithAttributes(semconv.ClientID("billing"), semconv.ThreadID("billing"), semconv.Topic(topic))}
			written := time.Now()
			inPool := func(name string, work func(i int)) contender {
				return repeating(name, 1, calls, func() {
					var pool sync.WaitGroup
					for range workers {
						pool.Go(func() {
							for i := range calls / workers {
								work(i)
							}
						})
					}
					pool.Wait()
				})
			}
			compare(b,
				inPool("histograms", func(int) {
					latency.Record(ctx, 0.01, threadTags...)
					e2e.Record(ctx, 2000, topicTags...)
				}),
				inPool("clocked", func(int) { // Nothing can time a call with less.
					began := time.Since(written)
					latency.Record(ctx, float64(time.Since(written)-began)/1e6, threadTags...)
					e2e.Record(ctx, 2000, topicTags...)
				}),
				inPool("ours", func(i int) {
					_, work := tracker.Begin(ctx, process.Record{Topic: topic, Partition: int32(i % topicWidth), Timestamp: written, Offset: int64(i), HasOffset: true})
					work.End(nil)
				}),
				inPool("do", func(i int) {
					record := process.Record{Topic: topic, Partition: int32(i % topicWidth), Timestamp: written, Offset: int64(i), HasOffset: true}
					_ = tracker.Do(ctx, record, func(context.Context) error { return nil })
				}))
		})
	}
}
