package status_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestALimitOnSeriesCutsNoThreadsSum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page := status.New()
		s := &service{t: t, status: page, provider: sdkmetric.NewMeterProvider(sdkmetric.WithCardinalityLimit(4), sdkmetric.WithReader(page.Reader()))}
		consumer := closing(t, testkit.Must(fetch.NewTracker(fetch.Source{}, s.options(otelkafka.WithGroupID("billing"))...))(t))
		for partition := range int32(10) {
			consumer.Assigned(fetch.Claim{TopicPartition: orders(partition), Origin: fetch.At(0)})
			consumer.Committed(orders(partition), fetch.At(0))
			consumer.Polled(fetch.Progress{TopicPartition: orders(partition), First: fetch.At(0), Position: fetch.At(5), End: fetch.At(6 + int64(partition)), Records: 5})
		}
		threads := s.read().Threads
		require.Len(t, threads, 1)
		assert.Equal(t, overview.Of(55), threads[0].Lag)
		assert.Equal(t, overview.Of(50), threads[0].Consumed)
		assert.Equal(t, overview.Value{}, threads[0].Uncommitted, "it would be that of three partitions")
	})
}
