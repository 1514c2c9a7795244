//go:build integration

package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// inGroup keeps one of Kafka's groups of metrics, since some names are in several.
func inGroup(points otelkafkatest.Points, group string) otelkafkatest.Points {
	return slices.DeleteFunc(slices.Clone(points), func(p otelkafkatest.Point) bool { return p.Scope != group })
}

func TestParityWithTheJavaProducer(t *testing.T) {
	const small, tooLarge = 100, 20_000
	cluster := realKafka(t)
	newTopic := func() fetch.TopicPartition {
		return cluster.CreateTopic(suite.UniqueName(), map[string]string{"max.message.bytes": "10000"}, 0)[0]
	}
	// Each record goes alone, since Java would split a batch that is refused and try again.
	sizes := slices.Repeat([]int{small, small, small, tooLarge}, 10)

	producer, tp := runJava(t, "Output", cluster.Brokers[0]), newTopic()
	var written []bool
	for _, size := range sizes {
		written = append(written, producer.ask(t, fmt.Sprint("send ", tp.Topic, " ", size))[0] == "written")
	}
	var java otelkafkatest.Points
	testkit.Eventually(t, func(c *assert.CollectT) { // Java counts an error after it has returned it.
		java = inGroup(producer.metrics(t), "producer-topic-metrics")
		suite.Check(c, java, suite.Of(semconv.RecordSendTotal, 40), suite.Of(semconv.RecordErrorTotal, 10), suite.Of("record-retry-total", 0))
	})

	for _, adapter := range adapters() {
		for _, kind := range adapter.Producers {
			t.Run(adapter.Name+"/"+kind.Name, func(t *testing.T) {
				s, tp, results := suite.NewScene(t, adapter, suite.Connect(t, cluster.Brokers)), newTopic(), make(chan suite.Result, 1)
				p, _ := s.OpenProducer(kind, suite.ProducerConfig{OnResult: func(r suite.Result) { results <- r }})
				for i, size := range sizes {
					p.Send(suite.Output{TopicPartition: tp, Value: suite.Incompressible(tp, 1, size)[0].Value})
					require.Equal(t, written[i], (<-results).Err == "", "record %d", i)
				}
				for _, name := range []string{semconv.RecordSendTotal, semconv.RecordErrorTotal} {
					s.Now(suite.Of(name, suite.Value(t, java.Find(name))))
				}
			})
		}
	}
}

func TestParityWithKafkaStreams(t *testing.T) {
	const rows, records = 700, 200
	cluster, application := realKafka(t), suite.UniqueName()
	changelog := cluster.CreateTopic(application+"-store-changelog", map[string]string{"cleanup.policy": "compact", "min.compaction.lag.ms": "86400000"}, rows)[0]
	input, output, newest := cluster.Log(0), cluster.Log(0), time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	stamped := suite.Records(input, records)
	for i, r := range stamped {
		r.Timestamp = newest.Add(-time.Duration(records-1-i) * time.Minute)
	}
	cluster.Send(cluster.Client, stamped)

	// Each side's latencies have the time until it ran on top, which is taken off here.
	spread := func(points otelkafkatest.Points, began time.Time) []float64 {
		least := suite.Value(t, points.Find(semconv.RecordE2ELatencyMin))
		assert.GreaterOrEqual(t, least, float64(began.Sub(newest).Milliseconds()))
		assert.LessOrEqual(t, least, float64(time.Since(newest).Milliseconds()+1))
		return []float64{suite.Value(t, points.Find(semconv.RecordE2ELatencyAvg)) - least, suite.Value(t, points.Find(semconv.RecordE2ELatencyMax)) - least}
	}
	began, streams := time.Now(), runJava(t, "Streams", cluster.Brokers[0], application, input.Topic, output.Topic, t.TempDir())
	streams.metrics(t) // It answers once it has started.
	var java otelkafkatest.Points
	testkit.Eventually(t, func(c *assert.CollectT) {
		java = streams.metrics(t)
		suite.Check(c, inGroup(java, "stream-thread-metrics"), suite.Of(semconv.ProcessTotal, records))
		suite.Check(c, java, suite.Of("records-produced-total", records))
	})
	suite.Check(t, inGroup(java, "stream-task-metrics"), suite.Of(semconv.RestoreTotal, rows), suite.Of(semconv.RestoreRemainingRecordsTotal, 0))
	suite.Check(t, java, suite.Of(semconv.BytesProducedTotal, float64(records*(10+20+len(output.Topic))))) // Ours would be 10 a record.
	javaSpread := spread(inGroup(java, "stream-processor-node-metrics").With(attribute.String("processor-node-id", "sink")), began)

	for _, adapter := range adapters() {
		t.Run(adapter.Name, func(t *testing.T) {
			s, began := suite.NewScene(t, adapter, suite.Connect(t, cluster.Brokers)), time.Now()
			cfg := s.Config(changelog)
			cfg.Group, cfg.Options = suite.UniqueName(), s.Options(otelkafka.WithChangelog(true))
			s.Take(s.Open(cfg), rows)
			c := s.Open(s.Config(input))
			for _, r := range s.Take(c, records) {
				require.NoError(t, c.Process(t.Context(), []suite.Record{r}, func() error { return nil }))
			}
			s.Soon(suite.Of(semconv.ProcessTotal, records), suite.Of(semconv.RestoreTotal, rows), suite.Of(semconv.RestoreRemainingRecordsTotal, 0).Via(rows))
			assert.InDeltaSlice(t, javaSpread, spread(s.Reader.Collect(), began), 2000, "the average and maximum over the minimum, which are 100 and 199 minutes")
		})
	}
}
