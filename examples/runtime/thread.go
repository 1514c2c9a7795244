package main

import (
	"context"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/examples/internal/example"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// A partition that fills a whole poll rests, so that it cannot starve the others.
const (
	pollSize = 500
	rest     = 200 * time.Millisecond
)

// handler is the application's work on one record.
type handler func(ctx context.Context, r *kgo.Record) error

// thread is one member of the group, with a tracker each for its reading, its processing and its rebalances.
type thread struct {
	client     *kgo.Client
	fetches    *fetch.Tracker
	work       *process.Tracker
	rebalances *rebalance.Tracker
}

func runThread(ctx context.Context, name string, flags example.Flags, lookups fetch.Source, handle handler) error {
	// Every thread asks for the same client id. Each gets its own, such as "runtime-2", in all its trackers.
	id, err := otelkafka.NewIdentity(otelkafka.WithClientID("runtime"), otelkafka.WithGroupID(flags.Group), otelkafka.WithThreadID(name))
	if err != nil {
		return err
	}
	defer id.Close()

	var t thread
	if t.fetches, err = fetch.NewTracker(lookups, id.Option()); err != nil {
		return err
	}
	defer t.fetches.Close()
	if t.work, err = process.NewTracker(id.Option()); err != nil {
		return err
	}
	defer t.work.Close()
	if t.rebalances, err = rebalance.NewTracker(id.Option()); err != nil {
		return err
	}
	defer t.rebalances.Close()

	t.rebalances.RebalanceBegan()
	t.client, err = kgo.NewClient(
		kgo.SeedBrokers(flags.Brokers...), kgo.ClientID(id.ClientID()), kgo.ConsumerGroup(flags.Group), kgo.ConsumeTopics(flags.Topic),
		kgo.Balancers(kgo.RangeBalancer()), // It is eager, so every rebalance begins with a revoke.
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(t.assigned), kgo.AdjustFetchOffsetsFn(t.starting),
		kgo.OnPartitionsRevoked(t.revoked), kgo.OnPartitionsLost(t.lost),
	)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		t.poll(ctx, handle)
	}
	t.client.Close()
	t.rebalances.RebalanceAbandoned() // Leaving ends with a revoke, and no assignment follows.
	return nil
}

func (t *thread) poll(ctx context.Context, handle handler) {
	defer t.client.AllowRebalance()
	poll := t.fetches.BeginPoll()
	fetches := t.client.PollRecords(ctx, pollSize)
	var progress []fetch.Progress
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			progress = append(progress, progressOf(p))
		}
	})
	poll.End(progress...)

	fetches.EachError(func(topic string, partition int32, err error) { log.Println(topic, partition, err) })
	for r := range fetches.RecordsAll() {
		record := process.Record{Topic: r.Topic, Partition: r.Partition, Timestamp: r.Timestamp, Offset: r.Offset, HasOffset: true}
		if err := t.work.Do(ctx, record, func(ctx context.Context) error { return handle(ctx, r) }); err != nil {
			log.Println(err)
		}
	}
	if len(progress) == 1 && progress[0].Records == pollSize {
		t.pause(progress[0].TopicPartition)
	}
}

func progressOf(p kgo.FetchTopicPartition) fetch.Progress {
	first, last := p.Records[0], p.Records[len(p.Records)-1]
	progress := fetch.Progress{
		TopicPartition: fetch.TopicPartition{Topic: p.Topic, Partition: p.Partition},
		First:          fetch.At(first.Offset), Position: fetch.At(last.Offset + 1), Timestamp: last.Timestamp,
		Start: fetch.At(p.LogStartOffset), End: fetch.At(p.HighWatermark), Records: len(p.Records),
	}
	for _, r := range p.Records {
		progress.Bytes += len(r.Key) + len(r.Value)
	}
	return progress
}

// pause tells the tracker too, which would take a long rest for a stall.
func (t *thread) pause(tp fetch.TopicPartition) {
	partitions := map[string][]int32{tp.Topic: {tp.Partition}}
	t.client.PauseFetchPartitions(partitions)
	t.fetches.Paused(tp)
	time.AfterFunc(rest, func() {
		t.fetches.Resumed(tp)
		t.client.ResumeFetchPartitions(partitions)
	})
}

func (t *thread) assigned(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	t.rebalances.RebalanceEnded(ctx)
	defer t.rebalances.Begin(ctx, rebalance.Assigned).End()
	log.Println("assigned", partitions) // A real runtime opens its state stores here.
}

// starting gets the offsets that the client is about to read from, which gives lag before the first poll.
func (t *thread) starting(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range offsets {
		for partition, offset := range partitions {
			claim := fetch.Claim{TopicPartition: fetch.TopicPartition{Topic: topic, Partition: partition}, Origin: fetch.Earliest(), Reset: fetch.Earliest()}
			if commit := offset.EpochOffset().Offset; commit >= 0 {
				claim.Origin = fetch.At(commit)
			}
			t.fetches.Assigned(claim)
		}
	}
	return offsets, nil
}

func (t *thread) revoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	t.release(partitions)
	defer t.rebalances.Begin(ctx, rebalance.Revoked).End()
	if err := client.CommitUncommittedOffsets(ctx); err != nil {
		log.Println("commit:", err)
	}
}

func (t *thread) lost(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	t.release(partitions)
	defer t.rebalances.Begin(ctx, rebalance.Lost).End()
	log.Println("lost", partitions)
}

func (t *thread) release(partitions map[string][]int32) {
	t.rebalances.RebalanceBegan()
	for topic, numbers := range partitions {
		for _, partition := range numbers {
			t.fetches.Revoked(fetch.TopicPartition{Topic: topic, Partition: partition})
		}
	}
}
