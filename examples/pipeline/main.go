// Pipeline reads a topic, transforms its records in a pool of workers, and writes
// them to TOPIC-upper, which must exist. Every step of that path has its metrics.
//
//	go run ./examples/pipeline -brokers localhost:9092 -topic orders
package main

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"log"
	"sync"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

const workers, recordsPerPoll = 8, 500

func main() { example.Main(run) }

func run(ctx context.Context, flags example.Flags) error {
	client, err := otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(flags.Brokers...),
		kgo.ConsumerGroup(flags.Group),
		kgo.ConsumeTopics(flags.Topic),
		kgo.DefaultProduceTopic(flags.Topic + "-upper"),
		kgo.DisableAutoCommit(),    // A record is committed only once its output is written.
		kgo.BlockRebalanceOnPoll(), // Until then its partition stays ours.
	}, otelkafka.WithPipelineLatency(true)) // The output tells the next service how old its input was.
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()

	for ctx.Err() == nil {
		fetches := client.PollRecords(ctx, recordsPerPoll) // records-lag, records-lead
		if ctx.Err() != nil {
			break
		}
		fetches.EachError(func(topic string, partition int32, err error) { log.Printf("%q/%d: %v", topic, partition, err) })
		if err := work(ctx, client, fetches); err != nil && ctx.Err() == nil {
			return err // Nothing of this poll is committed, so the next run takes it again.
		}
		if ctx.Err() != nil {
			break
		}
		// records-uncommitted, commit-stalled-time, failed-commit-total
		if err := client.CommitUncommittedOffsets(ctx); err != nil {
			log.Println("commit:", err) // The next commit covers these records too.
		}
		client.AllowRebalance()
	}
	return nil
}

// work returns when the output of every record is written. Records with one key
// go to one worker, and so stay in order.
func work(ctx context.Context, client *otelkgo.Client, fetches kgo.Fetches) error {
	var shares [workers][]*kgo.Record
	seed := maphash.MakeSeed()
	for r := range fetches.RecordsAll() {
		worker := maphash.Bytes(seed, r.Key) % workers
		shares[worker] = append(shares[worker], r)
	}

	written := kgo.AbortingFirstErrPromise(client.Client)
	transform := func(ctx context.Context, r *kgo.Record) error {
		if !utf8.Valid(r.Value) {
			return errors.New("it is not text")
		}
		// record-send-total, record-error-total, records-pending, record-pending-time
		client.Produce(ctx, &kgo.Record{Key: r.Key, Value: bytes.ToUpper(r.Value)}, written.Promise())
		return nil
	}
	var pool sync.WaitGroup
	for _, share := range shares {
		pool.Go(func() {
			for _, r := range share {
				// process-latency, process-active-time, failed-process-total, record-e2e-latency, pipeline-latency
				if err := client.Process(ctx, r, transform); err != nil {
					log.Printf("%q/%d at %d is skipped: %v", r.Topic, r.Partition, r.Offset, err)
				}
			}
		})
	}
	pool.Wait()
	if err := client.Flush(ctx); err != nil {
		return err
	}
	return written.Err()
}
