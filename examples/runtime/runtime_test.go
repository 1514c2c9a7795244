package main

import (
	"context"
	"io"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/examples/internal/example"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEachThreadReportsUnderOneClientID(t *testing.T) {
	log.SetOutput(io.Discard)
	cluster, watch := suite.StartFake(t, suite.Setup{}), suite.NewWatch(t)
	otel.SetMeterProvider(watch.Reader.Provider())
	cluster.CreateTopic("t", nil, 3*pollSize, 10)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, example.Flags{Brokers: cluster.Brokers, Topic: "t", Group: "g"}) }()
	watch.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		var leads []float64
		for _, id := range []string{"runtime", "runtime-2"} {
			client := semconv.ClientIDKey.String(id)
			suite.Check(t, points, suite.Lag(0).With(client), suite.Assigned(1).With(client), suite.Of(semconv.RebalanceActiveTime))
			assert.Len(t, points.Find(semconv.TasksAssignedLatency, client), 1)
			leads = append(leads, points.Find(semconv.RecordsLead, client).Values()...)
		}
		assert.ElementsMatch(t, []float64{3 * pollSize, 10}, leads)
	})

	stop()
	require.NoError(t, <-ended)
	watch.Now(suite.Lag(), suite.Assigned())
}
