package suite

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func warningCases() []Case {
	return []Case{
		{Name: "caught up on a quiet topic", Run: func(s *Scene) {
			tp := s.quietTopic()
			s.Consume(tp, 10)
			s.staysCaughtUp(tp)
		}},
		{Name: "a caught-up consumer causes no fetch", Run: caughtUpForFree},
		{Name: "an old backlog", Real: true, Run: func(s *Scene) {
			tp, written := s.aged(map[string]string{"retention.ms": "-1"}, 10, 3*time.Hour)
			s.Attending = []Consumer{s.Open(s.Config(tp))}
			s.soonLagTime(written)
			s.Soon(Of(semconv.RecordsLeadTime), Of(semconv.RetentionUnknownPartitions, 0))
		}},
		{Name: "a record stamped in the future", Real: true, Run: func(s *Scene) {
			tp, _ := s.aged(nil, 1, -10*time.Minute)
			s.Attending = []Consumer{s.Open(s.Config(tp))}
			s.Soon(Lag(1), Of(semconv.RecordsLagTime, 0))
		}},
		{Name: "a record without a timestamp", Waits: true, Run: unstamped},
		{Name: "a consumer that stops is stalled", Waits: true, Run: stalled},
		{Name: "one partition stalls while another advances", Waits: true, Run: stalledAlone},
		{Name: "time until loss", Real: true, Run: func(s *Scene) {
			tp, written := s.aged(anHour, 10, 45*time.Minute)
			s.Consume(tp, 1)
			s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
				left := Value(t, points.Find(semconv.RecordsLeadTime))
				assert.InDelta(t, 3600-time.Since(written).Seconds(), left, 1)
				assert.InDelta(t, 3600, left+Value(t, points.Find(semconv.RecordsLagTime)), 1e-6)
			})
		}},
		{Name: "no right to the topic's configuration", Run: configurationRefused},
		{Name: "expired before the consumer came", Real: true, Run: expiredBeforehand},
		{Name: "compaction is not expiry", Run: func(s *Scene) {
			tp := s.CreateTopic(s.NewName(), map[string]string{"cleanup.policy": "compact"}, 1000)[0]
			s.Produce(tp, 1) // The last batch is never compacted, and one record cannot be split into two.
			s.Fake.Compact()
			assert.EqualValues(s.T, 1000, s.Take(s.Open(s.Config(tp)), 11)[10].Offset)
			s.Soon(Lag(0), Of(semconv.RecordsLagTime, 0))
			s.Refreshed()
			s.Now(Expired(0), Of(semconv.RecordsLeadTime))
		}},
		{Name: "prefetched records do not expire", Run: func(s *Scene) {
			tp := s.Log(50)
			c := s.Consume(tp, 10)
			s.Soon(Lead(10))
			s.DeleteRecords(tp, 30)
			s.Soon(Lead(-20))
			s.Take(c, 40)
			s.Soon(Lag(0))
			s.Refreshed()
			s.Now(Expired(0))
		}},
	}
}

// ProduceAt appends n records that have one timestamp.
func (s *Scene) ProduceAt(tp fetch.TopicPartition, n int, stamp time.Time) {
	records := Records(tp, n)
	for _, r := range records {
		r.Timestamp = stamp
	}
	s.Send(s.Client, records)
}

// aged creates a topic with n records of some age, and returns their timestamp.
func (s *Scene) aged(configs map[string]string, n int, age time.Duration) (fetch.TopicPartition, time.Time) {
	tp, written := s.CreateTopic(s.NewName(), configs, 0)[0], time.Now().Add(-age)
	s.ProduceAt(tp, n, written)
	return tp, written
}

// soonLagTime waits for records-lag-time to be the time since a moment.
func (s *Scene) soonLagTime(since time.Time) {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.InDelta(t, time.Since(since).Seconds(), Value(t, points.Find(semconv.RecordsLagTime)), 0.1)
	})
}

// quietTopic has 10 records of two hours ago, and a retention of a week.
func (s *Scene) quietTopic() fetch.TopicPartition {
	tp, _ := s.aged(map[string]string{"retention.ms": "604800000"}, 10, 2*time.Hour)
	return tp
}

// staysCaughtUp deletes the oldest records of a quiet topic that has been read.
func (s *Scene) staysCaughtUp(tp fetch.TopicPartition) {
	wants := []Want{Of(semconv.RecordsLagTime, 0), Stalled(0), Of(semconv.RecordsLeadTime, 604800)}
	s.Soon(wants...)
	s.DeleteRecords(tp, 8)
	s.Soon(Lead(2))
	for range 3 {
		s.Refreshed()
		s.Now(wants...)
	}
}

func (s *Scene) countPeeks() *kfake.FaultHandle {
	return s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(req kmsg.Request) bool {
		read, _ := req.(*kmsg.FetchRequest)
		return read.MaxWaitMillis <= longestPeekWait
	}})
}

// caughtUpForFree has a consumer that never lags, since a Fetch for an earlier lag can arrive late.
func caughtUpForFree(s *Scene) {
	tp := s.quietTopic()
	s.Commit(s.Group, tp, 10)
	peeks := s.countPeeks()
	s.Attending = []Consumer{s.Open(s.Config(tp))}
	s.Soon(Of(semconv.RecordsLeadTime, 604800))
	describes := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Observe: true, Count: -1})
	s.staysCaughtUp(tp)
	assert.Zero(s.T, peeks.Hits(), "no record is fetched")
	assert.Zero(s.T, describes.Hits(), "the configuration is cached")
}

