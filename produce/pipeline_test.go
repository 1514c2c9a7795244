package produce_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// pipelineSender returns what sends a record that has nothing but headers.
func pipelineSender(t *testing.T, opts ...otelkafka.Option) func(ctx context.Context, headers propagation.TextMapCarrier, bytes int) {
	tracker := testkit.Must(produce.NewTracker(opts...))(t)
	t.Cleanup(func() { assert.NoError(t, tracker.Close()) })
	return func(ctx context.Context, headers propagation.TextMapCarrier, bytes int) {
		_, send := tracker.Begin(ctx, produce.Record{Topic: "t", Headers: headers, Bytes: bytes})
		send.End(nil)
	}
}

func TestThePipelineHeaderIsThatOfTheLatestSend(t *testing.T) {
	const size = len(pipeline.Key) + 13
	reader, outside := otelkafkatest.NewReader(), t.Context()
	send := pipelineSender(t, reader.Option(), otelkafka.WithPipelineLatency(true))
	first, second := pipeline.NewHop(outside, 1_700_000_000_001), pipeline.NewHop(outside, 1_700_000_000_002)

	headers := propagation.MapCarrier{}
	send(first, headers, 0)
	assert.Equal(t, propagation.MapCarrier{pipeline.Key: "1700000000001"}, headers)
	send(second, headers, size)
	assert.Equal(t, propagation.MapCarrier{pipeline.Key: "1700000000002"}, headers)
	send(outside, headers, size)
	assert.Empty(t, headers)
	send(first, nil, 0)
	assert.Equal(t, []float64{float64(2 * size)}, reader.Collect().Find(semconv.BytesProducedTotal).Values())

	copying := copyingCarrier{propagation.MapCarrier{}}
	send(first, copying, 0)
	send(outside, copying, size)
	assert.Empty(t, copying.Get(pipeline.Key))

	theirs := propagation.MapCarrier{pipeline.Key: "1700000000003"}
	send(outside, theirs, size)
	assert.Equal(t, "1700000000003", theirs.Get(pipeline.Key), "the application's own stays")

	assert.Zero(t, testing.AllocsPerRun(100, func() { send(first, headers, 0); send(second, headers, 0) }))
}

func TestNoPipelineHeaderWithoutTheOption(t *testing.T) {
	headers := propagation.MapCarrier{}
	pipelineSender(t, otelkafkatest.NewReader().Option())(pipeline.NewHop(t.Context(), 1_700_000_000_001), headers, 0)
	assert.Empty(t, headers)
}
