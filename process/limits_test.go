package process_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestALimitOnSeriesKeepsTheWorstGaugesAndTheSameTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		collector := testkit.NewCollector(sdkmetric.WithCardinalityLimit(4))
		tracker := testkit.Must(process.NewTracker(collector.Option()))(t)
		defer tracker.Close()
		for i := range 20 {
			r := process.Record{Topic: fmt.Sprintf("t%02d", i), Timestamp: time.Now().Add(-time.Duration(i) * time.Second)}
			require.NoError(t, tracker.Do(t.Context(), r, func(context.Context) error { return nil }))
			tracker.Begin(t.Context(), process.Record{Topic: "t00", Partition: int32(100 - i)})
			time.Sleep(time.Millisecond)
		}
		for range 3 {
			points := collector.Points(t).Without("otel.metric.overflow")
			assert.Equal(t, []float64{17_000, 18_000, 19_000}, points.Find(semconv.RecordE2ELatencyMax).Values())
			assert.Equal(t, []float64{20, 18, 19}, points.Find(semconv.ProcessActiveTime).Values())
			var topics []string
			for _, p := range points.Find(semconv.ProcessTotal) {
				topics = append(topics, p.Tag(semconv.TopicKey))
			}
			assert.Equal(t, []string{"t00", "t01", "t02"}, topics)
		}
	})
}
