//go:build integration

package integration

import (
	"testing"

	"github.com/kafkaotel/kafka-otel/internal/suite"
	"github.com/kafkaotel/kafka-otel/internal/suite/kgodriver"
)

func adapters() []suite.Adapter { return []suite.Adapter{kgodriver.Adapter()} }

func TestSuite(t *testing.T) {
	brokers := realKafka(t).Brokers
	for _, adapter := range adapters() {
		t.Run(adapter.Name, func(t *testing.T) { suite.RunReal(t, adapter, brokers) })
	}
}
