package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// thread is one consumer of a stream application.
type thread struct {
	client *otelkgo.Client

	// The story sets these. Each counts once.
	revokeDelay, stall atomic.Int64
}

func newThread(name string, kopts []kgo.Opt, opts ...otelkafka.Option) (*thread, error) {
	t := new(thread)
	// Opening and closing a state store takes a moment.
	perTask := func(ctx context.Context, _ *kgo.Client, tasks map[string][]int32) {
		for _, partitions := range tasks {
			pause(ctx, min(time.Duration(len(partitions))*4*time.Millisecond, 100*time.Millisecond))
		}
	}
	revoked := func(ctx context.Context, cl *kgo.Client, tasks map[string][]int32) {
		if len(tasks) > 0 {
			pause(ctx, time.Duration(t.revokeDelay.Swap(0)))
		}
		perTask(ctx, cl, tasks)
		if manual, _ := cl.OptValue(kgo.DisableAutoCommit).(bool); !manual {
			_ = cl.CommitUncommittedOffsets(ctx) // At worst, the next owner repeats some records.
		}
	}
	var err error
	t.client, err = otelkgo.NewClient(append([]kgo.Opt{
		kgo.ClientID(name), kgo.DisableClientMetrics(),
		otelkgo.OnPartitionsAssigned(perTask), otelkgo.OnPartitionsRevoked(revoked), otelkgo.OnPartitionsLost(perTask),
	}, kopts...), opts...)
	return t, err
}

func (t *thread) run(ctx context.Context, onError func(err error)) {
	defer t.client.Close()
	for ctx.Err() == nil {
		t.client.PollRecords(ctx, 500).EachError(func(_ string, _ int32, err error) {
			if ctx.Err() == nil {
				onError(err)
			}
		})
		pause(ctx, time.Duration(t.stall.Swap(0)))
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
