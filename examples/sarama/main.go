// Sarama consumes a topic and exports its metrics over OTLP.
//
//	go run ./examples/sarama -brokers localhost:9092 -topic orders
package main

import (
	"context"
	"log"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Main(consume) }

func consume(ctx context.Context, flags example.Flags) error {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := otelsarama.NewConsumerGroup(flags.Brokers, flags.Group, config)
	if err != nil {
		return err
	}
	defer group.Close()

	for err == nil && ctx.Err() == nil {
		err = group.Consume(ctx, []string{flags.Topic}, handler{})
	}
	return err
}

type handler struct{}

func (handler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		if err := otelsarama.Process(session.Context(), session, m, handle); err != nil {
			return err
		}
		session.MarkMessage(m, "")
	}
	return nil
}

func handle(_ context.Context, m *sarama.ConsumerMessage) error {
	log.Printf("%s/%d at %d", m.Topic, m.Partition, m.Offset)
	return nil
}
