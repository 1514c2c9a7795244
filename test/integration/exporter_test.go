//go:build integration

package integration

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestExporterEqualsKafkasToolsThroughAnOutage(t *testing.T) {
	program := testkit.BuildCommand(t)
	s := stageOutage(t)
	survivor := s.brokers[(s.victim+1)%len(s.brokers)]
	kafkas := startTool(t, "--bootstrap-server "+survivor)
	// It is told only of the broker that will go down, so it has to go on with those that it has learnt of.
	w := testkit.StartWatch(t, exec.CommandContext(t.Context(), program, "exporter", "--kafka.server="+s.brokers[s.victim], "-interval=200ms"))

	// Facts are the values of the series that match a pattern. They show that the scene is the one that was meant.
	always := map[string][]int{
		`_members{.*"classic"`:         {2},
		`_members{.*"kip848"`:          {2},
		`_members{.*"dead"`:            {0},
		`_owner{.*"classic"`:           {1, 1, 1},
		`_owner{.*"kip848"`:            {1, 1, 1},
		`_lag{.*"dead".*"expired"`:     {-1, 900}, // though only 100 records are left
		`_lag{.*"dead".*"payments"`:    {7},       // 2 markers, 3 aborted records and 2 of an open transaction
		`_oldest_offset{.*"unread"`:    {12},
		`_partition_replicas{.*"solo"`: {1, 1, 1},
	}
	phase := func(facts map[string][]int) {
		t.Helper()
		maps.Copy(facts, always)
		testkit.Eventually(t, func(c *assert.CollectT) {
			// The facts come first, since a tool that meets a cluster in change may keep trying for a minute.
			ours := comparedSeries(c, w.Scrape(c))
			for pattern, values := range facts {
				require.Equal(c, values, ours.matching(pattern), pattern)
			}
			assert.Equal(c, kafkas.series(t, c), ours)
		})
	}

	phase(map[string][]int{
		`kafka_brokers`:                   {3},
		`_lag{.*"classic"`:                {-1, 30, 40},
		`_lag{.*"solo"`:                   {6, 6, 6},
		`_is_preferred{.*"orders"`:        {1, 1, 1},
		`_under_replicated_.*{.*"orders"`: {0, 0, 0},
	})

	// The table in the docs has each of these metrics, and no other.
	documented := string(testkit.Must(os.ReadFile("../../docs/exporter.md"))(t))
	assert.ElementsMatch(t, matches(`(?m)^# TYPE (kafka_\w+) gauge$`, w.Scrape(t)), matches("(?m)^\\| `(kafka_\\w+)` \\|", documented))

	s.goDown(t)
	phase(map[string][]int{
		`kafka_brokers`:                   {2},
		`_lag{.*"classic"`:                {-1, 35, 45},
		`_lag{.*"solo"`:                   {6, 6},
		`_leader{.*"solo"`:                slices.Delete([]int{0, 1, 2}, s.victim, s.victim+1),
		`_is_preferred{.*"orders"`:        {0, 1, 1},
		`_under_replicated_.*{.*"orders"`: {1, 1, 1},
	})

	s.comeBack(t)
	phase(map[string][]int{
		`kafka_brokers`:                   {3},
		`_lag{.*"classic"`:                {-1, 40, 50},
		`_lag{.*"solo"`:                   {6, 6, 6},
		`_is_preferred{.*"orders"`:        {0, 1, 1},
		`_under_replicated_.*{.*"orders"`: {0, 0, 0},
	})
}

// outage is three brokers with topics and groups of each kind. Its victim is the broker that will go down.
type outage struct {
	*kafka
	*suite.Cluster
	victim int
	orders []fetch.TopicPartition
}

