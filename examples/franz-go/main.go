// Franz-go consumes a topic and exports its metrics over OTLP.
//
//	go run ./examples/franz-go -brokers localhost:9092 -topic orders
package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Main(consume) }

func consume(ctx context.Context, flags example.Flags) error {
	client, err := otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(flags.Brokers...),
		kgo.ConsumerGroup(flags.Group),
		kgo.ConsumeTopics(flags.Topic),
		kgo.AutoCommitMarks(), // Only what has been handled is committed.
		otelkgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			log.Println("assigned", partitions)
		}),
	})
	if err != nil {
		return err
	}
	defer client.Close()

	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(topic string, partition int32, err error) { log.Println(topic, partition, err) })
		for r := range fetches.RecordsAll() {
			if err := client.Process(ctx, r, handle); err != nil {
				return err
			}
			client.MarkCommitRecords(r)
		}
	}
	return nil
}

func handle(_ context.Context, r *kgo.Record) error {
	log.Printf("%s/%d at %d", r.Topic, r.Partition, r.Offset)
	return nil
}
