package fetch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTheSumOfLag(t *testing.T) {
	for _, perPartition := range []bool{true, false} {
		bubble(t, fmt.Sprint("with the partition tag ", perPartition), func(t *testing.T) {
			c := track(t, newModel(&log{end: 100}, &log{end: 30}, &log{end: 5}).source(), otelkafka.WithPartitionTag(perPartition))
			c.expect(semconv.RecordsLagSum)
			c.assignAt(40, 20, 9) // The last is past the end, so it has no lag.
			assert.Equal(t, "records-lag-sum{client-id=app,topic=t} 70", c.Collect().Find(semconv.RecordsLagSum).String())
			c.Revoked(tp(0))
			c.expect(semconv.RecordsLagSum, 10)
			c.Revoked(tp(1))
			c.expect(semconv.RecordsLagSum)
		})
	}
}

func TestWhatCoversSeveralPartitionsIsAbsentWhileOneOfThemIsStale(t *testing.T) {
	bubble(t, "behind a broker that hangs", func(t *testing.T) {
		testkit.ExpectErrors(t, "deadline")
		m := newModel(&log{end: 100}, &log{end: 30, leader: 1})
		c := track(t, m.source())
		c.assignAt(40, 20)
		m.change(func() { m.delay[1], m.logs[1].end = time.Hour, 1000 })
		pass(4 * interval)
		c.expect(semconv.RecordsLag, 60)
		c.expect(semconv.RecordsLagSum)
		c.expectOfClient(semconv.RecordsLagMax)
		c.expectOfClient(semconv.RecordsLeadMin)

		m.change(func() { m.delay[1] = 0 })
		pass(8 * interval)
		c.expect(semconv.RecordsLagSum, 1040)
		c.expectOfClient(semconv.RecordsLagMax, 980)
	})
}

func TestALimitOnSeriesKeepsTheWorstPartitionsAndWholeSums(t *testing.T) {
	const consumers, partitions, end = 60, 50, 10_000
	for _, limit := range []int{2000, 100} {
		bubble(t, fmt.Sprint("of ", limit), func(t *testing.T) {
			testkit.ExpectErrors(t, "WithCardinalityLimit(0)")
			collector := testkit.NewCollector(sdkmetric.WithCardinalityLimit(limit))
			random := rand.New(rand.NewPCG(1, 2))
			var lags, leads, sums []float64
			for consumer := range consumers {
				c := track(t, fetch.Source{}, collector.Option(), otelkafka.WithGroupID(fmt.Sprintf("group-%02d", consumer)))
				sums = append(sums, 0)
				for partition := range int32(partitions) {
					lag, lead := random.Int64N(40), random.Int64N(40) // Many are equal, and the worst of one is not that of the other.
					c.Polled(progress(partition, end-lag-lead, end-lag, end))
					lags, leads = append(lags, float64(lag)), append(leads, float64(lead))
					sums[consumer] += float64(lag)
				}
			}
			slices.Sort(lags)
			slices.Sort(leads)

			first := collector.Points(t).Without("otel.metric.overflow")
			sorted := func(points otelkafkatest.Points) []float64 { return slices.Sorted(slices.Values(points.Values())) }
			assert.Equal(t, lags[len(lags)-(limit-1):], sorted(first.Find(semconv.RecordsLag)))
			assert.Equal(t, leads[:limit-1], sorted(first.Find(semconv.RecordsLead)))
			assert.Equal(t, sums, first.Find(semconv.RecordsLagSum).Values())
			assert.Len(t, first.Find(semconv.StatusLevel), consumers)
			assert.Equal(t, first.String(), collector.Points(t).Without("otel.metric.overflow").String())
			pass(0)
		})
	}
}
