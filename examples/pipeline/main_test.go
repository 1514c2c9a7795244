package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/examples/internal/example"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEveryStepIsMeasured(t *testing.T) {
	cluster, watch := suite.StartFake(t, suite.Setup{}), suite.NewWatch(t)
	otel.SetMeterProvider(watch.Reader.Provider())
	cluster.CreateTopic("orders", nil, 0, 1200)
	output := cluster.CreateTopic("orders-upper", nil, 0)[0]
	cluster.Send(cluster.Client, []*kgo.Record{{Topic: "orders", Value: []byte{0xff}}, {Topic: "orders", Value: []byte("tea")}})

	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- run(ctx, example.Flags{Brokers: cluster.Brokers, Topic: "orders", Group: "billing"}) }()
	watch.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Lag(0, 0), suite.Of(semconv.ProcessTotal, 1202), suite.Of(semconv.FailedProcessTotal, 1),
			suite.Of(semconv.RecordSendTotal, 1201), suite.Of(semconv.RecordsPending, 0), suite.Uncommitted(0, 0), suite.Of(semconv.FailedCommitTotal, 0))
	})
	interrupt()
	require.NoError(t, <-ended)

	values, reader := map[string]int{}, cluster.NewClient(kgo.ConsumeTopics(output.Topic))
	for ctx := cluster.Context(); values["TEA"]+values["123456789"] < 1201; {
		require.NoError(t, ctx.Err())
		reader.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			values[string(r.Value)]++
			assert.Regexp(t, `^\d{13}$`, suite.StartsIn([]*kgo.Record{r})[0])
		})
	}
	assert.Equal(t, map[string]int{"TEA": 1, "123456789": 1200}, values)
}
