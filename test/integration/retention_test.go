//go:build integration

package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

			var left []float64
			produced := time.Now()
			s.Until(func(soon *assert.CollectT, points otelkafkatest.Points) {
				if time.Since(produced) > 100*time.Millisecond {
					s.Produce(tp, 1)
					produced = time.Now()
				}
				seconds, lead := suite.Value(soon, points.Find(semconv.RecordsLeadTime)), suite.Value(soon, points.Find(semconv.RecordsLead))
				if lead >= 0 {
					left = append(left, seconds)
				}
				assert.Negative(soon, lead)
			})
			require.NotEmpty(t, left)
			assert.Greater(t, left[0], 1.0)
			assert.Zero(t, left[len(left)-1], "the time had run out while the lead was still not negative")
			s.Now(suite.Of(semconv.RecordsLeadTime, 0))
		})
	}
}
