// Runtime is a small stream runtime with several threads, which reports through
// the trackers themselves, without an adapter's client. Each thread is a member
// of one group, as in Kafka Streams.
//
//	go run ./examples/runtime -brokers localhost:9092 -topic orders
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

const threads = 2

func main() { example.Main(run) }

func run(ctx context.Context, flags example.Flags) error {
	// The look-ups copy this client's way to connect. All the threads share them.
	connection, err := kgo.NewClient(kgo.SeedBrokers(flags.Brokers...))
	if err != nil {
		return err
	}
	defer connection.Close()
	lookups, err := otelkgo.NewLookups(connection)
	if err != nil {
		return err
	}
	defer lookups.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	errs := make([]error, threads)
	for i := range threads {
		running.Go(func() {
			defer stop() // A thread that cannot start ends the others.
			errs[i] = runThread(ctx, fmt.Sprint("thread-", i+1), flags, lookups.Source(), handle)
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func handle(_ context.Context, r *kgo.Record) error {
	log.Printf("%s/%d at %d", r.Topic, r.Partition, r.Offset)
	return nil
}
