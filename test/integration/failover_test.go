//go:build integration

package integration

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestValuesRecoverWhenANodeIsKilledAndRestarted(t *testing.T) {
	k, cluster := ownKafka(t, 3)
	partitions := cluster.CreateTopic(suite.UniqueName(), nil, 10, 10, 10)
	testkit.ExpectErrors(t, "list groups at broker")
	groups := watchGroups(t, cluster)
	var scenes []*suite.Scene
	for _, adapter := range adapters() {
		s := suite.NewScene(t, adapter, cluster)
		s.Faulty()
		s.Attending = []suite.Consumer{s.Open(s.Config(partitions...))}
		scenes = append(scenes, s)
	}
	// No record is taken, so the lag is all that was written.
	expect := func(lag float64, brokers int) {
		for _, s := range scenes {
			s.Soon(suite.Lag(lag, lag, lag), suite.Lead(0, 0, 0), suite.Assigned(3))
			s.Refreshed()
		}
		groups.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			counts, total := points.Find(semconv.NumGroupsStable).Values(), 0.0
			for _, n := range counts {
				total += n
			}
			assert.Len(t, counts, brokers)
			assert.Equal(t, float64(len(scenes)), total)
		})
	}
	leaders := func(t require.TestingT) (ids []int32) {
		topics, err := cluster.Admin.ListTopics(cluster.Context(), partitions[0].Topic)
		require.NoError(t, err)
		for _, p := range topics[partitions[0].Topic].Partitions.Sorted() {
			ids = append(ids, p.Leader)
		}
		return ids
	}
	produce := func(partitions []fetch.TopicPartition) {
		producer := cluster.NewClient()
		for _, tp := range partitions {
			cluster.Send(producer, suite.Records(tp, 5))
		}
	}
	expect(10, 3)

	victim := leaders(t)[0]
	k.nodes[victim].stop()
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.False(t, slices.ContainsFunc(leaders(t), func(id int32) bool { return id == victim || id < 0 }))
	})
	produce(partitions)
	expect(15, 2)

	require.NoError(t, k.startNode(int(victim)))
	require.NoError(t, k.awaitReady())
	testkit.Eventually(t, func(t *assert.CollectT) {
		_, err := cluster.Admin.ElectLeaders(cluster.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{partitions[0].Topic: {0: {}}})
		require.NoError(t, err)
		assert.Equal(t, victim, leaders(t)[0])
	})
	produce(partitions)
	expect(20, 3)
}
