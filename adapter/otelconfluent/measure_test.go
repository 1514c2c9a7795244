//go:build cgo

package otelconfluent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

func TestEachPartitionIsMeasuredByItsOwnBatches(t *testing.T) {
	const limit, records = 1_000_000, 40
	s := newScene(t)
	partitions := s.CreateTopic(s.NewName(), map[string]string{"retention.bytes": "1000000"}, make([]int, 8)...)
	for _, tp := range partitions {
		for range records {
			s.Send(s.Client, suite.Incompressible(tp, 1, 1000*int(tp.Partition+1)))
		}
	}
	s.Attending = []suite.Consumer{s.Open(s.Config(partitions...))}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		for _, tp := range partitions {
			ratio := suite.Value(t, points.Find(semconv.RetentionSizeRatio, semconv.Partition(tp.Partition)))
			assert.InDelta(t, 1000*(tp.Partition+1)+70, ratio*limit/records, 5, "a record, and its batch's header")
		}
	})
}
