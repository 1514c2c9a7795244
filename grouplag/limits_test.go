package grouplag

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// lowerLimit reaches into the watcher, since half a million commits would take too long.
func (s *scene) lowerLimit(series int) {
	s.watcher.locked(func(c *cluster, _ time.Duration) { c.maxSeries = series })
}

// atTheEnd has a commit without lag on each of the first partitions of orders.
func atTheEnd(partitions int) TopicCommits {
	return on("orders", slices.Repeat([]int64{end}, partitions)...)
}

func TestPastTheLimitLagIsPerTopic(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		reported := s.expectErrors("over the limit of 20 series, so lag is summed per topic")
		s.addTopic("orders", slices.Repeat([]int32{1}, 22)...)
		app := s.addGroup("app").join(1)
		s.watch()
		s.lowerLimit(20)
		lagsOf := func(commits int) series {
			s.change(func() { app.commit(on("orders", slices.Repeat([]int64{90}, commits)...)) })
			s.rounds(200) // long enough for a report to be repeated
			return s.lags()
		}
		assert.Len(t, lagsOf(20), 20)
		assert.Empty(t, reported.Containing())

		assert.Equal(t, series{"app orders": 210}, lagsOf(21))
		assert.Equal(t, series{"app orders": 220}, lagsOf(22))
		assert.Equal(t, series{"app orders": 190}, lagsOf(19), "not while it is near the limit")
		below := lagsOf(18)
		assert.Len(t, below, 18)
		assert.Equal(t, 10.0, below["app orders/17"])
		assert.Len(t, reported.Containing(), 1)
		assert.Len(t, reported.Containing("21 commits"), 1)
	})
}

func TestACommitThatJustFitsHasItsSeriesBeforeASlowRoundHasEnded(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, _ := s.addTwoBrokers()
		s.watch()
		s.lowerLimit(3)
		s.upset("List 2", takes(3*time.Second))
		s.change(func() { app.commit(on("orders", 60), on("users", 90)) })
		s.until(7 * time.Second)
		assert.Equal(t, series{"app orders/0": 40, "app users/0": 10, "audit users/0": 20}, s.lags())
	})
}

func TestTheLimitHoldsBeforeASlowRoundHasEnded(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("over the limit")
		app, _ := s.addTwoBrokers()
		s.watch()
		s.lowerLimit(2)
		s.upset("List 2", takes(3*time.Second))
		s.change(func() { app.commit(on("orders", 60), on("users", 90)) })
		s.until(7 * time.Second)
		assert.Equal(t, series{"app orders": 40, "app users": 10, "audit users": 20}, s.lags())
	})
}

func TestPassingTheLimitForAMomentLosesNoSeries(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, _ := s.addTwoBrokers()
		s.watch()
		s.lowerLimit(2)
		// The new commit is counted before the old one is dropped.
		s.change(func() { app.commit(on("users", 90)) })
		s.rounds(1)
		assert.Equal(t, series{"app users/0": 10, "audit users/0": 20}, s.lags())
	})
}

func TestReachingTheSDKsLimitIsReportedOnce(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		reported := testkit.ExpectErrors(t, "a metric has", "WithCardinalityLimit(0)")
		s.addTopic("orders", slices.Repeat([]int32{1}, 2000)...)
		app := s.addGroup("app", atTheEnd(1999)).join(1)
		reader := sdkmetric.NewManualReader()
		s.watch(otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))
		collect := func() []string {
			require.NoError(t, reader.Collect(t.Context(), new(metricdata.ResourceMetrics)))
			synctest.Wait()
			return reported.Containing()
		}
		assert.Empty(t, collect())

		s.change(func() { app.commit(atTheEnd(2000)) })
		s.rounds(1)
		assert.Len(t, collect(), 1)
		assert.Len(t, collect(), 1)
		assert.Len(t, reported.Containing("has 2000 series"), 1)
	})
}

func TestAProviderWithoutALimitGetsEverySeriesAndNoWarning(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		reported := testkit.ExpectErrors(t, "a metric has")
		s.addTopic("orders", slices.Repeat([]int32{1}, 2000)...)
		s.addGroup("app", atTheEnd(2000))
		s.watch()
		assert.Equal(t, make([]float64, 2000), s.reader.Collect().Find(semconv.GroupLag).Values())
		synctest.Wait()
		assert.Empty(t, reported.Containing())
	})
}
