package otelkgo_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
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

// sceneWith has a broker that takes a request up to a version, or not at all if that is -1.
func sceneWith(t *testing.T, key kmsg.Key, version int16) *suite.Scene {
	t.Parallel()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(key.Int16(), version)
	return suite.NewScene(t, kgodriver.Adapter(), suite.StartFake(t, suite.Setup{Options: []kfake.Opt{kfake.MaxVersions(versions)}}))
}

func TestAMarkerOnABrokerThatGivesNoTopicIDs(t *testing.T) {
	s := sceneWith(t, kmsg.Metadata, 9)
	tp := s.Log(0)
	s.Transaction(tp, 5)(kgo.TryCommit)
	s.Consume(tp, 5)
	s.Soon(suite.Lag(0).Via(1, 6), suite.Lead(6).Via(0, 5), suite.Stalled(0))
}

func TestAPeekThatKeepsFailingIsReported(t *testing.T) {
	s := newScene(t)
	reported := s.Faulty()
	// This error is routine while leaders move.
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Count: -1, Err: kerr.NotLeaderForPartition, When: func(req kmsg.Request) bool {
		read, _ := req.(*kmsg.FetchRequest)
		return read.MaxWaitMillis == 0
	}})
	s.Consume(s.Log(5), 1)
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		assert.NotEmpty(t, reported.Containing("read records", kerr.NotLeaderForPartition.Message))
	})
}

func TestAKIP848ClientOnABrokerWithClassicGroupsOnly(t *testing.T) {
	s := sceneWith(t, kmsg.ConsumerGroupHeartbeat, -1)
	cfg := s.Config(s.CreateTopic("t", nil, 10, 10)...)
	cfg.Protocol = suite.KIP848
	s.Open(cfg)
	s.Soon(suite.Lag(10, 10), suite.Assigned(2), suite.Of(semconv.RebalanceTotal, 1).Via(0))
	cfg.Plain = true
	s.Open(cfg)
	s.Soon(suite.Lag(10), suite.Assigned(1))
}

// selfish is a balancer whose leader takes partition 0 of "t", and leaves the other members out of its plan.
type selfish struct{ kgo.GroupBalancer }

func (selfish) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	return selfishPlan{members}, map[string]struct{}{"t": {}}, nil
}

type selfishPlan struct {
	members []kmsg.JoinGroupResponseMember
}

func (p selfishPlan) Balance(map[string]int32) kgo.IntoSyncAssignment { return p }

func (p selfishPlan) IntoSyncAssignment() (plan []kmsg.SyncGroupRequestGroupAssignment) {
	for _, member := range p.members {
		if strings.HasPrefix(member.MemberID, "leader") {
			all := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: []int32{0}}}}
			plan = append(plan, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: all.AppendTo(nil)})
		}
	}
	return plan
}

// lenient takes an empty assignment for no partitions, as Java does. franz-go's own balancers fail on it.
type lenient struct{ selfish }

func (b lenient) ParseSyncAssignment(assignment []byte) (map[string][]int32, error) {
	if len(assignment) == 0 {
		return map[string][]int32{}, nil
	}
	return b.selfish.ParseSyncAssignment(assignment)
}

func TestALeaderLeavesTheMemberOut(t *testing.T) {
	join := func(t *testing.T, balancer kgo.GroupBalancer) *suite.Scene {
		s := newScene(t)
		opts := append(kgodriver.Options(s.Config(s.CreateTopic("t", nil, 10)...)), kgo.Balancers(balancer))
		s.Take(kgodriver.Drive(s.NewClient(append(opts, kgo.ClientID("leader"))...)), 1)
		newClient(s, opts...)
		return s
	}
	t.Run("and the client takes it for a failure", func(t *testing.T) {
		s := join(t, selfish{kgo.RangeBalancer()})
		s.Soon(suite.Of(semconv.FailedRebalanceTotal, 2).Via(0), suite.Of(semconv.RebalanceTotal, 0), suite.Lag())
		s.Rebalancing()
	})
	t.Run("and the client goes on without partitions", func(t *testing.T) {
		s := join(t, lenient{selfish{kgo.RangeBalancer()}})
		s.Soon(suite.Of(semconv.RebalanceTotal, 1).Via(0), suite.Of(semconv.FailedRebalanceTotal, 0),
			suite.Of(semconv.RebalanceActiveTime).ViaAny(), suite.Assigned(0), suite.Lag())
	})
}

func TestLeavingEndsARebalanceThatHangs(t *testing.T) {
	s := newScene(t)
	cl := newClient(s, kgodriver.Options(s.StuckRebalance())...)
	s.Rebalancing()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_ = cl.LeaveGroupContext(ctx) // The client leaves all the same.
	s.Now(suite.Of(semconv.RebalanceActiveTime), suite.Of(semconv.RebalanceTotal, 0))
}

func TestLookupsForATrackerOfOnesOwn(t *testing.T) {
	s := newScene(t)
	tp := s.CreateTopic("t", map[string]string{"retention.ms": "60000"}, 0)[0]
	s.Transaction(tp, 5)(kgo.TryCommit)
	s.Transaction(tp, 100)
	cl := s.NewClient(kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	lookups := testkit.Must(otelkgo.NewLookups(cl))(t)
	tracker := testkit.Must(fetch.NewTracker(lookups.Source(), s.Options()...))(t)

	tracker.Assigned(fetch.Claim{TopicPartition: tp, Origin: fetch.At(2)})
	s.Soon(suite.Lag(4))
	tracker.Polled(fetch.Progress{TopicPartition: tp, Position: fetch.At(5)})
	s.Soon(suite.Lag(0).Via(1, 4))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Less(t, suite.Value(t, points.Find(semconv.RecordsLeadTime)), 60.0)
	})

	require.NoError(t, tracker.Close())
	lookups.Close()
	require.NoError(t, cl.Ping(t.Context()))
	_, err := otelkgo.NewLookups(nil)
	assert.ErrorContains(t, err, "client is nil")
}
