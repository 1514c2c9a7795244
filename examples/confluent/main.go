//go:build cgo

// Confluent consumes a topic and exports its metrics over OTLP.
//
//	go run ./examples/confluent -brokers localhost:9092 -topic orders
package main

import (
	"context"
	"log"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Main(consume) }

func consume(ctx context.Context, flags example.Flags) error {
	consumer, err := otelconfluent.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": strings.Join(flags.Brokers, ","), "group.id": flags.Group, "auto.offset.reset": "earliest",
		"enable.auto.offset.store": false, // Only what has been handled is committed.
	})
	if err != nil {
		return err
	}
	defer consumer.Close()

	if err := consumer.Subscribe(flags.Topic, nil); err != nil {
		return err
	}
	for ctx.Err() == nil {
		switch event := consumer.Poll(100).(type) {
		case *kafka.Message:
			if err := consumer.Process(ctx, event, handle); err != nil {
				return err
			}
			if _, err := consumer.StoreMessage(event); err != nil {
				return err
			}
		case kafka.Error:
			log.Println(event)
		}
	}
	return nil
}

func handle(_ context.Context, m *kafka.Message) error {
	log.Println(m)
	return nil
}
