package suite

import (
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func capacityCases() []Case {
	return []Case{{Name: "a backlog that shrinks says when it will be gone", Real: true, Waits: true, Run: func(s *Scene) {
		// In each interval 10 records come and 30 are done, so the backlog lasts for 600 intervals.
		partitions := s.CreateTopic(s.NewName(), nil, 6000, 6000)
		load := s.Feed(partitions, Refresh()/10)
		load.AddConsumer(s.Config(partitions...), Refresh()/30, 30)
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			left := time.Duration(load.Backlog()) * Refresh() / 20
			assert.InEpsilon(t, left.Seconds(), Value(t, points.Find(semconv.RecordsCatchUpTime)), 0.2)
		})
	}}}
}
