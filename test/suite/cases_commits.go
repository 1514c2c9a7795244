package suite

import (
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func commitCases() []Case {
	return []Case{
		{Name: "a new group's records are uncommitted from where it began", Real: true, Run: func(s *Scene) {
			tp := s.Log(100)
			s.DeleteRecords(tp, 20)
			c := s.Consume(tp, 30)
			s.Soon(Uncommitted(30), Lag(50), Of(semconv.CommitStalledTime))
			require.NoError(s.T, c.Commit(s.Context()))
			s.Soon(nothingWaits()...)
		}},
		{Name: "a commit that retention has passed leaves only what was handed over uncommitted", Real: true, Run: func(s *Scene) {
			tp := s.Log(100)
			s.Commit(s.Group, tp, 10)
			s.DeleteRecords(tp, 60)
			s.Consume(tp, 5)
			s.Soon(Uncommitted(5))
		}},
		{Name: "a marker after the last commit is not uncommitted", Real: true, Needs: SkipsAborted, Run: func(s *Scene) {
			tp := s.Log(0)
			s.Transaction(tp, 5)(kgo.TryCommit)
			c := s.Consume(tp, 5)
			require.NoError(s.T, c.CommitAt(s.Context(), tp, 5))
			s.Polling = []Consumer{c}
			s.Soon(append(nothingWaits(), Lag(0).Via(6))...)
			s.Refreshes(3)
			s.Now(nothingWaits()...)
		}},
		{Name: "a seek is no commit", Real: true, Needs: Seek, Waits: true, Run: func(s *Scene) {
			tp := s.Log(20)
			s.Commit(s.Group, tp, 5)
			c := s.Consume(tp, 10)
			s.Soon(Uncommitted(10))
			c.Seek(tp, 5)
			s.Take(c, 3)
			s.Soon(Uncommitted(3))
			s.commitStalls()
		}},
		{Name: "commits are looked up only while records are uncommitted", Waits: true, Run: commitLookUps},
		{Name: "manual commits are refused", Waits: true, Run: func(s *Scene) { refusedCommits(s, false) }},
		{Name: "automatic commits are refused", Waits: true, Run: func(s *Scene) { refusedCommits(s, true) }},
	}
}

func nothingWaits() []Want { return []Want{Uncommitted(0), Of(semconv.CommitStalledTime, 0).ViaAny()} }

func (s *Scene) commitStalls() {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, Value(t, points.Find(semconv.CommitStalledTime)), Intervals(5).Seconds())
	})
}

func commitLookUps(s *Scene) {
	tp := s.Log(10)
	s.Commit(s.Group, tp, 2)
	c := s.Open(s.Config(tp))
	s.Attending = []Consumer{c}
	s.Soon(append(nothingWaits(), Lag(8))...)
	s.Attending = nil
	s.CatchUp(c, tp)
	s.Soon(Uncommitted(8))

	requests, began := s.count(kmsg.OffsetFetch, kmsg.FindCoordinator), time.Now()
	s.Refreshes(5)
	assert.LessOrEqual(s.T, requests.Hits(), int(time.Since(began)/Refresh())+2, "one request a refresh")

	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(nothingWaits()...)
	s.Refreshes(2)
	before := requests.Hits()
	s.Refreshes(5)
	assert.Equal(s.T, before, requests.Hits())
}

func refusedCommits(s *Scene, automatic bool) {
	tp := s.Log(30)
	s.Commit(s.Group, tp, 10)
	refusal := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: -1, Err: kerr.OffsetMetadataTooLarge})
	cfg := s.Config(tp)
	cfg.AutoCommit, cfg.CommitOften = automatic, automatic
	c := s.Open(cfg)
	s.Take(c, 20)
	s.Polling = []Consumer{c}
	shown := strings.HasPrefix(capabilityTable(s)[semconv.FailedCommitTotal], "yes")
	if !automatic {
		for range 2 {
			assert.Equal(s.T, shown, c.CommitAt(s.Context(), tp, 30) != nil)
		}
	}
	s.Soon(Uncommitted(20), Lag(0).Via(20))
	s.commitStalls()
	switch {
	case !shown:
		s.Now(Of(semconv.FailedCommitTotal))
	case automatic:
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			failed := Value(t, points.Find(semconv.FailedCommitTotal))
			assert.LessOrEqual(s.T, int(failed), refusal.Hits())
			assert.Positive(t, failed)
		})
	default:
		s.Now(Of(semconv.FailedCommitTotal, 2))
	}

	refusal.Remove()
	if !automatic {
		require.NoError(s.T, c.CommitAt(s.Context(), tp, 30))
	}
	s.Soon(nothingWaits()...)
}