func stageOutage(t *testing.T) outage {
	// Leaders move only when the victim goes down: not back by themselves, and not because a busy machine has delayed a heartbeat.
	k, c := ownKafka(t, 3, func(_, _ string) string {
		return "auto.leader.rebalance.enable=false\nbroker.session.timeout.ms=9000\n"
	})
	// Each broker gets one partition of solo, with no copy. It learns of topics in order, so it has that once it leads one of orders.
	testkit.Must(c.Admin.CreateTopic(c.Context(), 3, 1, nil, "solo"))(t)
	orders := c.CreateTopic("orders", nil, 80, 60, 20)
	for number := range int32(3) {
		solo := fetch.TopicPartition{Topic: "solo", Partition: number}
		c.Produce(solo, 10)
		c.Commit("dead", solo, 4)
	}
	c.DeleteRecords(c.CreateTopic("unread", nil, 30)[0], 12)

	expired := c.CreateTopic("expired", nil, 1000, 7)[0]
	c.Commit("dead", expired, 100)
	c.DeleteRecords(expired, 900)

	payments := c.CreateTopic("payments", nil, 0)[0]
	c.Transaction(payments, 5)(kgo.TryCommit)
	c.Transaction(payments, 3)(kgo.TryAbort)
	c.Transaction(payments, 2)
	c.Commit("dead", payments, 5)

	// The members commit nothing themselves, so the third partition has an owner and no commit.
	for group, opts := range map[string][]kgo.Opt{"classic": nil, "kip848": {kgo.ServerSideBalancer()}} {
		c.Commit(group, orders[0], 50)
		c.Commit(group, orders[1], 20)
		for _, name := range []string{"-a", "-b"} {
			c.NewClient(append(opts, kgo.ClientID(group+name), kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())...)
		}
	}
	// So that a live group loses its coordinator too.
	coordinator := c.Admin.FindGroupCoordinators(c.Context(), "classic")["classic"]
	require.NoError(t, coordinator.Err)
	return outage{k, c, int(coordinator.NodeID), orders}
}

func (s outage) goDown(t *testing.T) {
	s.nodes[s.victim].stop()
	s.produceWith(t, 2)
}

func (s outage) comeBack(t *testing.T) {
	require.NoError(t, s.startNode(s.victim))
	require.NoError(t, s.awaitReady())
	s.produceWith(t, 3)
}

// produceWith waits until orders has that many replicas in sync, and adds to it, so that no earlier value can pass for a new one.
func (s outage) produceWith(t *testing.T, inSync int) {
	testkit.Eventually(t, func(t *assert.CollectT) {
		topics, err := s.Admin.ListTopics(s.Context(), "orders")
		require.NoError(t, err)
		require.Len(t, topics["orders"].Partitions, len(s.orders))
		for _, p := range topics["orders"].Partitions {
			assert.Len(t, p.ISR, inSync)
		}
	})
	producer := s.NewClient()
	for _, tp := range s.orders {
		s.Send(producer, suite.Records(tp, 5))
	}
}

// seriesValues has values by the name and labels of their series, as a page writes those.
type seriesValues map[string]int

// comparedSeries returns those of a page that have kafka_exporter's names, and the owners.
func comparedSeries(t require.TestingT, page string) seriesValues {
	values := seriesValues{}
	for _, line := range regexp.MustCompile(`(?m)^((?:kafka_|group_partition_owner)\S*) (\S+)$`).FindAllStringSubmatch(page, -1) {
		require.NotContains(t, values, line[1])
		values[line[1]] = whole(t, line[2])
	}
	return values
}

