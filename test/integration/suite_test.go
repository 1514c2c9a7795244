//go:build integration

package integration

import (
	"testing"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
)

func adapters() []suite.Adapter {
	return []suite.Adapter{kgodriver.Adapter(), saramadriver.Adapter(), kafkagodriver.Adapter(), confluentdriver.Adapter()}
}

func TestSuite(t *testing.T) {
	brokers := realKafka(t).Brokers
	for _, adapter := range adapters() {
		t.Run(adapter.Name, func(t *testing.T) { suite.RunReal(t, adapter, brokers) })
	}
}
