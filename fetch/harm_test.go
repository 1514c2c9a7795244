package fetch_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const batchRecords, batchBytes = 1000, 8 << 20

// largeBatches is a cluster whose partitions each hold one batch, of which a response has room for one.
func largeBatches(partitions int, stamp time.Time) (*model, fetch.Source) {
	logs := make([]*log, partitions)
	for i := range logs {
		logs[i] = &log{end: batchRecords}
	}
	m := newModel(logs...)
	source := m.source()
	source.Peek = func(_ context.Context, _ int32, reads []fetch.Read) ([]fetch.Peek, error) {
		m.change(func() { m.peeks = append(m.peeks, reads[:1]) })
		peek := fetch.Peek{TopicPartition: reads[0].TopicPartition, Bytes: batchBytes, Offsets: batchRecords}
		for offset := reads[0].Offset; offset < batchRecords; offset++ {
			peek.Add(offset, stamp, false)
		}
		return []fetch.Peek{peek}, nil
	}
	return m, source
}

func TestPeeksDoNoHarm(t *testing.T) {
	bubble(t, "a slow handler on 24 partitions of 8 MB batches", func(t *testing.T) {
		const partitions = 24
		stamp := time.Now().Add(-time.Hour)
		m, source := largeBatches(partitions, stamp)
		c := track(t, source)
		c.assignAt(make([]int64, partitions)...)
		for refresh := range int64(400) {
			if record := refresh / 2; refresh%2 == 0 {
				for p := range int32(partitions) {
					c.Polled(fetch.Progress{TopicPartition: tp(p), First: fetch.At(record), Position: fetch.At(record + 1), Timestamp: stamp, Records: 1})
				}
			}
			pass(interval)
			c.expect(semconv.RecordsLagTime, slices.Repeat([]float64{time.Since(stamp).Seconds()}, partitions)...)
			assert.LessOrEqual(t, len(m.peeked())*batchBytes, int(refresh+1)<<20+batchBytes)
		}
		assert.Len(t, m.peeked(), partitions, "each batch once")
	})

	bubble(t, "none while the application is throttled", func(t *testing.T) {
		m := newModel(&log{end: 100})
		c := track(t, m.source())
		c.Throttled(time.Second)
		c.assignAt(0)
		for range 20 {
			pass(11 * time.Second)
			c.Throttled(time.Second)
		}
		c.expect(semconv.RecordsLag, 100)
		c.expect(semconv.PartitionStalledTime, 220)
		pass(time.Minute)
		assert.Empty(t, m.peeked())
		pass(interval)
		assert.Len(t, m.peeked(), 1)
	})

	bubble(t, "none while the application waits for a backlog, though no throttle shows", func(t *testing.T) {
		m, source := largeBatches(2, time.Now())
		c := track(t, source)
		c.assignAt(0, 0)
		for i := range int64(10) {
			c.Polled(fetch.Progress{TopicPartition: tp(0), First: fetch.At(i), Position: fetch.At(i + 1), Records: 1, Bytes: 8 << 10})
			poll := c.BeginPoll()
			pass(11 * time.Second)
			poll.End()
		}
		assert.Empty(t, m.peeked())
		pass(2 * interval) // It is stuck.
		assert.Len(t, m.peeked(), 1)
	})

	bubble(t, "few for a client that waits in vain from the start", func(t *testing.T) {
		m, source := largeBatches(16, time.Now())
		c := track(t, source)
		defer c.BeginPoll().End()
		c.assignAt(make([]int64, 16)...)
		pass(time.Minute)
		assert.Len(t, m.peeked(), 1)
	})
}

func TestLookUpsThatNoOneWantsAreNotMade(t *testing.T) {
	for name, provider := range map[string]otelkafka.Option{
		"a provider that does nothing": otelkafka.WithMeterProvider(noop.NewMeterProvider()),
		"a provider with no reader":    otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider()),
	} {
		bubble(t, name, func(t *testing.T) {
			m := newModel(&log{end: 100})
			track(t, m.source(), provider).assignAt(0)
			pass(time.Hour)
			assert.Empty(t, m.asked())
		})
	}

	bubble(t, "an interval without its unit", func(t *testing.T) {
		reported := testkit.ExpectErrors(t, "WithRefreshInterval", "10ms")
		m := newModel(&log{end: 100})
		track(t, m.source(), otelkafka.WithRefreshInterval(5)).assignAt(100)
		pass(2 * time.Minute)
		assert.Equal(t, map[int32]int{0: 1 + 2*60*100}, m.asked())
		assert.Len(t, reported.Containing(), 1)
	})
}
