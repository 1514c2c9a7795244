package suite

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const churnPartitions = 4

func churnCases(a Adapter) []Case {
	var cases []Case
	for i, protocol := range a.Protocols {
		cases = append(cases, Case{Name: "churn " + string(protocol), Setup: Setup{Brokers: 3}, Waits: true, Run: func(s *Scene) {
			churn(s, protocol, rand.New(rand.NewPCG(testkit.ByClock(uint64(i), testkit.Seed(s.T)), 7)))
		}})
	}
	return cases
}

// churn lets members come, read, commit and go while the cluster changes under them.
func churn(s *Scene, protocol Protocol, random *rand.Rand) {
	s.Faulty()
	readers := otelkafkatest.NewReaders(2)
	s.Reader = readers[0]
	stop := readAllAlong(s, readers)
	defer stop()

	// The replaced topic stays empty until the end: each client has its own way with a position that outlives its log.
	kept := s.CreateTopic("kept", nil, slices.Repeat([]int{5}, churnPartitions)...)
	all := slices.Concat(kept, s.CreateTopic("replaced", nil, make([]int, churnPartitions)...))
	cfg := s.Config(all...)
	cfg.Protocol, cfg.Attentive = protocol, true
	join := func() {
		// Some clients refuse to start while a broker is down.
		if c, err := s.Adapter.Open(cfg); err == nil {
			s.T.Cleanup(c.Close)
			s.Attending = append(s.Attending, c)
		}
	}
	var leaving sync.WaitGroup
	leave := func() {
		if len(s.Attending) > 0 {
			leaving.Go(s.Attending[0].Close)
			s.Attending = s.Attending[1:]
		}
	}
	producer := s.NewClient(kgo.DisableIdempotentWrite())
	steps := []func(){
		join, join, leave,
		func() { s.Send(producer, Records(kept[random.IntN(churnPartitions)], 1+random.IntN(9))) },
		func() { s.readAndCommit(3) },
		func() {
			tp := all[random.IntN(len(all))]
			require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, random.Int32N(3)))
		},
		func() {
			gate := s.Gates[random.IntN(3)]
			gate.Drop()
			gate.Restore()
		},
	}
	if !slices.Contains(s.Adapter.Lacks, NewTopicID) {
		steps = append(steps, func() {
			require.NoError(s.T, s.Fake.DeleteTopic("replaced"))
			require.NoError(s.T, s.Fake.CreateTopic("replaced", churnPartitions, nil))
		})
	}
	for range 30 {
		steps[random.IntN(len(steps))]()
		for until := time.Now().Add(Intervals(random.IntN(60)) / 100); time.Now().Before(until); time.Sleep(Refresh() / 100) {
			for _, c := range s.Attending {
				c.Attend()
			}
		}
	}
	// kfake never expires a member that vanished during its first join. Only a later rebalance removes it.
	// It also restarts its rebalance timer at each join, so on an overloaded machine this wait can run out in PreparingRebalance.
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		if group := s.Fake.GroupInfo(s.Group); group != nil {
			assert.Contains(t, []string{"Stable", "Empty"}, group.State)
		}
	})
	join()
	s.connect(s.Brokers) // The first client has dead connections, and knows a topic that is gone.
	s.awaitStable(protocol, all)
	s.commitToTheEnd(kept)
	for i, tp := range all {
		s.Produce(tp, i)
	}
	s.checkTruth(all)

	for len(s.Attending) > 0 {
		leave()
	}
	leaving.Wait() // On an overloaded machine confluent-kafka-go, wrapped or not, can hang in a Close that meets a rebalance.
	for _, m := range semconv.Catalogue() {
		if m.Kind == semconv.Gauge {
			s.Now(Of(m.Name))
		}
	}
}

func readAllAlong(s *Scene, readers []*otelkafkatest.Reader) (stop func()) {
	done := make(chan struct{})
	var reading sync.WaitGroup
	for _, reader := range readers {
		reading.Go(func() {
			for {
				began := time.Now()
				for _, lag := range reader.Collect().Find(semconv.RecordsLag) {
					assert.GreaterOrEqual(s.T, lag.Value, 0.0, lag)
				}
				select {
				case <-done:
					return
				case <-time.After(Refresh()/5 + 4*time.Since(began)):
				}
			}
		})
	}
	return func() {
		close(done)
		reading.Wait()
	}
}

