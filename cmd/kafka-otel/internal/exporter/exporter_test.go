package exporter

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/scrape"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var often = otelkafka.WithRefreshInterval(20 * time.Millisecond)

type running struct {
	*Exporter
	handler http.Handler
}

func start(t *testing.T, c *suite.Cluster, onlyAssigned bool, opts ...otelkafka.Option) running {
	client := testkit.Must(kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.ClientID(t.Name()), kgo.DisableClientMetrics()))(t)
	t.Cleanup(client.Close)
	provider := scrape.NewProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())))
	opts = append(opts, otelkafka.WithMeterProvider(provider))
	lag := testkit.Must(otelkgo.WatchLag(client, opts...))(t)
	t.Cleanup(func() { assert.NoError(t, lag.Close()) })
	e := testkit.Must(Start(client, lag, onlyAssigned, opts))(t)
	t.Cleanup(e.Close)
	return running{e, scrape.NewHandler(provider, e.AddTo)}
}

// lines returns the series whose names begin with prefix.
func (r running) lines(prefix string) (found string) {
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, &http.Request{})
	for line := range strings.Lines(response.Body.String()) {
		if strings.HasPrefix(line, prefix) {
			found += line
		}
	}
	return found
}

func (r running) await(t *testing.T, prefix, want string) {
	t.Helper()
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, r.lines(prefix)) })
}

func TestTheFirstScrapeHasEverySeries(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{})
	orders := c.CreateTopic("orders", nil, 80, 40, 10, 5)
	c.DeleteRecords(c.CreateTopic("unread", nil, 30)[0], 12)
	c.CreateTopic("hidden", nil, 1)
	c.Commit("app", orders[0], 50)
	c.Commit("app", orders[1], 3)
	c.DeleteRecords(orders[1], 20)
	c.Commit("app", orders[2], 17)
	c.Commit("left-out", orders[0], 1)
	e := start(t, c, false, grouplag.ExcludeTopics("hidden"), grouplag.ExcludeGroups("left-out"))

	eachPartition := func(name string, values ...int) (lines string) {
		for i, value := range values[:len(orders)] {
			lines += fmt.Sprintf("kafka_topic_partition_%s{partition=\"%d\",topic=\"orders\"} %d\n", name, i, value)
		}
		return lines + fmt.Sprintf("kafka_topic_partition_%s{partition=\"0\",topic=\"unread\"} %d\n", name, values[len(orders)])
	}
	assert.Equal(t, `kafka_broker_info{address="`+c.Brokers[0]+`",id="0"} 1
kafka_brokers 1
kafka_consumergroup_current_offset{consumergroup="app",partition="0",topic="orders"} 50
kafka_consumergroup_current_offset{consumergroup="app",partition="1",topic="orders"} 3
kafka_consumergroup_current_offset{consumergroup="app",partition="2",topic="orders"} 17
kafka_consumergroup_current_offset{consumergroup="app",partition="3",topic="orders"} -1
kafka_consumergroup_current_offset_sum{consumergroup="app",topic="orders"} 69
kafka_consumergroup_lag{consumergroup="app",partition="0",topic="orders"} 30
kafka_consumergroup_lag{consumergroup="app",partition="1",topic="orders"} 37
kafka_consumergroup_lag{consumergroup="app",partition="2",topic="orders"} -7
kafka_consumergroup_lag{consumergroup="app",partition="3",topic="orders"} -1
kafka_consumergroup_lag_sum{consumergroup="app",topic="orders"} 60
kafka_consumergroup_members{consumergroup="app"} 0
`+eachPartition("current_offset", 80, 40, 10, 5, 30)+eachPartition("in_sync_replica", 1, 1, 1, 1, 1)+
		eachPartition("leader", 0, 0, 0, 0, 0)+eachPartition("leader_is_preferred", 1, 1, 1, 1, 1)+
		eachPartition("oldest_offset", 0, 20, 0, 0, 12)+eachPartition("replicas", 1, 1, 1, 1, 1)+
		eachPartition("under_replicated_partition", 0, 0, 0, 0, 0)+`kafka_topic_partitions{topic="orders"} 4
kafka_topic_partitions{topic="unread"} 1
`, e.lines("kafka_"))
}

func TestTopicsAreFollowedAsTheyComeAndGo(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{Brokers: 3})
	e := start(t, c, false, often, otelkafka.WithAttributes(attribute.String("cluster", "eu")))
	testkit.ExpectErrors(t, t.Name(), "UNKNOWN_TOPIC")
	const end = "kafka_topic_partition_current_offset"
	assert.Equal(t, "kafka_brokers{cluster=\"eu\"} 3\n", e.lines("kafka_brokers"))

	orders := c.CreateTopic("orders", nil, 80)[0]
	e.await(t, end, end+`{cluster="eu",partition="0",topic="orders"} 80`+"\n")
	require.NoError(t, c.Fake.MoveTopicPartition("orders", 0, (c.Fake.LeaderFor("orders", 0)+1)%3))
	c.Produce(orders, 5)
	e.await(t, end, end+`{cluster="eu",partition="0",topic="orders"} 85`+"\n")
	testkit.Must(c.Admin.DeleteTopic(c.Context(), "orders"))(t)
	e.await(t, "kafka_topic", "")
}

