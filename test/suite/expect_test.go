package suite

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestWrongValuesOnTheWay(t *testing.T) {
	const absent = -1
	for name, c := range map[string]struct {
		want  Want
		shown []float64
		wrong int
	}{
		"an old value catches up":       {Lag(5), []float64{20, 20, absent, 9, 5}, 0},
		"it is absent until it is true": {Lag(5), []float64{absent, 5}, 0},
		"it appears with another value": {Lag(5), []float64{absent, 990, 5}, 1},
		"it overshoots":                 {Lag(5), []float64{20, 0, 5}, 1},
		"it turns back":                 {Lag(5), []float64{20, 9, 15, 5}, 1},
		"the test names the detour":     {Lag(5).Via(0), []float64{20, 0, 5}, 0},
	} {
		collections := make([]otelkafkatest.Points, len(c.shown))
		for i, value := range c.shown {
			if value != absent {
				collections[i] = otelkafkatest.Points{{Name: semconv.RecordsLag, Value: value}}
			}
		}
		assert.Len(t, c.want.detours(collections), c.wrong, name)
	}
}
