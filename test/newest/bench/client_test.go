//go:build unix && cgo

package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// BenchmarkCollectFromAClient is BenchmarkCollect for the clients that copy
// their assignment for each collection.
func BenchmarkCollectFromAClient(b *testing.B) {
	const partitions, calls = 1000, 10
	for _, adapter := range []suite.Adapter{kgodriver.Adapter(), confluentdriver.Adapter()} {
		b.Run(adapter.Name, func(b *testing.B) {
			cluster, group := suite.StartFake(b, suite.Setup{}), suite.UniqueName()
			ours := testkit.NewCollector()
			for _, tp := range cluster.CreateTopic(topic, nil, make([]int, partitions)...) {
				cluster.Commit(group, tp, 0)
			}
			c := testkit.Must(adapter.Open(suite.Config{
				Brokers: cluster.Brokers, Group: group, Topics: []string{topic},
				Options: []otelkafka.Option{ours.Option(), otelkafka.WithClientID("billing"), otelkafka.WithWindow(time.Hour)},
			}))(b)
			defer c.Close()
			testkit.Eventually(b, func(t *assert.CollectT) {
				c.Attend()
				assert.Equal(t, partitions, series(b, ours, semconv.RecordsLeadTime))
			})
			floor := constants(b, ours, partitions, semconv.GroupID(group))
			floor.Collect(b)
			compare(b, repeating("sdk", calls, 1, func() { floor.Collect(b) }), repeating("ours", calls, 1, func() { ours.Collect(b) }))
		})
	}
}
