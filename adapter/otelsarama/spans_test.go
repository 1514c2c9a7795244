package otelsarama_test

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// acceptingProducer stands in for one that speaks a version of the protocol that kfake does not.
type acceptingProducer struct{ sarama.SyncProducer }

func (acceptingProducer) SendMessage(*sarama.ProducerMessage) (int32, int64, error) { return 0, 0, nil }
func (acceptingProducer) Close() error                                              { return nil }

func TestAVersionWithoutHeadersGetsNone(t *testing.T) {
	traces, cfg, m := testkit.NewTraces(), sarama.NewConfig(), message("t")
	cfg.Version = sarama.V0_10_2_0
	p := testkit.Must(otelsarama.WrapSyncProducer(acceptingProducer{}, cfg, suite.NewWatch(t).Options(traces.Options()...)...))(t)
	defer p.Close()
	_, _, err := p.SendMessage(m)
	require.NoError(t, err)
	assert.Nil(t, m.Headers)
	assert.Equal(t, trace.SpanKindClient, traces.Await(t, "send t", 1)[0].SpanKind())
}

type headerSetter string

func (value headerSetter) OnSend(m *sarama.ProducerMessage) {
	m.Headers = append(m.Headers, sarama.RecordHeader{Key: []byte(suite.TraceKey), Value: []byte(value)})
}

func TestAnInterceptorsTraceHeaderIsTheOnlyOne(t *testing.T) {
	s, traces, cfg := newScene(t), testkit.NewTraces(), sarama.NewConfig()
	tp, theirs := s.Log(0), testkit.TraceParent(traces.NewParent())
	cfg.Producer.Interceptors = []sarama.ProducerInterceptor{headerSetter(theirs)}
	p := testkit.Must(otelsarama.NewAsyncProducer(s.Brokers, cfg, s.Options(traces.Options()...)...))(t)
	p.Input() <- message(tp.Topic)
	require.NoError(t, p.Close())
	assert.Equal(t, theirs, suite.TraceParentIn(s.ReadLog(tp)[0].Headers))
}
