//go:build cgo

package otelconfluent_test

import (
	"context"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAReportThatIsSentAgainHasNoStalePipelineHeader(t *testing.T) {
	s := newScene(t)
	tp, cfg := s.Log(0), producerConfig(s)
	(*cfg)["go.delivery.report.fields"] = "all"
	p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options(otelkafka.WithPipelineLatency(true))...))(t)
	defer p.Close()
	original, hop := messageTo(tp.Topic), pipeline.NewHop(t.Context(), 1_700_000_000_000)
	m := original
	for _, ctx := range []context.Context{hop, hop, t.Context()} {
		require.NoError(t, p.ProduceContext(ctx, m, nil))
		m = (<-p.Events()).(*kafka.Message)
	}
	assert.Equal(t, []string{"1700000000000", "1700000000000", ""}, suite.StartsIn(s.ReadLog(tp)))
	assert.Nil(t, original.Headers)
}
