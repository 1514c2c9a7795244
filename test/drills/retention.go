package drills

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// retentionDrills are the incidents in which records are about to be lost, or have been.
func retentionDrills() []Drill {
	return []Drill{
		{Name: "retention by size closes in on a slow consumer", Page: dataLossNear, Live: true, Play: func(s *Stage) {
			input := s.Topic(1, map[string]string{"retention.ms": "604800000", "retention.bytes": "700000", "segment.bytes": "20000"})
			s.FeedWith(s.Cluster, func(r *kgo.Record) {
				r.Value = make([]byte, 10_000)
				_, _ = rand.Read(r.Value) // It never fails.
			}, input...)
			s.slowlyUntilLoss(input[0])
		}},
		{Name: "retention by age closes in on records stamped in the past", Page: dataLossNear, Play: func(s *Stage) {
			input := s.Topic(1, retention(time.Hour))
			s.FeedWith(s.Cluster, func(r *kgo.Record) { r.Timestamp = time.Now().Add(-Scaled(54 * time.Minute)) }, input...)
			s.slowlyUntilLoss(input[0])
		}},
		{Name: "retention has passed the group while it was stopped", Page: dataLost, Live: true, Play: func(s *Stage) {
			tp := s.Log(1000)
			s.Commit(s.Group, tp, 100)
			s.DeleteRecords(tp, 900)
			s.WatchFromOutside()
			s.Start([]fetch.TopicPartition{tp}, App{})
			s.Wait(PageWithin)
		}},
	}
}

func retention(d time.Duration) map[string]string {
	return map[string]string{"retention.ms": strconv.FormatInt(Scaled(d).Milliseconds(), 10)}
}

// slowlyUntilLoss reads at half the speed of the inflow. The drill ends as retention deletes a record that is not done.
func (s *Stage) slowlyUntilLoss(tp fetch.TopicPartition) {
	s.Start([]fetch.TopicPartition{tp}, App{Cost: 2 * feedInterval, PollSize: 1})
	for s.Wait(warmUp); ; s.Wait(feedInterval) {
		require.Less(s.T, s.now(), s.outcome.Broke+30*time.Minute, "nothing is lost")
		s.Fake.ApplyRetention()
		start, _ := testkit.Must(s.Admin.ListStartOffsets(s.Context(), tp.Topic))(s.T).Lookup(tp.Topic, tp.Partition)
		if start.Offset > s.Committed(s.Group, tp) {
			return
		}
	}
}

// restartAfterTheLastMarkerWasDeleted leaves each commit one offset below the log's start.
func restartAfterTheLastMarkerWasDeleted(s *Stage) {
	input := s.CreateTopic(s.NewName(), nil, 0, 0, 0)
	for _, tp := range input {
		s.Transaction(tp, 5)(kgo.TryCommit)
		s.Commit(s.Group, tp, 5)
		s.DeleteRecords(tp, 6)
	}
	s.WatchFromOutside()
	s.Start(input, App{Configure: func(cfg *suite.Config) { cfg.ReadCommitted = true }})
	s.Wait(aftermath)
}
