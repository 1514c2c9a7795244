package suite

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// absenceCases are about values that must not go by what is out of date.
func absenceCases() []Case {
	return []Case{
		{Name: "the topic is made again with fewer partitions", Needs: NewTopicID, Run: fewerPartitions},
		{Name: "a paused partition's next record is far newer than the last", Needs: Pause, Run: pausedAfterAQuietSpell},
		{Name: "a stuck consumer's token runs out", Waits: true, Run: tokenRunsOut},
	}
}

func fewerPartitions(s *Scene) {
	s.Faulty()
	partitions := s.CreateTopic(s.NewName(), nil, 0, 0, 3, 3, 3)
	c := s.Open(s.Config(partitions...))
	s.Take(c, 9)
	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(Lag(0, 0, 0, 0, 0))

	require.NoError(s.T, s.Fake.DeleteTopic(partitions[0].Topic))
	require.NoError(s.T, s.Fake.CreateTopic(partitions[0].Topic, 2, nil))
	ended := func(t assert.TestingT, points otelkafkatest.Points) {
		for _, p := range points {
			assert.NotContains(t, []string{"2", "3", "4"}, p.Tag(semconv.PartitionKey), p)
		}
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) { ended(t, points) })
	s.Refreshes(4)
	ended(s.T, s.Reader.Collect())
}

func pausedAfterAQuietSpell(s *Scene) {
	tp, _ := s.aged(nil, 4, 6*24*time.Hour)
	written := time.Now().Add(-time.Minute)
	s.ProduceAt(tp, 6, written)
	c := s.Open(s.WithLateLookUps(s.Config(tp)))
	s.Take(c, 4)
	c.Pause(tp)
	s.soonLagTime(written)
}

func tokenRunsOut(s *Scene) {
	s.Faulty()
	tp := s.Log(10)
	var expired atomic.Bool
	cfg := s.Config(tp)
	cfg.Token, cfg.Session = func() string { return "first" }, LongSession
	s.RequireToken(func() string { return map[bool]string{false: "first", true: "second"}[expired.Load()] })
	c := s.Open(cfg)
	c.Attend()
	s.Take(c, 4)
	s.Soon(Lag(6))

	expired.Store(true)
	s.Gates[0].Drop()
	s.Gates[0].Restore()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Lag(), Lead(), Of(semconv.RecordsLagMax))
		// A client that gives its partition up has no series at all.
		if slices.Equal(points.Find(semconv.AssignedPartitions).Values(), []float64{1}) {
			assert.Positive(t, Value(t, points.Find(semconv.PartitionStalledTime)))
		}
	})
}
