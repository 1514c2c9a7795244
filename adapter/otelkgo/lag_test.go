package otelkgo_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func outsideScene(t *testing.T, setup suite.Setup) *suite.Scene {
	t.Parallel()
	return suite.NewScene(t, kgodriver.Adapter(), suite.StartFake(t, setup))
}

func TestLagFromOutside(t *testing.T) {
	cases := kgodriver.OutsideCases()
	for i := range cases {
		cases[i].Setup.Brokers = 3
	}
	suite.RunCases(t, kgodriver.Adapter(), cases)
}

func TestWatchLagWithDefaults(t *testing.T) {
	s := outsideScene(t, suite.Setup{Secure: true})
	s.Commit("app", s.Log(10), 4)
	client := s.NewClient()
	watcher := testkit.Must(otelkgo.WatchLag(client, s.Reader.Option()))(t)
	require.NoError(t, watcher.Wait(s.Context()))
	s.Now(kgodriver.GroupLag(6).With(semconv.ClientID("kgo"), semconv.GroupID("app")))

	require.NoError(t, watcher.Close())
	assert.Empty(t, s.Reader.Collect())
	require.NoError(t, client.Ping(s.Context()), "the client stays open")
	_, err := otelkgo.WatchLag(nil)
	assert.EqualError(t, err, "otelkgo: the client is nil")
}

func TestACommitIsNeverComparedWithAnOlderEnd(t *testing.T) {
	s := outsideScene(t, suite.Setup{Options: []kfake.Opt{kfake.SleepOutOfOrder()}})
	tp := s.Log(50)
	s.Commit(s.Group, tp, 40)
	kgodriver.WatchLag(s)
	s.Soon(kgodriver.GroupLag(10))

	// While each look-up of the commit is held, 30 records are written, and the group stays 10 behind.
	for commit := int64(70); commit < 200; commit += 30 {
		held, moved := make(chan struct{}), make(chan struct{})
		s.Fake.ControlKey(int16(kmsg.OffsetFetch), func(kmsg.Request) (kmsg.Response, error, bool) {
			s.Fake.DropControl()
			close(held)
			s.Fake.SleepControl(func() { <-moved })
			return nil, nil, false
		})
		<-held
		s.Produce(tp, 30)
		s.Commit(s.Group, tp, commit)
		close(moved)
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			suite.Check(s.T, points, kgodriver.GroupLag(10))
			suite.Check(t, points, suite.Of(semconv.GroupLead, float64(commit)))
		})
	}
}

// groupAt returns a group of the scene that a broker coordinates.
func groupAt(s *suite.Scene, broker int32) string {
	for i := 0; ; i++ {
		if group := fmt.Sprint(s.Group, "-", broker, "-", i); s.Fake.CoordinatorFor(group) == broker {
			return group
		}
	}
}

func logAt(s *suite.Scene, broker int32, records int) fetch.TopicPartition {
	tp := s.Log(0)
	require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, 0, broker))
	s.Produce(tp, records)
	return tp
}

func ageAt(t *assert.CollectT, points otelkafkatest.Points, broker int32) float64 {
	return suite.Value(t, points.Find(semconv.GroupOffsetsAge, semconv.BrokerID(broker)))
}

func TestOneBrokerOfThreeHangs(t *testing.T) {
	s := outsideScene(t, suite.Setup{Brokers: 3})
	s.Faulty()
	fresh, stale, here, there := logAt(s, 0, 20), logAt(s, 2, 30), groupAt(s, 1), groupAt(s, 2)
	for _, group := range []string{here, there} {
		s.Commit(group, fresh, 1)
		s.Commit(group, stale, 1)
	}
	kgodriver.WatchLag(s)
	lag := func(group string, tp fetch.TopicPartition, value float64) suite.Want {
		return kgodriver.GroupLag(value).With(semconv.GroupID(group)).At(tp)
	}
	s.Soon(lag(here, fresh, 19), lag(here, stale, 29), lag(there, fresh, 19), lag(there, stale, 29))

	s.Gates[2].Hang()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) { assert.Greater(t, ageAt(t, points, 2), 1.0) })
	s.Produce(fresh, 5)
	// The group at the hung coordinator may have read those, so its lag stays.
	s.Soon(lag(here, fresh, 24), lag(here, stale, 29), lag(there, fresh, 19), lag(there, stale, 29))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, ageAt(t, points, 2), 5.0, "past a deadline")
		assert.Less(t, max(ageAt(t, points, 0), ageAt(t, points, 1)), 1.0)
	})

	s.Gates[2].Restore()
	s.Soon(lag(there, fresh, 24))
	kgodriver.Rounds(s, 1)
}

func TestTheClusterIsAwayAtFirstAndAgainLater(t *testing.T) {
	s := outsideScene(t, suite.Setup{})
	errs, tp := s.Faulty(), s.Log(10)
	s.Commit(s.Group, tp, 4)
	s.Gates[0].Drop()
	require.ErrorContains(t, kgodriver.WatchLag(s).Wait(s.Context()), "find the brokers")
	kgodriver.Exceeds(s, semconv.GroupOffsetsAge, 0.3)
	assert.Len(t, s.Reader.Collect(), 1)
	assert.NotEmpty(t, errs.Containing("find the brokers"))

	s.Gates[0].Restore()
	known := []suite.Want{kgodriver.GroupLag(6), kgodriver.Members(0), kgodriver.Unknown(0)}
	s.Soon(known...)
	s.Gates[0].Drop()
	kgodriver.Exceeds(s, semconv.GroupOffsetsAge, 2)
	s.Now(known...)
}

