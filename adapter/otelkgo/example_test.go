package otelkgo_test

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ExampleNewClient() {
	ctx := context.Background()
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	reader := otelkafkatest.NewReader() // Without its option, metrics go to the global provider.

	client, err := otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(cluster.ListenAddrs()...),
		kgo.ConsumerGroup("billing"),
		kgo.ConsumeTopics("orders"),
		kgo.DefaultProduceTopic("orders"),
	}, reader.Option())
	if err != nil {
		panic(err)
	}
	defer client.Close()

	client.ProduceSync(ctx, kgo.StringRecord("a"), kgo.StringRecord("b"), kgo.StringRecord("c"))
	client.PollRecords(ctx, 1)

	fmt.Println(reader.Collect().Find(semconv.RecordsLead))
	// Output: records-lead{client-id=kgo,group-id=billing,partition=0,topic=orders} 1
}

func ExampleClient_Process() {
	ctx := context.Background()
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	spans := tracetest.NewSpanRecorder() // In a program, the provider has an exporter instead.
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	client, err := otelkgo.NewClient([]kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("orders")},
		otelkafka.WithTracerProvider(provider), otelkafka.WithPropagator(propagation.TraceContext{}))
	if err != nil {
		panic(err)
	}
	defer client.Close()

	client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("a")})
	for record := range client.PollFetches(ctx).RecordsAll() {
		if err := client.Process(ctx, record, func(context.Context, *kgo.Record) error { return nil }); err != nil {
			panic(err)
		}
	}

	send, process := spans.Ended()[0], spans.Ended()[1]
	fmt.Println(send.Name(), "is the parent of", process.Name()+":", process.Parent().SpanID() == send.SpanContext().SpanID())
	// Output: send orders is the parent of process orders: true
}
