package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// The story's application reads orders and writes invoices. A customer has the same partition in all three topics.
const (
	orders    = "orders"
	invoices  = "invoices"
	changelog = "billing-changelog"
)

// billing is the tasks of one thread. It numbers each customer's invoices, and keeps the last numbers in a changelog.
type billing struct {
	story  *story
	name   string
	stores map[int32]map[string]int // by partition and customer

	// The story sets these. Each counts once.
	restoreDelay, hang atomic.Int64

	// A commit that met the story's eviction would make franz-go revoke the tasks, and not lose them.
	committing sync.Mutex
	evicted    bool
}

func (b *billing) open(ctx context.Context, partitions []int32) {
	if len(partitions) == 0 {
		return
	}
	if err := b.restore(ctx, partitions); err != nil && ctx.Err() == nil {
		b.story.say("warning: restore " + b.name + ": " + err.Error())
	}
	b.setEvicted(false)
}

// restore reads the changelog to its end. No partition of it is ever empty.
func (b *billing) restore(ctx context.Context, partitions []int32) error {
	unread := map[int32]bool{}
	starts := map[int32]kgo.Offset{}
	for _, p := range partitions {
		b.stores[p], unread[p], starts[p] = map[string]int{}, true, kgo.NewOffset().AtStart()
	}
	client, err := otelkgo.NewClient(
		append(b.story.connection(), kgo.ClientID(b.name+"-restore"), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{changelog: starts})),
		append(b.story.options(), otelkafka.WithChangelog(true))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for delay := time.Duration(b.restoreDelay.Swap(0)); len(unread) > 0; pause(ctx, delay) {
		fetches := client.PollRecords(ctx, 100)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, r := range p.Records {
				b.stores[p.Partition][string(r.Key)], _ = strconv.Atoi(string(r.Value)) // Only handle writes there.
				if r.Offset+1 >= p.HighWatermark {
					delete(unread, p.Partition)
				}
			}
		})
	}
	return nil
}

func (b *billing) close(_ context.Context, partitions []int32) {
	for _, p := range partitions {
		delete(b.stores, p)
	}
}

// work commits once the output of every record is written.
func (b *billing) work(ctx context.Context, client *otelkgo.Client, records []*kgo.Record) {
	written := kgo.AbortingFirstErrPromise(client.Client)
	handle := func(ctx context.Context, order *kgo.Record) error {
		b.checkCredit(ctx)
		store := b.stores[order.Partition]
		store[string(order.Key)]++
		number := strconv.Itoa(store[string(order.Key)])
		for topic, value := range map[string]string{invoices: fmt.Sprintf("invoice %s for %s", number, order.Value), changelog: number} {
			client.Produce(ctx, &kgo.Record{Topic: topic, Partition: order.Partition, Key: order.Key, Value: []byte(value)}, written.Promise())
		}
		return nil
	}
	for _, order := range records {
		_ = client.Process(ctx, order, handle) // handle does not fail.
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	if written.Err() == nil && !b.evicted {
		_ = client.CommitRecords(ctx, records...) // The next commit covers these records too.
	}
}

// checkCredit stands for a call to another service, which in the story once does not answer.
func (b *billing) checkCredit(ctx context.Context) {
	if hang := time.Duration(b.hang.Swap(0)); hang > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(hang):
		}
	}
}

func (b *billing) setEvicted(evicted bool) {
	b.committing.Lock()
	defer b.committing.Unlock()
	b.evicted = evicted
}

func (b *billing) isEvicted() bool {
	b.committing.Lock()
	defer b.committing.Unlock()
	return b.evicted
}