// matching returns the values of the series that match a pattern, from the lowest up.
func (v seriesValues) matching(pattern string) (values []int) {
	wanted := regexp.MustCompile(pattern)
	for series, value := range v {
		if wanted.MatchString(series) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func whole(t require.TestingT, text string) int {
	number, err := strconv.Atoi(text)
	require.NoError(t, err)
	return number
}

// series returns what Kafka's tools print, under kafka_exporter's names. An answer that cannot be read fails only c, and is asked for again.
func (k tool) series(t *testing.T, c *assert.CollectT) seriesValues {
	v := seriesValues{}
	for _, row := range table(k.run(t, "kafka-cluster list-endpoints", ""), "PORT") {
		v["kafka_brokers"]++
		v[fmt.Sprintf(`kafka_broker_info{address="%s:%s",id=%q}`, row["HOST"], row["PORT"], row["ID"])] = 1
	}

	led := v.addTopics(c, k.run(t, "kafka-topics", "--describe"))
	for name, time := range map[string]string{"current_offset": "latest", "oldest_offset": "earliest"} {
		// The tool would wait for a partition that has no leader.
		for _, line := range k.run(t, "kafka-get-offsets", "--time "+time+" --topic-partitions "+strings.Join(led, ",")) {
			cells := strings.Split(line, ":")
			require.Len(c, cells, 3, line)
			v[partitionSeries(name, cells[0], cells[1])] = whole(c, cells[2])
		}
	}

	const groups = "kafka-consumer-groups"
	for _, row := range table(k.run(t, groups, "--list --state"), "STATE") {
		v[membersSeries(row["GROUP"])] = 0
	}
	for _, row := range table(k.run(t, groups, "--describe --all-groups --members"), "CONSUMER-ID") {
		v[membersSeries(row["GROUP"])]++
	}
	v.addCommits(c, table(k.run(t, groups, "--describe --all-groups"), "LAG"))
	return v
}

func partitionSeries(name, topic, partition string) string {
	return fmt.Sprintf(`kafka_topic_partition_%s{partition=%q,topic=%q}`, name, partition, topic)
}

func partitionsSeries(topic string) string {
	return fmt.Sprintf(`kafka_topic_partitions{topic=%q}`, topic)
}

func membersSeries(group string) string {
	return fmt.Sprintf(`kafka_consumergroup_members{consumergroup=%q}`, group)
}

var describedPartition = regexp.MustCompile(`Topic: (\S+)\s+Partition: (\d+)\s+Leader: (\S+)\s+Replicas: (\S+)\s+Isr: ([\d,]*)`)

// addTopics reads the lines of kafka-topics, and returns the partitions that have a leader, as TOPIC:PARTITION.
func (v seriesValues) addTopics(t require.TestingT, lines []string) (led []string) {
	ids := regexp.MustCompile(`\d+`)
	oneIf := map[bool]int{true: 1}
	for _, cells := range describedPartition.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		topic, partition, leader := cells[1], cells[2], cells[3]
		replicas, inSync := ids.FindAllString(cells[4], -1), ids.FindAllString(cells[5], -1)
		v[partitionsSeries(topic)]++
		v[partitionSeries("replicas", topic, partition)] = len(replicas)
		v[partitionSeries("in_sync_replica", topic, partition)] = len(inSync)
		v[partitionSeries("under_replicated_partition", topic, partition)] = oneIf[len(inSync) < len(replicas)]
		v[partitionSeries("leader_is_preferred", topic, partition)] = oneIf[leader == replicas[0]]
		if leader != "none" {
			v[partitionSeries("leader", topic, partition)] = whole(t, leader)
			led = append(led, topic+":"+partition)
		}
	}
	require.NotEmpty(t, led, lines)
	return led
}

// addCommits reads the rows of kafka-consumer-groups, after the topics.
func (v seriesValues) addCommits(t require.TestingT, rows []map[string]string) {
	type subscription struct{ group, topic string }
	committed := map[subscription]map[int]map[string]string{}
	for _, row := range rows {
		if row["CONSUMER-ID"] != "-" && row["TOPIC"] != "-" {
			v[fmt.Sprintf(`group_partition_owner{client_id="kafka-otel",group_id=%q,member_client_id=%q,member_host=%q,member_id=%q,partition=%q,topic=%q}`,
				row["GROUP"], row["CLIENT-ID"], row["HOST"], row["CONSUMER-ID"], row["PARTITION"], row["TOPIC"])] = 1
		}
		if s := (subscription{row["GROUP"], row["TOPIC"]}); row["CURRENT-OFFSET"] != "-" {
			if committed[s] == nil {
				committed[s] = map[int]map[string]string{}
			}
			committed[s][whole(t, row["PARTITION"])] = row
		}
	}
	for s, rows := range committed {
		ofTopic := fmt.Sprintf(`_sum{consumergroup=%q,topic=%q}`, s.group, s.topic)
		for partition := range v[partitionsSeries(s.topic)] {
			ofPartition := fmt.Sprintf(`{consumergroup=%q,partition="%d",topic=%q}`, s.group, partition, s.topic)
			// For a partition with no commit the tool has a dash or no row, and kafka_exporter has -1.
			offset := -1
			if row, found := rows[partition]; !found {
				v["kafka_consumergroup_lag"+ofPartition] = -1
			} else if offset = whole(t, row["CURRENT-OFFSET"]); row["LAG"] != "-" {
				v["kafka_consumergroup_lag"+ofPartition] = whole(t, row["LAG"])
				v["kafka_consumergroup_lag"+ofTopic] += whole(t, row["LAG"])
			}
			v["kafka_consumergroup_current_offset"+ofPartition] = offset
			v["kafka_consumergroup_current_offset"+ofTopic] += offset
		}
	}
}
