package kgodriver

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// ScaleUp has a group of the scene's client be too small, gives it the consumers that the watcher
// asks for, and holds the first catch-up time to what then happens. The real clock runs ten times as fast.
func ScaleUp(s *suite.Scene) {
	round := testkit.ByClock(500*time.Millisecond, 5*time.Second)
	limits := testkit.ByClock([]otelkafka.Option{otelkafka.WithRefreshInterval(round), otelkafka.WithStuckAfter(60 * round)}, nil)
	rounds := func(n int) time.Duration { return time.Duration(n) * round }
	await := func(what string, most time.Duration, came func(points otelkafkatest.Points) bool) {
		for deadline := time.Now().Add(most); !came(s.Reader.Collect()); time.Sleep(round / 5) {
			require.True(s.T, time.Now().Before(deadline), "%s has not come in %v", what, most)
		}
	}
	value := func(points otelkafkatest.Points, name string) float64 {
		return slices.Max(append(points.Find(name).Values(), 0))
	}

	// In each round 100 records come, and a consumer does 50.
	partitions := s.CreateTopic(s.NewName(), nil, slices.Repeat([]int{800}, 6)...)
	for _, tp := range partitions {
		s.Commit(s.Group, tp, 0)
	}
	load := s.Feed(partitions, round/100)
	addConsumer := func(id string) {
		cfg := s.Config(partitions...)
		cfg.ClientID, cfg.SmallFetches, cfg.Options = id, true, append(cfg.Options, limits...)
		load.AddConsumer(cfg, round/50, 25)
	}
	addConsumer("first")
	WatchLag(s, limits...)

	var needed float64
	await("a number of consumers", rounds(60), func(points otelkafkatest.Points) bool {
		assert.Empty(s.T, points.Find(semconv.GroupCatchUpTime))
		if needed = value(points, semconv.GroupConsumersNeeded); needed > 0 {
			assert.InEpsilon(s.T, 100/round.Seconds(), value(points, semconv.GroupInputRate), 0.1)
			assert.InEpsilon(s.T, 50/round.Seconds(), value(points, semconv.GroupCommitRate), 0.2)
		}
		return needed > 0
	})
	require.InDelta(s.T, 3, needed, 0.5, "100 over 70% of 50 is 2.9")
	addConsumer("second")
	addConsumer("third")

	var toldAt time.Time
	var said float64
	await("a catch-up time", rounds(90), func(points otelkafkatest.Points) bool {
		toldAt, said = time.Now(), value(points, semconv.GroupCatchUpTime)
		return said > 0
	})
	await("the end of the backlog", rounds(300), func(otelkafkatest.Points) bool { return load.Backlog() <= 40 })
	took := time.Since(toldAt).Seconds()
	s.T.Logf("the watcher said %.1f s, and it took %.1f s", said, took)
	assert.InEpsilon(s.T, took, said, 0.2)

	// The group keeps up, so it is told nothing more.
	keepsUp := func(points otelkafkatest.Points) bool {
		return value(points, semconv.GroupConsumersNeeded)+value(points, semconv.GroupCatchUpTime)+value(points, semconv.RecordsCatchUpTime) == 0
	}
	await("the end of the forecasts", rounds(20), keepsUp)
	for range 12 {
		time.Sleep(round)
		assert.True(s.T, keepsUp(s.Reader.Collect()))
		assert.Less(s.T, load.Backlog(), int64(200))
	}
}
