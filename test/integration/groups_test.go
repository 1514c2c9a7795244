//go:build integration

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// ownKafka starts a cluster for one test, with more settings as for startKafka.
func ownKafka(t *testing.T, size int, more ...func(broker, controller string) string) (*kafka, *suite.Cluster) {
	k := testkit.Must(startKafka(size, more...))(t)
	t.Cleanup(k.stop)
	return k, suite.Connect(t, k.brokers)
}

func watchGroups(t *testing.T, cluster *suite.Cluster) *suite.Watch {
	watch := suite.NewScene(t, kgodriver.Adapter(), cluster).Watch
	watcher := testkit.Must(otelkgo.WatchGroups(cluster.Client, watch.Options()...))(t)
	t.Cleanup(func() { require.NoError(t, watcher.Close()) })
	return watch
}

func TestAGroupInEachState(t *testing.T) {
	_, cluster := ownKafka(t, 1)
	watch := watchGroups(t, cluster)
	only := func(name string) {
		wants := []suite.Want{suite.Of(semconv.NumGroups, 1), suite.Of(name, 1)}
		for _, other := range []string{
			semconv.NumGroupsEmpty, semconv.NumGroupsPreparingRebalance, semconv.NumGroupsCompletingRebalance,
			semconv.NumGroupsStable, semconv.NumGroupsDead,
		} {
			if other != name {
				wants = append(wants, suite.Of(other, 0))
			}
		}
		watch.Soon(wants...)
	}
	watch.Soon(suite.Of(semconv.NumGroups, 0))

	tp := cluster.Log(0)
	cluster.Commit("app", tp, 0)
	only(semconv.NumGroupsEmpty)

	first := cluster.NewMember("app", "consumer")
	require.NoError(t, first.Join())
	only(semconv.NumGroupsCompletingRebalance)
	first.Sync()
	only(semconv.NumGroupsStable)

	second, joined := cluster.NewMember("app", "consumer"), make(chan error, 1)
	go func() { joined <- second.Join() }()
	only(semconv.NumGroupsPreparingRebalance)
	require.NoError(t, first.Join())
	require.NoError(t, <-joined)
	first.Sync()

	cluster.NewClient(kgo.ConsumerGroup("next"), kgo.ConsumeTopics(tp.Topic), kgo.ServerSideBalancer())
	watch.Soon(suite.Of(semconv.ConsumerGroupCount, 1).With(semconv.State(semconv.StateStable)), suite.Of(semconv.GroupCount, 1, 1, 0, 0))
	only(semconv.NumGroupsStable)

	startExample(t, "watch-groups", "-brokers", cluster.Brokers[0]).expect(t, suite.Of(semconv.GroupCount, 1, 1, 0, 0))
}

func TestRaftExamples(t *testing.T) {
	for _, name := range []string{"etcd-raft", "hashicorp-raft"} {
		t.Run(name, func(t *testing.T) {
			startExample(t, name).expect(t, suite.Of(semconv.ActiveControllerCount, 1), suite.Of(semconv.NewActiveControllersCount, 1))
		})
	}
}
