package fetch_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTotalsDoNotKeepAClosedClientAlive(t *testing.T) {
	reader := otelkafkatest.NewReader()
	client := &[]fetch.Claim{{TopicPartition: fetch.TopicPartition{Topic: "t"}}}
	gone := weak.Make(client)
	tracker := testkit.Must(fetch.NewTracker(fetch.Source{
		Claims: func(into []fetch.Claim) ([]fetch.Claim, bool) { return append(into, *client...), true },
	}, reader.Option()))(t)
	tracker.Polled(fetch.Progress{TopicPartition: fetch.TopicPartition{Topic: "t"}, Position: fetch.At(3), Records: 3})
	require.NoError(t, tracker.Close())
	testkit.Eventually(t, func(t *assert.CollectT) {
		runtime.GC()
		assert.Nil(t, gone.Value())
	})
	assert.Equal(t, []float64{3}, reader.Collect().Find(semconv.RecordsConsumedTotal).Values())
}
