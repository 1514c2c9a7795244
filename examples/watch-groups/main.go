// Watch-groups exports a cluster's groups by broker and state over OTLP.
//
//	go run ./examples/watch-groups -brokers localhost:9092
package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Main(watch) }

func watch(ctx context.Context, flags example.Flags) error {
	// Add TLS and SASL here, as for any franz-go client.
	client, err := kgo.NewClient(kgo.SeedBrokers(flags.Brokers...), kgo.ClientID("group-watcher"))
	if err != nil {
		return err
	}
	defer client.Close()

	watcher, err := otelkgo.WatchGroups(client)
	if err != nil {
		return err
	}
	<-ctx.Done()
	return watcher.Close()
}
