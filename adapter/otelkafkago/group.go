package otelkafkago

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// ConsumerGroup is kafka-go's low-level group, which reports how long each
// generation takes to wind down as tasks-revoked-latency. It has no assigned
// callback to time, and cannot tell a loss from a revoke.
type ConsumerGroup struct {
	*kafka.ConsumerGroup
	tracker *rebalance.Tracker
	started *started
}

// started is the functions of a group's generations that have not returned.
type started struct {
	stack.Calls[struct{}]
	withdraw func() // from the verdict
}

func (s *started) explain(p *verdict.Problem, leads *journal.Leads) {
	if p.Kind == verdict.Callback {
		leads.Clue = stack.Marked("that the revoke waits for", slices.Collect(maps.Keys(s.Running()))...)
	}
}

// NewConsumerGroup is [kafka.NewConsumerGroup], and reports how long its generations take to end.
// It opens no connection of its own.
func NewConsumerGroup(cfg kafka.ConsumerGroupConfig, opts ...otelkafka.Option) (*ConsumerGroup, error) {
	ids := []otelkafka.Option{otelkafka.WithClientID(clientID(cmp.Or(cfg.Dialer, kafka.DefaultDialer))), otelkafka.WithGroupID(cfg.ID)}
	options, err := config.New(append(ids, opts...))
	if err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	options, release := instrument.Reserve(options, identity.Rebalance) // The tracker and the witness need the same id.
	defer release()
	g := &ConsumerGroup{started: new(started)}
	if g.tracker, err = rebalance.NewTracker(options); err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	if g.started.withdraw, err = instrument.Testify(options, instrument.Witness{Describe: func(*verdict.Client, time.Time) {}, Explain: g.started.explain}); err == nil {
		g.ConsumerGroup, err = kafka.NewConsumerGroup(cfg)
	}
	if err != nil {
		g.started.withdraw()
		return nil, errors.Join(err, g.tracker.Close())
	}
	return g, nil
}

// Next is [kafka.ConsumerGroup.Next].
func (g *ConsumerGroup) Next(ctx context.Context) (*Generation, error) {
	generation, err := g.ConsumerGroup.Next(ctx)
	if err != nil {
		return nil, err
	}
	return &Generation{Generation: generation, started: g.started, revoke: sync.OnceValue(func() rebalance.Call {
		return g.tracker.Begin(ctx, rebalance.Revoked)
	})}, nil
}

// Close closes the group, and then its metrics.
func (g *ConsumerGroup) Close() error {
	defer g.tracker.Close()
	defer g.started.withdraw()
	return g.ConsumerGroup.Close()
}

// Generation is a generation of a [ConsumerGroup].
type Generation struct {
	*kafka.Generation
	revoke  func() rebalance.Call // begins at its first call
	started *started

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
		g.started.Do(struct{}{}, func() { fn(ctx) })
	})
}
