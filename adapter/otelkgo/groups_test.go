package otelkgo_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func watchGroups(t *testing.T, setup suite.Setup) *suite.Scene {
	t.Parallel()
	s := suite.NewScene(t, kgodriver.Adapter(), suite.StartFake(t, setup))
	cl := s.NewClient()
	watcher := testkit.Must(otelkgo.WatchGroups(cl, s.Options()...))(t)
	t.Cleanup(func() {
		assert.NoError(t, watcher.Close())
		s.Now(suite.Of(semconv.NumGroups))
		assert.NoError(t, cl.Context().Err(), "the client stays open")
	})
	return s
}

func join848(s *suite.Scene) {
	s.NewClient(kgo.ConsumerGroup("next"), kgo.ConsumeTopics(s.Log(0).Topic), kgo.ServerSideBalancer())
}

func TestClassicGroupsOfAnyProtocolType(t *testing.T) {
	s := watchGroups(t, suite.Setup{Secure: true})
	s.StableGroup("workers", "connect")
	s.StableGroup("registry", "sr")
	s.Commit("no protocol type", s.Log(0), 0)
	s.StableGroup("app", "consumer")
	second := s.NewMember("app", "consumer")
	go func() { _ = second.Join() }() // It waits until the test ends.
	s.Soon(suite.Of(semconv.NumGroups, 4).With(semconv.ClientID("kgo"), semconv.BrokerID(0)),
		suite.Of(semconv.NumGroupsStable, 2), suite.Of(semconv.NumGroupsEmpty, 1), suite.Of(semconv.NumGroupsPreparingRebalance, 1),
		suite.Of(semconv.NumGroupsCompletingRebalance, 0), suite.Of(semconv.NumGroupsDead, 0))
}

func TestConsumerAndShareGroupsCountApart(t *testing.T) {
	s := watchGroups(t, suite.Setup{})
	s.StableGroup("old", "consumer")
	join848(s)
	s.NewClient(kgo.ShareGroup("queue"), kgo.ConsumeTopics(s.Log(0).Topic))
	isStable := semconv.State(semconv.StateStable)
	s.Soon(suite.Of(semconv.NumGroups, 1), suite.Of(semconv.NumGroupsStable, 1), suite.Of(semconv.NumGroupsDead, 0),
		suite.Of(semconv.ConsumerGroupCount, 1).With(isStable), suite.Of(semconv.ShareGroupCount, 1).With(isStable),
		suite.Of(semconv.GroupCount, 1, 1, 1, 0))
}

func TestBrokersFailAndChange(t *testing.T) {
	s := watchGroups(t, suite.Setup{Brokers: 3})
	reported := testkit.ExpectErrors(t, "list groups at broker")
	s.Soon(suite.Of(semconv.NumGroups, 0, 0, 0))
	counts := make([]float64, 3)
	for i := range 9 {
		s.StableGroup("g"+strconv.Itoa(i), "consumer")
		counts[s.Fake.CoordinatorFor("g"+strconv.Itoa(i))]++
	}
	s.Soon(suite.Of(semconv.NumGroupsStable, counts...))

	refusal := s.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.ListGroups}, Nodes: []int32{2}, TopLevel: true, Count: -1, Err: kerr.ClusterAuthorizationFailed,
	})
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Of(semconv.NumGroupsStable, counts[:2]...))
		assert.Greater(t, suite.Value(t, points.Find(semconv.GroupsAge, semconv.BrokerID(2))), 0.5)
	})
	assert.Len(t, reported.Containing("broker 2", "CLUSTER_AUTHORIZATION_FAILED"), 1)
	refusal.Remove()
	s.Soon(suite.Of(semconv.NumGroupsStable, counts...))

	_, _, err := s.Fake.AddNode(7, 0)
	require.NoError(t, err)
	require.NoError(t, s.Fake.RemoveNode(1))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		total, brokers := 0.0, ""
		for _, p := range points.Find(semconv.NumGroups) {
			total, brokers = total+p.Value, brokers+p.Tag(semconv.BrokerIDKey)
		}
		assert.Equal(t, "027", brokers)
		assert.Equal(t, 9.0, total)
		assert.Len(t, points.Find(semconv.GroupsAge), 3)
	})
}

func TestOldBrokers(t *testing.T) {
	for version, wants := range map[int16][]suite.Want{
		3: {suite.Of(semconv.NumGroupsStable), suite.Of(semconv.NumGroupsEmpty), suite.Of(semconv.ClassicGroupCount)},
		4: {suite.Of(semconv.NumGroupsStable, 2), suite.Of(semconv.NumGroupsEmpty, 0)},
	} {
		t.Run(strconv.Itoa(int(version)), func(t *testing.T) {
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(int16(kmsg.ListGroups), version)
			s := watchGroups(t, suite.Setup{Options: []kfake.Opt{kfake.MaxVersions(versions)}})
			s.StableGroup("old", "consumer")
			join848(s)
			s.Soon(append(wants, suite.Of(semconv.NumGroups, 2), suite.Of(semconv.GroupCount, 2), suite.Of(semconv.ConsumerGroupCount))...)
		})
	}
}