func TestAGroupThatMayNotBeDescribed(t *testing.T) {
	s := outsideScene(t, suite.Setup{})
	errs, tp, secret := s.Faulty(), s.Log(10), s.Group+"-secret"
	s.Commit(s.Group, tp, 4)
	s.Commit(secret, tp, 2)
	denial := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: secret, Err: kerr.GroupAuthorizationFailed, Count: -1})
	began := time.Now()
	kgodriver.WatchLag(s)
	s.Soon(kgodriver.GroupLag(6))
	kgodriver.Rounds(s, 5)
	assert.LessOrEqual(t, denial.Hits(), suite.TriesSince(began), "each is a line in the audit log")
	assert.Len(t, errs.Containing(`the right Describe on group "`+secret+`" is missing`), 1)

	denial.Remove()
	s.Soon(kgodriver.GroupLag(6, 8))
}

func TestWithoutTheRightToRead(t *testing.T) {
	s := outsideScene(t, suite.Setup{})
	errs, tp := s.Faulty(), s.Log(0)
	s.ProduceAt(tp, 30, time.Now().Add(-time.Hour))
	s.Commit(s.Group, tp, 10)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	require.ErrorContains(t, kgodriver.WatchLag(s).Wait(s.Context()), "the right Read on topic")
	assert.InDelta(t, 3600, suite.Value(t, s.Reader.Collect().Find(semconv.GroupLagTime)), 80)
	kgodriver.Exceeds(s, semconv.GroupStalledTime, 0.3)
	assert.Len(t, errs.Containing("the right Read"), 1)
}

func TestGroupsMoveToOtherCoordinators(t *testing.T) {
	s := outsideScene(t, suite.Setup{Brokers: 3})
	s.Faulty()
	s.Commit(s.Group, s.Log(50), 4)
	kgodriver.WatchLag(s)
	kgodriver.Exceeds(s, semconv.GroupStalledTime, 1)
	for before := s.Fake.CoordinatorFor(s.Group); s.Fake.CoordinatorFor(s.Group) == before; {
		s.Fake.RehashCoordinators()
	}
	s.Fake.ShufflePartitionLeaders()
	kgodriver.Rounds(s, 2)
	s.Now(kgodriver.GroupLag(46))
	assert.Greater(t, suite.Value(t, s.Reader.Collect().Find(semconv.GroupStalledTime)), 1.0)
}

func TestWatchLagOnOldBrokers(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"2.4": kversion.V2_4_0(), "2.8": kversion.V2_8_0(), "3.5": kversion.V3_5_0()} {
		t.Run(name, func(t *testing.T) {
			s := outsideScene(t, suite.Setup{Options: []kfake.Opt{kfake.MaxVersions(versions)}})
			tp := s.Log(10)
			s.Commit(s.Group+"-1", tp, 4)
			s.Commit(s.Group+"-2", tp, 7)
			kgodriver.WatchLag(s)
			s.Soon(kgodriver.GroupLag(6, 3), kgodriver.Members(0, 0), suite.Of(semconv.GroupInState, 1, 1).With(semconv.State(semconv.StateEmpty)))
			s.StableGroup(s.Group+"-2", "consumer")
			s.Soon(kgodriver.Members(0, 1), suite.Of(semconv.GroupInState, 1).With(semconv.State(semconv.StateStable)))
		})
	}
}

func TestASteadyRoundIsFiveRequestsThatOnlyRead(t *testing.T) {
	s := outsideScene(t, suite.Setup{})
	partitions := s.CreateTopic(suite.UniqueName(), nil, slices.Repeat([]int{20}, 10)...)
	for group := range 30 {
		for _, tp := range partitions {
			s.Commit(fmt.Sprint(s.Group, group), tp, int64(group%20))
		}
	}
	var mu sync.Mutex
	requests, lookedUp := map[kmsg.Key]int{}, 0
	require.NoError(t, kgodriver.WatchLag(s).Wait(s.Context()))
	kgodriver.Rounds(s, 3)
	s.Fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		requests[kmsg.Key(req.Key())]++
		if offsets, ok := req.(*kmsg.ListOffsetsRequest); ok {
			lookedUp += len(offsets.Topics[0].Partitions)
		}
		return nil, nil, false
	})
	kgodriver.Rounds(s, 6)

	mu.Lock()
	defer mu.Unlock()
	delete(requests, kmsg.DescribeConfigs) // once in 60 rounds
	assert.ElementsMatch(t, []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.OffsetFetch, kmsg.ListOffsets}, slices.Collect(maps.Keys(requests)))
	assert.LessOrEqual(t, requests[kmsg.OffsetFetch], requests[kmsg.ListGroups]+1)
	assert.LessOrEqual(t, requests[kmsg.ListOffsets], 2*requests[kmsg.OffsetFetch]+2)
	assert.Equal(t, len(partitions)*requests[kmsg.ListOffsets], lookedUp)
}
