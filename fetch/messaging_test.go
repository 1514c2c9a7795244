package fetch_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPollsInTheMessagingMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		tracker := testkit.Must(fetch.NewTracker(fetch.Source{}, reader.Option(), otelkafka.WithMessagingMetrics(true)))(t)
		share := func(topic string, partition int32, records int) fetch.Progress {
			return fetch.Progress{TopicPartition: fetch.TopicPartition{Topic: topic, Partition: partition}, Records: records}
		}
		poll := func(took time.Duration, err error, progress ...fetch.Progress) {
			p := tracker.BeginPoll()
			time.Sleep(took)
			p.Fail(err, progress...)
			p.End(progress...)
		}
		poll(time.Second, nil, share("a", 0, 1), share("a", 1, 2))
		poll(2*time.Second, nil, share("a", 0, 10), share("b", 0, 20))
		poll(4*time.Second, context.DeadlineExceeded)
		poll(8*time.Second, errors.New("the batch is corrupt"))
		require.NoError(t, tracker.Close())
		poll(time.Second, nil, share("a", 0, 100))

		const polled = "messaging.operation.name=poll,messaging.operation.type=receive,messaging.system=kafka}"
		assert.Equal(t, []float64{13, 20}, reader.Collect().Find(semconv.MessagingConsumedMessages).Values())
		assert.Equal(t, "messaging.client.operation.duration{error.type=_OTHER,"+polled+" 8 (count 1)\n"+
			"messaging.client.operation.duration{messaging.destination.name=a,"+polled+" 1 (count 1)\n"+
			"messaging.client.operation.duration{"+polled+" 6 (count 2)", reader.Collect().Find(semconv.MessagingOperationDuration).String())
	})
}
