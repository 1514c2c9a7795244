package suite

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// positionCases are those in which the client moves, or fails to, without a record to show for it.
func positionCases() []Case {
	return []Case{
		{Name: "a reset to the end of a quiet log", Real: true, Needs: ResetToEnd, Run: resetToEnd},
		{Name: "a reset to the start of an emptied log", Real: true, Run: resetInEmptyLog},
		{Name: "a large aborted transaction", Real: true, Alone: true, Needs: SkipsAborted, Waits: true, Run: largeAbort},
		{Name: "a start at the end during an open transaction", Real: true, Run: startBehindTransaction},
		{Name: "look-ups fail while the consumer reads on", Waits: true, Run: func(s *Scene) { lookUpsFail(s, true) }},
		{Name: "no look-up ever succeeds", Waits: true, Run: func(s *Scene) { lookUpsFail(s, false) }},
		{Name: "a record is retried again and again", Real: true, Needs: Seek, Waits: true, Run: retryLoop},
		{Name: "a moving commit is progress", Waits: true, Run: commitMoves},
	}
}

func resetToEnd(s *Scene) {
	tp := s.Log(1000)
	s.Commit(s.Group, tp, 10)
	s.DeleteRecords(tp, 20)
	cfg := s.Config(tp)
	cfg.AtEnd = true
	c := s.Open(cfg)
	s.Polling = []Consumer{c}
	s.Soon(Lag(0).Via(990), Lead(980).Via(-10), Stalled(0), Expired(10), Skipped(980))

	// The client may make its reset after we have counted it, and then skips what was written meanwhile.
	s.Polling = nil
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		s.Produce(tp, 1)
		assert.NotEmpty(t, s.PollBriefly(c))
	})
	s.Refreshed()
	s.Now(Expired(10), Skipped(980))
}

func resetInEmptyLog(s *Scene) {
	tp := s.Log(1000)
	s.Commit(s.Group, tp, 10)
	s.DeleteRecords(tp, 1000)
	s.Polling = []Consumer{s.Open(s.Config(tp))}
	s.Soon(Lag(0).Via(990), Lead(0).Via(-990), Stalled(0), Expired(990), Skipped(0))
}

// Incompressible returns n records for tp, each with that many random bytes.
func Incompressible(tp fetch.TopicPartition, n, bytes int) []*kgo.Record {
	records := Records(tp, n)
	for _, r := range records {
		r.Key, r.Value = nil, make([]byte, bytes)
		_, _ = rand.Read(r.Value) // It never fails.
	}
	return records
}

// keepPolling has c ask for records without a break, and get none.
func (s *Scene) keepPolling(c Consumer) (stop func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ctx.Err() == nil {
			assert.Empty(s.T, c.Poll(ctx, 1))
		}
	})
	return func() {
		cancel()
		polling.Wait()
	}
}

func largeAbort(s *Scene) {
	// Without retention, no peek is made for the age of the records while the transaction is open.
	tp, megabytes := s.CreateTopic(s.NewName(), map[string]string{"retention.ms": "-1"}, 1)[0], 100
	var peeks *kfake.FaultHandle
	if s.Fake != nil {
		peeks, megabytes = s.countPeeks(), 20
		// Unlike Kafka, kfake leaves the list of aborted transactions out of a response that is full.
		s.Fake.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			if fetchRequest, ok := req.(*kmsg.FetchRequest); ok {
				fetchRequest.MaxBytes = math.MaxInt32
			}
			return nil, nil, false
		})
	}
	cfg := s.Config(tp)
	cfg.ReadCommitted = true
	c := s.Open(cfg)
	s.Take(c, 1)
	stopPolling := s.keepPolling(c)
	defer stopPolling()
	s.Soon(Lag(0).Via(1))
	s.TransactionOf(Incompressible(tp, megabytes*100, 10_000))(kgo.TryAbort)

	aborted := time.Now()
	var stalls []float64
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		stalls = append(stalls, points.Find(semconv.PartitionStalledTime).Values()...)
		assert.Subset(t, []float64{0}, points.Find(semconv.RecordsLag).Values(), "0 or absent")
		assert.Greater(t, time.Since(aborted), Intervals(20))
	})
	assert.Equal(s.T, []float64{0}, slices.Compact(stalls))
	if peeks != nil {
		assert.LessOrEqual(s.T, peeks.Hits(), 5, "each fetches one batch of the %d", megabytes)
	}

	stopPolling()
	s.Produce(tp, 2)
	s.Take(c, 1)
	s.Soon(Lag(1).Via(0, 2), Expired(0))
}