func unstamped(s *Scene) {
	old, watched, opened := s.Log(0), s.Log(0), time.Now()
	s.ProduceAt(old, 1, time.UnixMilli(-1))
	s.Attending = []Consumer{s.Open(s.Config(old, watched))}
	s.Soon(Lag(1).At(old), Lag(0).At(watched))

	earliest := testkit.ByClock(opened, time.Now().Add(-time.Second/2)) // A look-up may be under way.
	s.ProduceAt(watched, 1, time.UnixMilli(-1))
	s.Soon(Lag(1, 1))
	// The wait counts from a look-up, and the client's own fetch may show the lag sooner.
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Positive(t, Value(t, points.Find(semconv.RecordsLagTime)))
	})
	s.Refreshed()
	seen := time.Now()
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		atLeast := time.Since(seen).Seconds()
		waited := Value(s.T, s.Reader.Collect().Find(semconv.RecordsLagTime))
		assert.GreaterOrEqual(s.T, waited, atLeast-0.01)
		assert.Less(s.T, waited, time.Since(earliest).Seconds())
		assert.Greater(t, waited, Intervals(5).Seconds())
	})
	s.Now(Of(semconv.RecordsLagTime).At(old))
}

func stalled(s *Scene) {
	partitions := s.CreateTopic(s.NewName(), nil, 10, 0, 0)
	frozen, idle, paused := partitions[0], partitions[1], partitions[2]
	c := s.Consume(frozen, 4)
	moved := time.Now()
	s.Take(c, 1)
	s.Soon(Lag(5, 0, 0))
	if !slices.Contains(s.Adapter.Lacks, Pause) {
		c.Pause(paused)
		s.Produce(paused, 10)
		s.Soon(Lag(5, 0, 10))
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		rested := Value(t, points.Find(semconv.PartitionStalledTime, semconv.Partition(frozen.Partition)))
		assert.Greater(t, rested, Intervals(10).Seconds())
		assert.LessOrEqual(s.T, rested, time.Since(moved).Seconds())
		Check(s.T, points, Stalled(0).At(idle), Stalled(0).At(paused))
	})
	moved = time.Now()
	for s.Take(c, 1)[0].TopicPartition != frozen {
		continue // A pause can leave records in the client's buffer.
	}
	s.Soon(Lag(4).At(frozen))
	rested := Value(s.T, s.Reader.Collect().Find(semconv.PartitionStalledTime, semconv.Partition(frozen.Partition)))
	assert.LessOrEqual(s.T, rested, time.Since(moved).Seconds())
}

func stalledAlone(s *Scene) {
	s.Faulty()
	partitions := s.CreateTopic(s.NewName(), nil, 0, 10)
	advancing, frozen := partitions[0], partitions[1]
	s.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: frozen.Topic, Partitions: []int32{frozen.Partition}, Count: -1, Err: kerr.KafkaStorageError,
	})
	opened := time.Now()
	c := s.Open(s.Config(frozen))
	for taken, rested := 0.0, 0.0; rested < Intervals(10).Seconds(); {
		s.Produce(advancing, 1)
		require.Equal(s.T, advancing, s.Take(c, 1)[0].TopicPartition)
		taken++
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			Check(t, points, Lag(0, 10), Lead(taken, 0), Stalled(0).At(advancing))
			rested = Value(t, points.Find(semconv.PartitionStalledTime, semconv.Partition(frozen.Partition)))
		})
		require.Less(s.T, rested, time.Since(opened).Seconds())
		require.Less(s.T, time.Since(opened), testkit.PatienceByClock())
	}
}

func configurationRefused(s *Scene) {
	reported := s.Faulty()
	tp, written := s.aged(anHour, 10, 45*time.Minute)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Count: -1, Err: kerr.TopicAuthorizationFailed})
	s.Consume(tp, 1)
	s.soonLagTime(written)
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		errors := reported.Containing(tp.Topic, "records-lead-time")
		require.Len(t, errors, 1)
		assert.Regexp(t, "(?i)authoriz", errors[0])
	})
	s.Soon(Lag(9), Lead(1), Of(semconv.RecordsLeadTime), Of(semconv.RetentionUnknownPartitions, 1))
}

func expiredBeforehand(s *Scene) {
	tp := s.Log(1000)
	s.Commit(s.Group, tp, 100)
	s.DeleteRecords(tp, 900)
	c := s.Open(s.Config(tp))
	assert.EqualValues(s.T, 900, s.Take(c, 100)[0].Offset)
	s.Soon(Expired(800), Skipped(0), Lag(0))
	if s.Fake == nil {
		return
	}
	keepOut := s.keepOut()
	s.Evict(s.Group, Eager)
	s.Attending = []Consumer{c}
	s.Soon(Expired(800), Lag(), Assigned(0))

	// Nothing was committed, so the consumer makes the same jump again.
	keepOut.Remove()
	s.Soon(Assigned(1))
	assert.EqualValues(s.T, 900, s.Take(c, 1)[0].Offset)
	s.CatchUp(c, tp)
	s.Soon(Lag(0))
	s.Refreshed()
	s.Refreshed()
	s.Now(Expired(800))
}
