package fetch_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTheClustersSilenceOutlastsThePartitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		testkit.ExpectErrors(t, "an outage")
		m, reader := newModel(&log{end: 10}), otelkafkatest.NewReader()
		var down atomic.Bool
		var asked atomic.Int64
		source := fetch.Source{
			Topics: func(ctx context.Context, names []string) ([]fetch.Topic, error) {
				assert.Equal(t, []string{"t"}, names)
				if asked.Add(1); down.Load() {
					return nil, errors.New("an outage")
				}
				return m.topics(ctx, names)
			},
			Offsets: func(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
				if down.Load() {
					return nil, errors.New("an outage")
				}
				return m.offsets(ctx, broker, partitions)
			},
		}
		tracker := testkit.Must(fetch.NewTracker(source, reader.Option()))(t)
		defer tracker.Close()
		after := func(d time.Duration, want ...float64) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			assert.Equal(t, want, reader.Collect().Find(semconv.ClusterSilentTime).Values())
		}
		after(interval)
		tracker.Assigned(fetch.Claim{TopicPartition: tp(0), Origin: fetch.At(0)})
		after(interval, 0)

		down.Store(true)
		after(9*interval, 40)
		tracker.Revoked(tp(0))
		after(10*time.Minute, 640)

		down.Store(false)
		after(interval)
		before := asked.Load()
		after(time.Minute)
		assert.Equal(t, before, asked.Load(), "a consumer without partitions asks for one answer only")
	})
}
