//go:build cgo

// Package traces_test follows traces from each client to each other one.
package traces_test

import (
	"testing"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestOneTraceAcrossServices(t *testing.T) {
	adapters := []suite.Adapter{kgodriver.Adapter(), saramadriver.Adapter(), kafkagodriver.Adapter(), confluentdriver.Adapter()}
	suite.TraceAcross(t, suite.StartFake(t, suite.Setup{}), adapters)
}
