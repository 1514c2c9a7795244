//go:build integration

package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// The broker recomputes its counts of groups once a minute.
const gaugePatience = 150 * time.Second

func TestParityWithTheBrokerAndStreams(t *testing.T) {
	k, cluster := ownKafka(t, 1)
	tp := cluster.Log(10)
	streams := runJava(t, "Streams", cluster.Brokers[0], "streams-app", tp.Topic, cluster.Log(0).Topic, t.TempDir())
	consumer := runJava(t, "Reference", cluster.Brokers[0])
	consumer.ask(t, "open java "+tp.Topic+" read_uncommitted 0")
	consumer.ask(t, "take 1")

	cluster.Commit("empty", tp, 0)
	cluster.StableGroup("workers", "connect")
	require.NoError(t, cluster.NewMember("completing", "consumer").Join())
	cluster.StableGroup("preparing", "consumer")
	late := cluster.NewMember("preparing", "consumer")
	go func() { _ = late.Join() }() // It waits until the test ends.
	cluster.NewClient(kgo.ConsumerGroup("next"), kgo.ConsumeTopics(tp.Topic), kgo.ServerSideBalancer())
	cluster.NewClient(kgo.ShareGroup("queue"), kgo.ConsumeTopics(tp.Topic))

	t.Run("groups by state", func(t *testing.T) {
		watch := watchGroups(t, cluster)
		var differences []string
		for deadline := time.Now().Add(gaugePatience); time.Now().Before(deadline); time.Sleep(time.Second) {
			ours := watch.Reader.Collect()
			if differences = differing(ours, k.nodes[0].metrics(t)); len(differences) == 0 && len(ours) > 0 {
				break
			}
		}
		assert.Empty(t, differences)
		watch.Now(suite.Of(semconv.GroupCount, 5, 1, 1, 1), suite.Of(semconv.NumGroupsStable, 2), suite.Of(semconv.NumGroupsEmpty, 1),
			suite.Of(semconv.NumGroupsPreparingRebalance, 1), suite.Of(semconv.NumGroupsCompletingRebalance, 1))
	})

	t.Run("names and tags", func(t *testing.T) {
		kafka := slices.Concat(k.nodes[0].metrics(t), consumer.metrics(t), streams.metrics(t))
		for _, m := range semconv.Catalogue() {
			for _, level := range m.Tags {
				if m.Group != "" {
					assert.Contains(t, spellings(kafka.Find(m.Name)), spelling(m.Group, kafkaTags(m, level)), m.Name)
				}
			}
		}
	})
}

// differing returns our counts of groups that are not the broker's.
func differing(ours, broker otelkafkatest.Points) (differences []string) {
	for _, p := range ours {
		tags, _ := p.Tags.Filter(attribute.NewAllowKeysFilter(semconv.StateKey, semconv.ProtocolKey))
		want := broker.Find(p.Name, tags.ToSlice()...).Values()
		switch {
		case p.Name == semconv.GroupsAge:
			continue
		case p.Tag(semconv.StateKey) == string(semconv.StateUnknown):
			want = []float64{0} // The broker has no such state.
		}
		if !slices.Equal(want, []float64{p.Value}) {
			differences = append(differences, p.String()+", but the broker has:\n"+broker.Find(p.Name).String())
		}
	}
	return differences
}

// streamsTags are those of Kafka Streams, which goes by tasks and nodes where we go by topics and partitions.
var streamsTags = map[string][]string{
	"stream-thread-metrics":         {"thread-id"},
	"stream-task-metrics":           {"thread-id", "task-id"},
	"stream-processor-node-metrics": {"thread-id", "task-id", "processor-node-id"},
	"stream-topic-metrics":          {"thread-id", "task-id", "processor-node-id", "topic"},
}

// kafkaTags leaves out the tags that say which wrapper reports a metric where
// Kafka needs none, since it has a JVM for each broker and application.
func kafkaTags(m semconv.Metric, level []attribute.Key) []string {
	identity := map[string][]attribute.Key{
		"groupcoord": {semconv.ClientIDKey, semconv.BrokerIDKey},
		"raftctl":    {semconv.ClientIDKey, semconv.ThreadIDKey},
	}[m.Package]
	if keys, ofStreams := streamsTags[m.Group]; ofStreams {
		return keys
	}
	var keys []string
	for _, key := range level {
		if !slices.Contains(identity, key) {
			keys = append(keys, string(key))
		}
	}
	return keys
}

func spelling(group string, keys []string) string {
	return group + "{" + strings.Join(slices.Sorted(slices.Values(keys)), ",") + "}"
}

func spellings(points otelkafkatest.Points) (all []string) {
	for _, p := range points {
		var keys []string
		for _, tag := range p.Tags.ToSlice() {
			keys = append(keys, string(tag.Key))
		}
		all = append(all, spelling(p.Scope, keys))
	}
	return all
}
