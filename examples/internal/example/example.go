// Package example is the start and end that the short examples share.
package example

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
)

// Flags are the command line of an example.
type Flags struct {
	Brokers      []string
	Topic, Group string
}

// Main runs an example that connects to Kafka.
func Main(run func(ctx context.Context, flags Flags) error) {
	brokers := flag.String("brokers", "localhost:9092", "host:port, separated by commas")
	topic := flag.String("topic", "orders", "the topic to consume")
	group := flag.String("group", "kafka-otel-example", "the consumer group")
	flag.Parse()
	flags := Flags{strings.Fields(strings.ReplaceAll(*brokers, ",", " ")), *topic, *group}
	Run(func(ctx context.Context) error { return run(ctx, flags) })
}

// Run runs an example until Ctrl-C, with a global provider that exports over OTLP.
func Run(run func(ctx context.Context) error) {
	if err := export(run); err != nil {
		log.Fatal(err)
	}
}

func export(run func(ctx context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	provider, err := otlp.NewMeterProvider(ctx)
	if err != nil {
		return err
	}
	otel.SetMeterProvider(provider)
	return errors.Join(run(ctx), provider.Shutdown(context.Background()))
}
