//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestLagFromOutside(t *testing.T) {
	for _, c := range kgodriver.OutsideCases() {
		t.Run(c.Name, func(t *testing.T) { c.Run(suite.NewScene(t, kgodriver.Adapter(), realKafka(t))) })
	}
}

// tool is Kafka's own command-line tools.
type tool struct {
	*javaProgram
	connection string // their flags for it
}

func startTool(t *testing.T, connection string) tool {
	program := testkit.Must(startJava("Tool"))(t)
	t.Cleanup(program.stop)
	return tool{program, connection}
}

// run returns what a script prints.
func (k tool) run(t *testing.T, script, arguments string) (lines []string) {
	return k.ask(t, strings.TrimSpace(script+" "+k.connection+" "+arguments))
}

// table returns the rows under each heading that has the given column, with their cells by column.
func table(lines []string, column string) (rows []map[string]string) {
	var heading []string
	for _, line := range lines {
		cells := strings.Fields(strings.Replace(line, "OFFSET-LAG", "LAG", 1))
		if slices.Contains(cells, column) {
			heading = cells
		} else if heading != nil && len(cells) == len(heading) {
			row := map[string]string{}
			for i, name := range heading {
				row[name] = cells[i]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// lags returns the LAG column of a group, by TOPIC/PARTITION. It leaves out a row that has none.
func (k tool) lags(t *testing.T, script, group string) map[string]float64 {
	lags := map[string]float64{}
	for _, row := range table(k.run(t, script, "--describe --group "+group), "LAG") {
		if lag, err := strconv.ParseFloat(row["LAG"], 64); err == nil {
			lags[row["TOPIC"]+"/"+row["PARTITION"]] = lag
		}
	}
	return lags
}

func ourLags(points otelkafkatest.Points, group string) map[string]float64 {
	lags := map[string]float64{}
	for _, p := range points.Find(semconv.GroupLag, semconv.GroupID(group)) {
		lags[p.Tag(semconv.TopicKey)+"/"+p.Tag(semconv.PartitionKey)] = p.Value
	}
	return lags
}

func TestLagBesideKafkasTools(t *testing.T) {
	kafkas := startTool(t, "--bootstrap-server "+realKafka(t).Brokers[0])
	// stage returns the one partition that has a lag, in the scene's group.
	compare := func(name, script string, theirs, ours []float64, stage func(s *suite.Scene) (topic string)) {
		t.Run(name, func(t *testing.T) {
			s := suite.NewScene(t, kgodriver.Adapter(), realKafka(t))
			topic := stage(s)
			want := func(values []float64) map[string]float64 {
				lags := map[string]float64{}
				for partition, value := range values {
					lags[fmt.Sprint(topic, "/", partition)] = value
				}
				return lags
			}
			kgodriver.WatchLag(s)
			testkit.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want(theirs), kafkas.lags(t, script, s.Group)) })
			kgodriver.Rounds(s, 2)
			s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
				assert.Equal(t, want(ours), ourLags(points, s.Group))
			})
		})
	}
	const script = "kafka-consumer-groups"
	same := func(name, script string, lags []float64, stage func(s *suite.Scene) string) {
		compare(name, script, lags, lags, stage)
	}

	same("a group without members", script, []float64{30, 0}, func(s *suite.Scene) string {
		partitions := s.CreateTopic(suite.UniqueName(), nil, 80, 5, 9)
		s.Commit(s.Group, partitions[0], 50)
		s.Commit(s.Group, partitions[1], 5)
		return partitions[0].Topic
	})
	for name, opts := range map[string][]kgo.Opt{"a classic member": nil, "a KIP-848 member": {kgo.ServerSideBalancer()}} {
		same(name, script, []float64{40}, func(s *suite.Scene) string {
			tp := s.Log(50)
			kgodriver.Consume(s, tp, 10, append(opts, kgo.ConsumerGroup(s.Group))...)
			return tp.Topic
		})
	}
	same("a share group", "kafka-share-groups", []float64{25}, func(s *suite.Scene) string {
		tp := s.Log(0)
		kgodriver.ShareOne(s, s.Group, tp, 25)
		return tp.Topic
	})
	same("a streams group", "kafka-streams-groups", []float64{30}, streamsAppDies)

	// docs/watcher.md lists these differences.
	compare("a marker at the end", script, []float64{1}, []float64{0}, func(s *suite.Scene) string {
		tp := s.Log(0)
		s.Transaction(tp, 5)(kgo.TryCommit)
		s.Commit(s.Group, tp, 5)
		return tp.Topic
	})
	compare("records that retention has deleted", script, []float64{900}, []float64{100}, func(s *suite.Scene) string {
		tp := s.Log(1000)
		s.Commit(s.Group, tp, 100)
		s.DeleteRecords(tp, 900)
		return tp.Topic
	})
	compare("a commit past the end", script, []float64{-400}, nil, func(s *suite.Scene) string {
		tp := s.Log(1600)
		s.Commit(s.Group, tp, 2000)
		return tp.Topic
	})
}

// streamsAppDies leaves a Kafka Streams application 30 records behind. Its coordinator has yet to miss it.
func streamsAppDies(s *suite.Scene) (topic string) {
	input := s.Log(50)
	app := testkit.Must(startJava("Streams", s.Brokers[0], s.Group, input.Topic, s.Log(0).Topic, s.T.TempDir()))(s.T)
	defer s.Produce(input, 30)
	defer app.stop()
	watcher := kgodriver.WatchLag(s)
	s.Soon(kgodriver.GroupLag(0), kgodriver.Members(1).With(semconv.Protocol(semconv.ProtocolStreams)))
	assert.NoError(s.T, watcher.Close())
	return input.Topic
}
