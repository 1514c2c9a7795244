package otelkafkago_test

import (
	"context"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTheLogHasTheLineThatAGenerationWaitsFor(t *testing.T) {
	s, log := suite.NewScene(t, suite.Adapter{}, suite.StartFake(t, suite.Setup{})), new(testkit.Log)
	group := testkit.Must(otelkafkago.NewConsumerGroup(kafka.ConsumerGroupConfig{ID: s.Group, Brokers: s.Brokers, Topics: []string{s.Log(0).Topic}}, s.Logging(log)...))(t)
	t.Cleanup(func() { assert.NoError(t, group.Close()) })
	generation, hang := testkit.Must(group.Next(s.Context()))(t), s.NewHang()
	generation.Start(func(context.Context) { _ = hang.InDatabase() })
	generation.Start(func(context.Context) {}) // Its return ends the generation.
	s.BlockedIn(log.Await(t, "problem", "callback", "group", s.Group), "InDatabase")
}
