package otelkafkago

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// ConsumerGroup is kafka-go's low-level group, which reports how long each
// generation takes to wind down as tasks-revoked-latency. It has no assigned
// callback to time, and cannot tell a loss from a revoke.
type ConsumerGroup struct {
	*kafka.ConsumerGroup
	tracker *rebalance.Tracker
}

// NewConsumerGroup is [kafka.NewConsumerGroup], and reports how long its generations take to end.
// It opens no connection of its own.
func NewConsumerGroup(cfg kafka.ConsumerGroupConfig, opts ...otelkafka.Option) (*ConsumerGroup, error) {
	ids := []otelkafka.Option{otelkafka.WithClientID(clientID(cmp.Or(cfg.Dialer, kafka.DefaultDialer))), otelkafka.WithGroupID(cfg.ID)}
	tracker, err := rebalance.NewTracker(append(ids, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	group, err := kafka.NewConsumerGroup(cfg)
	if err != nil {
		return nil, errors.Join(err, tracker.Close())
	}
	return &ConsumerGroup{group, tracker}, nil
}

// Next is [kafka.ConsumerGroup.Next].
func (g *ConsumerGroup) Next(ctx context.Context) (*Generation, error) {
	generation, err := g.ConsumerGroup.Next(ctx)
	if err != nil {
		return nil, err
	}
	return &Generation{Generation: generation, revoke: sync.OnceValue(func() rebalance.Call {
		return g.tracker.Begin(ctx, rebalance.Revoked)
	})}, nil
}

// Close closes the group, and then its metrics.
func (g *ConsumerGroup) Close() error {
	defer g.tracker.Close()
	return g.ConsumerGroup.Close()
}

// Generation is a generation of a [ConsumerGroup].
type Generation struct {
	*kafka.Generation
	revoke func() rebalance.Call // begins at its first call

	mu      sync.Mutex
	running int
}

// Start is [kafka.Generation.Start]. The revoke runs from the end of the
// generation until the last function started this way has returned.
func (g *Generation) Start(fn func(ctx context.Context)) {
	g.mu.Lock()
	g.running++
	g.mu.Unlock()
	g.Generation.Start(func(ctx context.Context) {
		stop := context.AfterFunc(ctx, func() { g.revoke() })
		defer func() {
			stop()
			call := g.revoke() // A function that returns ends the generation.
			g.mu.Lock()
			defer g.mu.Unlock()
			g.running--
			if g.running == 0 {
				call.End()
			}
		}()
		fn(ctx)
	})
}
