package otelsarama

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// loop follows the application's calls of Consume, each of which ends at a rebalance.
type loop struct {
	caller stack.Caller

	mu      sync.Mutex
	running int
	topics  []string
	leftAt  time.Time // when the last call returned, unless the application had ended it
}

// enter notes a call, and returns what to call when that returns.
func (l *loop) enter(ctx context.Context, topics []string) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running, l.topics, l.leftAt = l.running+1, slices.Clone(topics), time.Time{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		switch l.running--; {
		case l.running > 0:
		case errors.Is(ctx.Err(), context.Canceled): // It may rest for as long as it likes.
			l.topics = nil
		default:
			l.leftAt = time.Now()
		}
	}
}

func (l *loop) subscription() (topics []string, reads bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.topics, len(l.topics) > 0
}

// describe adds what is particular to sarama to the verdict.
func (m *Monitor) describe(c *verdict.Client, _ time.Time) {
	m.loop.mu.Lock()
	defer m.loop.mu.Unlock()
	c.Adapter.Channels, c.Adapter.CommitsUnseen, c.Adapter.LeftSince = true, m.cfg.Consumer.Offsets.AutoCommit.Enable, m.loop.leftAt
}
