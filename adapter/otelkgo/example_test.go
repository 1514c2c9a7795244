package otelkgo_test

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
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