// describeAs has the cluster answer every later request for metadata with its present answer, as changed for its one topic.
func describeAs(t *testing.T, c *suite.Cluster, change func(partitions []kmsg.MetadataResponseTopicPartition)) {
	answer := testkit.Must(kmsg.NewPtrMetadataRequest().RequestWith(c.Context(), c.Client))(t)
	partitions := answer.Topics[0].Partitions
	slices.SortFunc(partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	change(partitions)
	c.Fake.ControlKey(int16(kmsg.Metadata), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		resp := *answer
		resp.Version = req.GetVersion()
		return &resp, nil, true
	})
}

func TestLagGoesWithTheLeader(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{})
	for _, tp := range c.CreateTopic("orders", nil, 80, 70) {
		c.Commit("app", tp, 50)
	}
	e := start(t, c, false, often)
	e.maxAge = time.Hour // The lag must not go just because it has grown old.
	const lag = "kafka_consumergroup_lag"
	e.await(t, lag+"_sum", lag+`_sum{consumergroup="app",topic="orders"} 50`+"\n")

	testkit.AllowErrors(t.Name())
	describeAs(t, c, func(partitions []kmsg.MetadataResponseTopicPartition) { partitions[1].Leader = -1 })
	e.await(t, "kafka_consumergroup_", `kafka_consumergroup_current_offset{consumergroup="app",partition="0",topic="orders"} 50
kafka_consumergroup_current_offset{consumergroup="app",partition="1",topic="orders"} 50
kafka_consumergroup_current_offset_sum{consumergroup="app",topic="orders"} 100
kafka_consumergroup_lag{consumergroup="app",partition="0",topic="orders"} 30
kafka_consumergroup_lag_sum{consumergroup="app",topic="orders"} 30
kafka_consumergroup_members{consumergroup="app"} 0
`)
}

func TestReplicasThatAreAway(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{})
	c.CreateTopic("orders", nil, 80, 80)
	describeAs(t, c, func(partitions []kmsg.MetadataResponseTopicPartition) {
		moved, leaderless := &partitions[0], &partitions[1]
		moved.Replicas, moved.ISR = []int32{5, 0, 6}, []int32{0, 6}
		leaderless.Leader, leaderless.Replicas, leaderless.ISR = -1, []int32{5}, nil
	})
	assert.Equal(t, `kafka_topic_partition_current_offset{partition="0",topic="orders"} 80
kafka_topic_partition_in_sync_replica{partition="0",topic="orders"} 2
kafka_topic_partition_in_sync_replica{partition="1",topic="orders"} 0
kafka_topic_partition_leader{partition="0",topic="orders"} 0
kafka_topic_partition_leader_is_preferred{partition="0",topic="orders"} 0
kafka_topic_partition_leader_is_preferred{partition="1",topic="orders"} 0
kafka_topic_partition_oldest_offset{partition="0",topic="orders"} 0
kafka_topic_partition_replicas{partition="0",topic="orders"} 3
kafka_topic_partition_replicas{partition="1",topic="orders"} 1
kafka_topic_partition_under_replicated_partition{partition="0",topic="orders"} 1
kafka_topic_partition_under_replicated_partition{partition="1",topic="orders"} 1
`, start(t, c, false).lines("kafka_topic_partition_"))
}

func TestOldAnswersAreLeftOut(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{})
	c.Commit("app", c.CreateTopic("orders", nil, 80)[0], 50)
	var refusing atomic.Bool
	c.Fake.ControlKey(int16(kmsg.ListOffsets), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		return req.ResponseKind(), nil, refusing.Load()
	})
	e := start(t, c, false, often)
	whole := e.lines("kafka_")
	e.maxAge = 500 * time.Millisecond
	testkit.ExpectErrors(t, t.Name())

	refusing.Store(true)
	var withoutEnds string
	for line := range strings.Lines(whole) {
		if !strings.Contains(line, "_lag") && !strings.Contains(line, "partition_current_offset") && !strings.Contains(line, "oldest_offset") {
			withoutEnds += line
		}
	}
	e.await(t, "kafka_", withoutEnds)
	c.Gates[0].Drop()
	e.await(t, "kafka_", "kafka_brokers 0\n")
	refusing.Store(false)
	c.Gates[0].Restore()
	e.await(t, "kafka_", whole)
}

func TestOnlyAssignedPartitions(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{})
	orders := c.CreateTopic("orders", nil, 80)[0]
	c.Commit("dead", orders, 50)
	c.Commit("live", orders, 60)
	c.Commit("live", c.CreateTopic("given-up", nil, 80)[0], 70)
	member := testkit.Must(kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.ConsumerGroup("live"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit()))(t)
	defer member.Close()
	start(t, c, true, often).await(t, "kafka_consumergroup_", `kafka_consumergroup_current_offset{consumergroup="live",partition="0",topic="orders"} 60
kafka_consumergroup_current_offset_sum{consumergroup="live",topic="orders"} 60
kafka_consumergroup_lag{consumergroup="live",partition="0",topic="orders"} 20
kafka_consumergroup_lag_sum{consumergroup="live",topic="orders"} 20
kafka_consumergroup_members{consumergroup="dead"} 0
kafka_consumergroup_members{consumergroup="live"} 1
`)
}
