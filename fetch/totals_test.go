package fetch_test

import (
	"context"
	"fmt"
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

const afterlife = 10 * time.Minute // 20 windows

// readOnce has a tracker own a topic for as long as it takes to read some records.
func readOnce(c tracked, topic string, records int) {
	partition := fetch.TopicPartition{Topic: topic}
	c.Assigned(fetch.Claim{TopicPartition: partition})
	c.Polled(fetch.Progress{TopicPartition: partition, Records: records})
	c.Revoked(partition)
}

// consumed collects, and returns the points of records-consumed-total.
func consumed(t *testing.T, reader sdkmetric.Reader) []metricdata.DataPoint[int64] {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(context.Background(), &collected))
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if sum, ok := m.Data.(metricdata.Sum[int64]); ok && m.Name == semconv.RecordsConsumedTotal {
				return sum.DataPoints
			}
		}
	}
	return nil
}

func TestTotals(t *testing.T) {
	bubble(t, "outlive their tracker by 20 windows", func(t *testing.T) {
		c := track(t, fetch.Source{})
		readOnce(c, "t", 75)
		require.NoError(t, c.Close())
		pass(afterlife - time.Second)
		c.expect(semconv.RecordsConsumedTotal, 75)
		c.expect(semconv.AssignedPartitions)
		pass(time.Second)
		assert.Empty(t, c.Collect())
	})

	for name, gap := range map[string]time.Duration{"at once": 0, "later than a total lasts": afterlife + time.Minute} {
		bubble(t, "give no negative delta when a consumer is replaced "+name, func(t *testing.T) {
			reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector))
			provider := otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
			for _, records := range []int{1000, 10} {
				c := track(t, fetch.Source{}, provider)
				readOnce(c, "t", records)
				points := consumed(t, reader)
				require.Len(t, points, 1)
				assert.EqualValues(t, records, points[0].Value)
				require.NoError(t, c.Close())
				pass(gap)
			}
		})
	}

	bubble(t, "of 20,000 short-lived topics end, and leave no memory", func(t *testing.T) {
		c := track(t, fetch.Source{})
		var early int64
		for i := range 20_000 {
			readOnce(c, fmt.Sprint("topic-", i), 1)
			time.Sleep(time.Minute)
			if i == 2000 {
				early = heapInUse()
			}
		}
		assert.Less(t, heapInUse(), early+100<<10, "with no collection")
		assert.Len(t, c.Collect().Find(semconv.RecordsConsumedTotal), 9)
	})

	bubble(t, "of a live topic are not folded with those that have gone", func(t *testing.T) {
		warned := testkit.ExpectErrors(t, "WithCardinalityLimit(0)")
		reader := sdkmetric.NewManualReader()
		c := track(t, fetch.Source{}, otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(2000))))
		for i := range 2500 {
			readOnce(c, fmt.Sprint("topic-", i), 1)
		}
		c.assignAt(0)
		c.Polled(fetch.Progress{TopicPartition: tp(0), Records: 7})
		var live []int64
		for _, point := range consumed(t, reader) {
			if topic, _ := point.Attributes.Value(semconv.TopicKey); topic.AsString() == "t" {
				live = append(live, point.Value)
			}
		}
		assert.Equal(t, []int64{7}, live)
		pass(0)
		assert.Len(t, warned.Containing(), 1)
	})
}

func TestSettle(t *testing.T) {
	jump := func(t *testing.T, answerAfter time.Duration) (tracked, time.Duration) {
		m := newModel(&log{end: 885})
		c := track(t, m.source())
		c.assignAt(10)
		m.change(func() { m.logs[0].start, m.delay[0] = 810, answerAfter })
		c.Polled(fetch.Progress{TopicPartition: tp(0), First: fetch.At(810), Position: fetch.At(885), Records: 75})
		began := time.Now()
		c.Settle()
		require.NoError(t, c.Close())
		return c, time.Since(began)
	}
	bubble(t, "counts a jump since the last look-up", func(t *testing.T) {
		c, waited := jump(t, 12*time.Millisecond)
		c.expect(semconv.RecordsExpiredTotal, 800)
		assert.Equal(t, 15*time.Millisecond, waited)
	})
	bubble(t, "gives a broker one second", func(t *testing.T) {
		_, waited := jump(t, time.Hour)
		assert.Equal(t, time.Second, waited)
	})
	bubble(t, "asks nothing without a jump", func(t *testing.T) {
		m := newModel(&log{end: 100})
		c, began := track(t, m.source()), time.Now()
		c.assignAt(10)
		c.Polled(fetch.Progress{TopicPartition: tp(0), First: fetch.At(10), Position: fetch.At(20), Records: 10})
		c.Settle()
		assert.Equal(t, map[int32]int{0: 1}, m.asked())
		assert.Zero(t, time.Since(began))
	})
}
