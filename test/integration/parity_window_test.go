//go:build integration

package integration

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// byPartition has the client's own value under "".
type byPartition map[string]float64

func valuesOf(points otelkafkatest.Points, name string) byPartition {
	values := byPartition{}
	for _, point := range points.Find(name) {
		values[point.Tag(semconv.PartitionKey)] = point.Value
	}
	return values
}

// extremes compares the sample windows. Java takes its first sample after its
// first record, and we take ours at the commit, so its group starts one offset earlier.
func extremes(p *pair) {
	partitions := p.CreateTopic(suite.UniqueName(), nil, 100, 300, 50)
	p.DeleteRecords(partitions[1], 25)
	p.javaGroup = suite.UniqueName()
	for i, commit := range []int64{10, 30, 40} {
		p.Commit(p.Group, partitions[i], commit)
		p.Commit(p.javaGroup, partitions[i], commit-1)
	}
	p.open(partitions[0], false, 0)
	p.Attending = []suite.Consumer{p.consumer}
	p.Soon(suite.Lag(90, 270, 10))
	p.Attending = nil
	p.Take(p.consumer, 370)
	p.tell("take", 373)
	p.Soon(suite.Lag(0, 0, 0).ViaAny())

	agree := func(name string, want byPartition) {
		for ctx := p.Context(); ctx.Err() == nil && !assert.ObjectsAreEqual(want, valuesOf(p.javaMetrics(), name)); {
			p.tell("idle")
		}
		require.Equal(p.T, want, valuesOf(p.javaMetrics(), name), "Java's %s", name)
		p.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			assert.Equal(t, want, valuesOf(points, name), name)
		})
	}
	agree(semconv.RecordsLagMax, byPartition{"": 270, "0": 90, "1": 270, "2": 10})
	agree(semconv.RecordsLeadMin, byPartition{"": 5, "0": 10, "1": 5, "2": 40})

	p.DeleteRecords(partitions[2], 48)
	agree(semconv.RecordsLeadMin, byPartition{"": 2, "0": 10, "1": 5, "2": 2})
}
