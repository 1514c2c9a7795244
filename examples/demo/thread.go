package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// queuedPolls is more than a story has, so that a stuck worker never holds up its poll loop.
const queuedPolls = 10_000

// tasks is what a thread does with its partitions. Its methods are called one at a time.
type tasks interface {
	open(ctx context.Context, partitions []int32)
	close(ctx context.Context, partitions []int32)

	// work does all that the records of one poll need.
	work(ctx context.Context, client *otelkgo.Client, records []*kgo.Record)
}

// thread is one consumer of a stream application: a poll loop, a queue and a worker.
type thread struct {
	client *otelkgo.Client
	tasks  tasks
	queue  chan []*kgo.Record
	queued sync.WaitGroup // the polls that the worker has not finished

	// The story sets these. Each counts once.
	revokeDelay, stall atomic.Int64
}

func newThread(name, topic string, tasks tasks, kopts []kgo.Opt, opts ...otelkafka.Option) (*thread, error) {
	t := &thread{tasks: tasks, queue: make(chan []*kgo.Record, queuedPolls)}
	// No poll returns during a callback, so once the queue is empty the callback has the tasks to itself.
	whenIdle := func(f func(context.Context, []int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
			t.queued.Wait()
			f(ctx, partitions[topic])
		}
	}
	revoke := func(ctx context.Context, partitions []int32) {
		if len(partitions) > 0 {
			pause(ctx, time.Duration(t.revokeDelay.Swap(0)))
		}
		tasks.close(ctx, partitions)
	}
	var err error
	t.client, err = otelkgo.NewClient(append([]kgo.Opt{
		kgo.ClientID(name), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.DisableClientMetrics(),
		otelkgo.OnPartitionsAssigned(whenIdle(tasks.open)), otelkgo.OnPartitionsRevoked(whenIdle(revoke)), otelkgo.OnPartitionsLost(whenIdle(tasks.close)),
	}, kopts...), opts...)
	return t, err
}

func (t *thread) run(ctx context.Context, onError func(err error)) {
	defer t.client.Close()
	defer close(t.queue)
	go func() { // The last revoke waits for it.
		for records := range t.queue {
			t.tasks.work(ctx, t.client, records)
			t.queued.Done()
		}
	}()
	for ctx.Err() == nil {
		fetches := t.client.PollRecords(ctx, 500)
		fetches.EachError(func(_ string, _ int32, err error) {
			if ctx.Err() == nil {
				onError(err)
			}
		})
		t.queued.Add(1)
		t.queue <- fetches.Records()
		t.client.AllowRebalance()
		pause(ctx, time.Duration(t.stall.Swap(0)))
	}
}

// reading is tasks that keep nothing and write nothing, and commit only if asked to.
type reading struct{ commits bool }

func (reading) open(context.Context, []int32)  {}
func (reading) close(context.Context, []int32) {}

func (r reading) work(ctx context.Context, client *otelkgo.Client, records []*kgo.Record) {
	if r.commits {
		_ = client.CommitRecords(ctx, records...) // The next commit covers these records too.
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