func startBehindTransaction(s *Scene) {
	tp := s.Log(0)
	end := s.Transaction(tp, 100)
	cfg := s.Config(tp)
	cfg.ReadCommitted, cfg.AtEnd = true, true
	c := s.Open(cfg)
	s.Polling = []Consumer{c}
	s.Soon(Lag(0), Stalled(0))
	s.Refreshed()

	s.Polling = nil
	end(kgo.TryAbort)
	if s.Adapter.DeliversMarkers {
		assert.EqualValues(s.T, 100, s.Take(c, 1)[0].Offset)
	}
	s.Polling = []Consumer{c}
	s.Soon(Lag(0).Via(101), Lead(101).Via(0), Stalled(0))
}

func lookUpsFail(s *Scene, answerAtFirst bool) {
	reported := s.Faulty()
	tp := s.Log(5)
	s.Commit(s.Group, tp, 0)
	refuse := func() {
		// A client that has a commit asks for no offset under read_committed.
		s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Count: -1, Err: kerr.TopicAuthorizationFailed, When: func(req kmsg.Request) bool {
			list, _ := req.(*kmsg.ListOffsetsRequest)
			return list.IsolationLevel == 1
		}})
	}
	if !answerAtFirst {
		refuse()
	}
	cfg := s.Config(tp)
	cfg.ReadCommitted = true
	c := s.Open(cfg)
	s.Take(c, 2)
	if answerAtFirst {
		s.Soon(Lag(3).Via(5))
		refuse()
		s.Stale(Intervals(5))
	}
	s.Produce(tp, 10)
	s.Take(c, 10)
	s.Stale(Intervals(10))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Subset(t, []float64{3}, points.Find(semconv.RecordsLag).Values(), "true or absent")
		assert.NotEmpty(t, reported.Containing("list offsets"))
	})
}

func retryLoop(s *Scene) {
	tp := s.Log(500)
	c := s.Consume(tp, 12)
	began := time.Now()
	s.Take(c, 1)
	failed := time.Now()
	retry := func() {
		c.Seek(tp, 12)
		require.EqualValues(s.T, 12, s.Take(c, 1)[0].Offset)
	}
	retry()
	// Sarama shows a try only when its session ends, which is some time before the next try.
	seenBy := testkit.ByClock(time.Now(), failed)
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		retry()
		atLeast := time.Since(seenBy)
		stalled := Value(t, s.Reader.Collect().Find(semconv.PartitionStalledTime))
		assert.LessOrEqual(s.T, stalled, time.Since(began).Seconds())
		assert.GreaterOrEqual(t, stalled, max(atLeast, Intervals(20)).Seconds(), "since the first try")
	})

	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		s.Take(c, 1)
		Check(t, s.Reader.Collect(), Stalled(0))
	})
}

func commitMoves(s *Scene) {
	tp := s.Log(2000)
	c := s.Consume(tp, 1500)
	began, committed := time.Now(), int64(0)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		committed++
		require.NoError(s.T, c.CommitAt(s.Context(), tp, committed))
		assert.Greater(t, time.Since(began), Intervals(20))
		assert.Less(t, Value(t, points.Find(semconv.PartitionStalledTime)), Intervals(10).Seconds())
	})
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, Value(t, points.Find(semconv.PartitionStalledTime)), Intervals(10).Seconds())
	})
}
