//go:build integration

package integration

import (
	"testing"

	"github.com/kafkaotel/kafka-otel/internal/suite"
	"github.com/kafkaotel/kafka-otel/internal/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/internal/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/internal/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/internal/suite/saramadriver"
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
