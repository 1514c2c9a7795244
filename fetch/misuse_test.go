package fetch_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func claiming(claims ...fetch.Claim) func([]fetch.Claim) ([]fetch.Claim, bool) {
	return func(into []fetch.Claim) ([]fetch.Claim, bool) { return append(into, claims...), true }
}

func TestUnusualUse(t *testing.T) {
	bubble(t, "Discover runs without Offsets", func(t *testing.T) {
		var calls atomic.Int64
		c := track(t, fetch.Source{
			Discover: func(context.Context) (bool, error) { return calls.Add(1) == 1, nil },
			Claims: func(into []fetch.Claim) ([]fetch.Claim, bool) {
				return append(into, fetch.Claim{TopicPartition: tp(0), Position: fetch.At(3), End: fetch.At(10)}), calls.Load() > 0
			},
		})
		pass(interval)
		before := calls.Load()
		pass(3 * interval)
		assert.Equal(t, before+3, calls.Load())
		c.expect(semconv.RecordsLag, 7)
	})
	bubble(t, "a second End does not end another poll", func(t *testing.T) {
		c := track(t, fetch.Source{})
		first := c.BeginPoll()
		first.End(fetch.Progress{TopicPartition: tp(0), Records: 1})
		c.BeginPoll()
		first.End(fetch.Progress{TopicPartition: tp(0), Records: 1})
		pass(time.Minute)
		c.expect(semconv.LastPollSecondsAgo, 0)
		c.expect(semconv.RecordsConsumedTotal, 1)
	})
	bubble(t, "a partition that is claimed twice counts once", func(t *testing.T) {
		source := newModel(&log{end: 10}).source()
		source.Claims = claiming(slices.Repeat([]fetch.Claim{{TopicPartition: tp(0), Origin: fetch.At(4)}}, 2)...)
		c := track(t, source)
		pass(interval)
		c.expect(semconv.AssignedPartitions, 1)
		c.expect(semconv.RecordsLag, 6)
	})
	bubble(t, "forty slow Claims are awaited side by side", func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		t.Cleanup(func() { pass(time.Minute) }) // Close does not wait for Claims.
		for range 40 {
			track(t, fetch.Source{Claims: func(into []fetch.Claim) ([]fetch.Claim, bool) {
				time.Sleep(900 * time.Millisecond)
				return claiming(fetch.Claim{TopicPartition: tp(0)})(into)
			}}, reader.Option())
		}
		pass(2 * time.Second)
		began := time.Now()
		assigned := reader.Collect().Find(semconv.AssignedPartitions)
		assert.Equal(t, 900*time.Millisecond, time.Since(began))
		assert.Equal(t, slices.Repeat([]float64{1}, 40), assigned.Values())
		assert.Equal(t, fetch.ScopeName, assigned[0].Scope)
	})
}

func TestPauseAndResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := track(t, newModel(&log{end: 10}, &log{end: 10}).source())
		c.assignAt(4, 4)
		c.Paused(tp(0), tp(7))
		pass(4 * interval)
		c.expect(semconv.PartitionStalledTime, 0, 20)
		c.expect(semconv.RecordsLag, 6, 6)

		c.Resumed(tp(0))
		pass(2 * interval)
		c.expect(semconv.PartitionStalledTime, 5, 30) // The wait counts from the next refresh.

		c.Paused(tp(0))
		c.assignAt(4)
		pass(2 * interval)
		c.expect(semconv.PartitionStalledTime, 5, 40)
	})
}
