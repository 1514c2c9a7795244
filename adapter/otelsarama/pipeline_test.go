package otelsarama_test

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// sendInPipeline sends m through a producer of that version.
func sendInPipeline(t *testing.T, version sarama.KafkaVersion, m *sarama.ProducerMessage) {
	cfg := sarama.NewConfig()
	cfg.Version = version
	p := testkit.Must(otelsarama.WrapSyncProducer(acceptingProducer{}, cfg, suite.NewWatch(t).Options(otelkafka.WithPipelineLatency(true))...))(t)
	defer p.Close()
	_, _, err := p.SendMessage(m)
	require.NoError(t, err)
}

func TestAVersionWithoutHeadersGetsNoPipelineHeader(t *testing.T) {
	m := message("t")
	m.Metadata = pipeline.NewHop(t.Context(), 1_700_000_000_000)
	sendInPipeline(t, sarama.V0_11_0_0, m)
	assert.Equal(t, []sarama.RecordHeader{{Key: []byte(suite.PipelineKey), Value: []byte("1700000000000")}}, m.Headers)
	sendInPipeline(t, sarama.V0_10_2_0, m)
	assert.Nil(t, m.Headers, "sarama would fail the message even for an empty list")
}

func TestMetadataMayEmbedANilContext(t *testing.T) {
	m := message("t")
	m.Metadata = struct{ context.Context }{}
	sendInPipeline(t, sarama.V2_5_0_0, m)
	assert.Nil(t, m.Headers)
}
