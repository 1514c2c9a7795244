//go:build cgo

package otelconfluent_test

import (
	"context"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	broker, orders := cluster.ListenAddrs()[0], kafka.TopicPartition{Topic: new("orders")}
	reader := otelkafkatest.NewReader() // Without its option, metrics go to the global provider.

	producer, err := otelconfluent.NewProducer(&kafka.ConfigMap{"bootstrap.servers": broker, "client.id": "shop"}, reader.Option())
	if err != nil {
		panic(err)
	}
	defer producer.Close()
	reports := make(chan kafka.Event, 1)
	if err := producer.Produce(&kafka.Message{TopicPartition: orders, Value: []byte("a")}, reports); err != nil {
		panic(err)
	}
	<-reports

	consumer, err := otelconfluent.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": broker, "group.id": "billing"}, reader.Option())
	if err != nil {
		panic(err)
	}
	defer consumer.Close()
	if err := consumer.Assign([]kafka.TopicPartition{orders}); err != nil {
		panic(err)
	}
	message, err := consumer.ReadMessage(time.Minute)
	if err != nil {
		panic(err)
	}
	if err := consumer.Process(context.Background(), message, func(context.Context, *kafka.Message) error { return nil }); err != nil {
		panic(err)
	}

	fmt.Println(reader.Collect().Find(semconv.RecordSendTotal))
	fmt.Println(reader.Collect().Find(semconv.RecordsConsumedTotal))
	fmt.Println(reader.Collect().Find(semconv.ProcessTotal))
	// Output:
	// record-send-total{client-id=shop,topic=orders} 1
	// records-consumed-total{client-id=rdkafka,group-id=billing,topic=orders} 1
	// process-total{client-id=rdkafka,group-id=billing,thread-id=rdkafka,topic=orders} 1
}
