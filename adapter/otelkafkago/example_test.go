package otelkafkago_test

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func Example() {
	ctx := context.Background()
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	metrics := otelkafkatest.NewReader() // Without its option, metrics go to the global provider.

	transport := &kafka.Transport{ClientID: "shop"}
	defer transport.CloseIdleConnections()
	writer, err := otelkafkago.WrapWriter(&kafka.Writer{
		Addr: kafka.TCP(cluster.ListenAddrs()...), Topic: "orders", Transport: transport, RequiredAcks: kafka.RequireAll, BatchSize: 1,
	}, metrics.Option())
	if err != nil {
		panic(err)
	}
	defer writer.Close()
	if err := writer.WriteMessages(ctx, kafka.Message{Value: []byte("a")}); err != nil {
		panic(err)
	}

	reader, err := otelkafkago.NewReader(kafka.ReaderConfig{
		Brokers: cluster.ListenAddrs(), Topic: "orders", Dialer: &kafka.Dialer{ClientID: "billing"}, MaxWait: 100 * time.Millisecond,
	}, metrics.Option())
	if err != nil {
		panic(err)
	}
	defer reader.Close()
	message, err := reader.ReadMessage(ctx)
	if err != nil {
		panic(err)
	}
	if err := reader.Process(ctx, message, func(context.Context, kafka.Message) error { return nil }); err != nil {
		panic(err)
	}

	fmt.Println(metrics.Collect().Find(semconv.RecordSendTotal))
	fmt.Println(metrics.Collect().Find(semconv.RecordsConsumedTotal))
	fmt.Println(metrics.Collect().Find(semconv.ProcessTotal))
	// Output:
	// record-send-total{client-id=shop,topic=orders} 1
	// records-consumed-total{client-id=billing,topic=orders} 1
	// process-total{client-id=billing,thread-id=billing,topic=orders} 1
}