// readAndCommit has each member take what has come, up to limit records, and commit it.
func (s *Scene) readAndCommit(limit int) (total int) {
	for _, c := range s.Attending {
		taken := 0
		for misses := 0; taken < limit && misses < 3; misses++ {
			ctx, cancel := context.WithTimeout(s.T.Context(), brief()/2)
			if n := len(c.Poll(ctx, limit-taken)); n > 0 {
				taken, misses = taken+n, 0
			}
			cancel()
		}
		total += taken
		if taken > 0 {
			ctx, cancel := context.WithTimeout(s.T.Context(), Intervals(10))
			_ = c.Commit(ctx) // A rebalance or a dropped broker may refuse it.
			cancel()
		}
	}
	return total
}

// truth returns the broker's offsets for a log that starts at 0.
func (s *Scene) truth(tp fetch.TopicPartition) (committed, end int64) {
	return s.Fake.GroupInfo(s.Group).Commits[tp.Topic][tp.Partition].Offset, s.Fake.PartitionInfo(tp.Topic, tp.Partition).HighWatermark
}

// awaitStable waits for the last rebalance. kfake never expires a member that
// vanished between its join and its sync, so all are then made to join anew.
func (s *Scene) awaitStable(protocol Protocol, partitions []fetch.TopicPartition) {
	for evictions := 0; s.awaitStableOrVanished(partitions); evictions++ {
		require.Less(s.T, evictions, 3, "the group keeps a member that has left")
		s.Evict(s.Group, protocol)
	}
}

// awaitStableOrVanished gives up on a group that has had a member too many for longer than a session.
// The broker cannot tell the positions yet, but wherever they are, lag and lead add up to the log.
func (s *Scene) awaitStableOrVanished(partitions []fetch.TopicPartition) (vanished bool) {
	rightAt := time.Now() // when the group last had no member too many
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		group := s.Fake.GroupInfo(s.Group)
		require.NotNil(t, group)
		if len(group.Members) <= len(s.Attending) {
			rightAt = time.Now()
		}
		require.Equal(t, "Stable", group.State)
		if vanished = time.Since(rightAt) > longestSession()+Intervals(10); vanished {
			return
		}
		require.Len(t, group.Members, len(s.Attending))
		points := s.Reader.Collect()
		s.checkOwnership(t, points, len(partitions))
		for _, tp := range partitions {
			at := points.With(semconv.Topic(tp.Topic), semconv.Partition(tp.Partition))
			length := Value(t, at.Find(semconv.RecordsLag)) + Value(t, at.Find(semconv.RecordsLead))
			_, end := s.truth(tp)
			assert.EqualValues(t, end, length, tp)
		}
	})
	return vanished
}

// commitToTheEnd leaves every position at its committed offset, which the broker can tell.
func (s *Scene) commitToTheEnd(partitions []fetch.TopicPartition) {
	for ctx, behind := s.Context(), partitions; len(behind) > 0; {
		require.NoError(s.T, ctx.Err(), "not committed to the end: %v", behind)
		if s.readAndCommit(100) == 0 {
			// If a commit was refused, only a new record leads to another.
			for _, tp := range behind {
				s.Produce(tp, 1)
			}
		}
		behind = slices.DeleteFunc(slices.Clone(partitions), func(tp fetch.TopicPartition) bool {
			committed, end := s.truth(tp)
			return committed == end
		})
	}
}

// checkTruth compares every series with the broker.
func (s *Scene) checkTruth(partitions []fetch.TopicPartition) {
	var wants []Want
	for _, tp := range partitions {
		position, end := s.truth(tp)
		wants = append(wants, Lag(float64(end-position)).At(tp), Lead(float64(position)).At(tp))
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		s.checkOwnership(t, points, len(partitions))
		Check(t, points, wants...)
	})
}

// checkOwnership wants one series for each member and for each partition, and no other.
func (s *Scene) checkOwnership(t *assert.CollectT, points otelkafkatest.Points, partitions int) {
	var owned float64
	for _, n := range points.Find(semconv.AssignedPartitions).Values() {
		owned += n
	}
	assert.Len(t, points.Find(semconv.AssignedPartitions), len(s.Attending))
	assert.Equal(t, float64(partitions), owned)
	assert.Len(t, points.Find(semconv.RecordsLag), partitions)
}
