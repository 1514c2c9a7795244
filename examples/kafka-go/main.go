// Kafka-go consumes a topic and exports its metrics over OTLP.
//
//	go run ./examples/kafka-go -brokers localhost:9092 -topic orders
package main

import (
	"context"
	"log"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Main(consume) }

func consume(ctx context.Context, flags example.Flags) error {
	reader, err := otelkafkago.NewReader(kafka.ReaderConfig{
		Brokers: flags.Brokers, GroupID: flags.Group, Topic: flags.Topic, MaxWait: time.Second,
	})
	if err != nil {
		return err
	}
	defer reader.Close()

	for ctx.Err() == nil {
		m, err := reader.FetchMessage(ctx)
		if err == nil {
			err = reader.Process(ctx, m, handle)
		}
		if err == nil {
			err = reader.CommitMessages(ctx, m)
		}
		if err != nil {
			log.Println(err)
		}
	}
	return nil
}

func handle(_ context.Context, m kafka.Message) error {
	log.Printf("%s/%d at %d", m.Topic, m.Partition, m.Offset)
	return nil
}
