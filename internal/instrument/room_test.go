package instrument_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func processor(t *testing.T, reader *otelkafkatest.Reader, opts ...otelkafka.Option) *process.Tracker {
	return testkit.Must(process.NewTracker(append(opts, reader.Option(), otelkafka.WithClientID("app"))...))(t)
}

func finishOne(t *testing.T, tracker *process.Tracker, topic string) {
	record := process.Record{Topic: topic, Timestamp: time.Now().Add(-time.Millisecond)}
	require.NoError(t, tracker.Do(t.Context(), record, func(context.Context) error { return nil }))
}

func TestTopicsPastTheRoomShareAHistogramAndLoseNoSample(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		tracker := processor(t, reader)
		defer tracker.Close()
		for i := range 1200 {
			finishOne(t, tracker, strconv.Itoa(i))
		}
		points := reader.Collect()
		assert.Len(t, points.Find(semconv.RecordE2ELatency), 1001)
		assert.Equal(t, "record-e2e-latency{client-id=app,otel.metric.overflow=true,thread-id=app} 200 (count 200)",
			points.Find(semconv.RecordE2ELatency, instrument.Overflow()).String())
		assert.Len(t, points.Find(semconv.RecordE2ELatencyMax), 1200, "gauges end, so they keep their topics")

		time.Sleep(time.Hour)
		assert.Empty(t, reader.Collect().Find(semconv.ProcessTotal))
		finishOne(t, tracker, "7")
		assert.Equal(t, []float64{2}, reader.Collect().Find(semconv.RecordE2ELatency, semconv.Topic("7")).Values(), "a topic that returns has its series")
	})
}

func TestClientsThatComeAndGoShareAHistogramPastTheRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		live := func(group int) {
			tracker := processor(t, reader, otelkafka.WithGroupID(strconv.Itoa(group)))
			finishOne(t, tracker, "t")
			require.NoError(t, tracker.Close())
			time.Sleep(time.Hour) // Nothing else is left of the provider's wrappers by then.
		}
		for group := range 130 {
			live(group)
		}
		live(7)
		for _, name := range []string{semconv.ProcessLatency, semconv.RecordE2ELatency} {
			points := reader.Collect().Find(name)
			assert.Len(t, points, 101)
			assert.Equal(t, points.Without(semconv.ClientIDKey), points.With(instrument.Overflow()))
			assert.EqualValues(t, 30, points.With(instrument.Overflow())[0].Count)
			assert.EqualValues(t, 2, points.With(semconv.GroupID("7"))[0].Count, "a client that returns has its series")
		}

		other := otelkafkatest.NewReader()
		tracker := processor(t, other, otelkafka.WithGroupID("new"))
		defer tracker.Close()
		finishOne(t, tracker, "t")
		assert.Len(t, other.Collect().Find(semconv.ProcessLatency, semconv.GroupID("new")), 1, "each provider has its own room")
	})
}

func TestTheMessagingMetricsShareASeriesPastTheRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		tracker := processor(t, reader, otelkafka.WithGroupID("g"), otelkafka.WithMessagingMetrics(true))
		defer tracker.Close()
		for i := range 1200 {
			require.NoError(t, tracker.Do(t.Context(), process.Record{Topic: strconv.Itoa(i)}, func(context.Context) error { return nil }))
		}
		points := reader.Collect().Find(semconv.MessagingProcessDuration)
		assert.Len(t, points, 1001)
		assert.Equal(t, "messaging.process.duration{messaging.operation.name=process,messaging.system=kafka,otel.metric.overflow=true} 0 (count 200)",
			points.With(instrument.Overflow()).String())
	})
}

func TestClientsThatStayOrReturnKeepTheirTags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		for i := range 300 {
			again := processor(t, reader, otelkafka.WithGroupID("again"))
			finishOne(t, again, "t")
			require.NoError(t, again.Close())

			tracker := processor(t, reader, otelkafka.WithGroupID(strconv.Itoa(i)))
			defer tracker.Close()
			finishOne(t, tracker, "t")
		}
		points := reader.Collect().Find(semconv.ProcessLatency)
		assert.Len(t, points, 301)
		assert.Empty(t, points.With(instrument.Overflow()))
	})
}
