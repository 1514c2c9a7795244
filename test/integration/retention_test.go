//go:build integration

package integration

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

func TestLeadTimeRunsOutBeforeLeadGoesNegative(t *testing.T) {
	for _, adapter := range adapters() {
		t.Run(adapter.Name, func(t *testing.T) {
			s := suite.NewScene(t, adapter, realKafka(t))
			tp := s.CreateTopic(suite.UniqueName(), map[string]string{"retention.ms": "3000", "segment.ms": "200"}, 0)[0]
			c := s.Open(s.Config(tp))
			s.Produce(tp, 10)
			s.Take(c, 5)

			var first float64
			var promised time.Time // when the last value above 0 said that the loss would come
			produced := time.Now()
			s.Until(func(soon *assert.CollectT, points otelkafkatest.Points) {
				collected := time.Now()
				if time.Since(produced) > 100*time.Millisecond {
					s.Produce(tp, 1)
					produced = time.Now()
				}
				seconds, lead := suite.Value(soon, points.Find(semconv.RecordsLeadTime)), suite.Value(soon, points.Find(semconv.RecordsLead))
				first = cmp.Or(first, seconds)
				if seconds > 0 {
					promised = collected.Add(time.Duration(seconds * float64(time.Second)))
				}
				assert.Negative(soon, lead)
			})
			assert.Greater(t, first, 1.0)
			assert.Less(t, time.Until(promised), 50*time.Millisecond, "the time had run out when the lead went negative")
			s.Now(suite.Of(semconv.RecordsLeadTime, 0))
		})
	}
}
