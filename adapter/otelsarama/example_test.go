package otelsarama_test

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	reader := otelkafkatest.NewReader() // Without its option, metrics go to the global provider.

	producer, err := otelsarama.NewSyncProducer(cluster.ListenAddrs(), nil, reader.Option())
	if err != nil {
		panic(err)
	}
	defer producer.Close()
	if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: "orders", Value: sarama.StringEncoder("a")}); err != nil {
		panic(err)
	}

	consumer, err := otelsarama.NewConsumer(cluster.ListenAddrs(), nil, reader.Option())
	if err != nil {
		panic(err)
	}
	defer consumer.Close()
	partition, err := consumer.ConsumePartition("orders", 0, sarama.OffsetOldest)
	if err != nil {
		panic(err)
	}
	defer partition.Close()
	handle := func(_ context.Context, m *sarama.ConsumerMessage) error {
		_, err := fmt.Println("got", string(m.Value))
		return err
	}
	if err := otelsarama.ProcessorOf(consumer).Process(context.Background(), <-partition.Messages(), handle); err != nil {
		panic(err)
	}

	fmt.Println(reader.Collect().Find(semconv.RecordSendTotal))
	fmt.Println(reader.Collect().Find(semconv.ProcessTotal))
	// Output:
	// got a
	// record-send-total{client-id=sarama,topic=orders} 1
	// process-total{client-id=sarama,thread-id=sarama,topic=orders} 1
}
