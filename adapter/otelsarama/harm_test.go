package otelsarama_test

import (
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
)

func TestLookUpsUseVersionsThatTheBrokerHas(t *testing.T) {
	s := newScene(t)
	s.ChangeVersions(func(api *kmsg.ApiVersionsResponseApiKey) {
		if api.ApiKey == int16(kmsg.DescribeConfigs) {
			api.MinVersion = 1 // as in Kafka 4
		}
	})
	var versions sync.Map
	s.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(req kmsg.Request) (kmsg.Response, error, bool) {
		versions.Store(req.GetVersion(), true)
		return nil, nil, false
	})
	cfg := saramadriver.Config(s.Config())
	cfg.Version = sarama.V1_0_0_0
	serve(t, newGroup(s, cfg), s.Log(10).Topic, taking(4))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Lag(6))
		assert.Len(t, points.Find(semconv.RecordsLeadTime), 1)
	})
	_, tooOld := versions.Load(int16(0))
	assert.False(t, tooOld)
}
