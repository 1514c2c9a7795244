package otelkafkago_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAGroupThatIsReadThroughTheEmbeddedReaderHasAnErrorAndNoLag(t *testing.T) {
	s := newScene(t)
	reported := s.Faulty()
	r := newReader(s, kafkagodriver.Config(s.Config(s.Log(41))))
	s.Soon(suite.Lag(41))
	s.Take(kafkagodriver.Drive(r.Reader, true), 41)
	s.Soon(suite.Lag(), suite.Stalled().ViaAny())
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		assert.NotEmpty(t, reported.Containing("not through the embedded kafka.Reader"))
	})
}

func TestCommitsThroughTheEmbeddedReaderGiveNoCountOfFailures(t *testing.T) {
	s := newScene(t)
	r := newReader(s, kafkagodriver.Config(s.Config(s.Log(3))))
	message := testkit.Must(r.FetchMessage(s.Context()))(t)
	require.NoError(t, r.Reader.CommitMessages(s.Context(), message))
	s.Soon(suite.Uncommitted(0))
	s.Now(suite.Of(semconv.FailedCommitTotal))
}

func TestOnePartitionThatIsReadThroughTheEmbeddedReaderHasItsTrueLag(t *testing.T) {
	s := newScene(t)
	cfg := kafkagodriver.Config(s.Config())
	cfg.GroupID, cfg.Topic = "", s.Log(41).Topic
	r := newReader(s, cfg)
	s.Soon(suite.Lag(41))
	s.Take(kafkagodriver.Drive(r.Reader, true), 40)
	s.Soon(suite.Lag(1).Via(41))
	require.NoError(t, r.Reader.SetOffset(11))
	s.Soon(suite.Lag(30))
}
