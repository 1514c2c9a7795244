package fetch

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "fetch"

// Tracker follows one consumer's partitions. It is safe for concurrent use.
//
// It learns which partitions are owned from [Source.Claims], or else from
// [Tracker.Assigned] and [Tracker.Revoked]. Until one of those two is called, any
// partition in a poll counts as owned, and assigned-partitions is absent.
type Tracker struct {
	consumer       *consumer
	recording      []metric.RecordOption
	activityGauges activityGauges
	runner         *lookup.Runner

	closing context.Context
	stop    context.CancelFunc      // ends that, the refresher and its look-ups
	leave   func(remains *consumer) // takes the consumer out of its provider's callback
}

// NewTracker returns a Tracker that reports lag, lead, commits, polls and totals until it is
// closed. It opens no connection, but calls source in the background at each refresh.
func NewTracker(source Source, opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Fetch, opts)
	if err != nil {
		return nil, fmt.Errorf("fetch: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	t := &Tracker{
		consumer:       newConsumer(set, source),
		recording:      set.HistogramTags(set.Config.ClientTags()),
		activityGauges: newActivityGauges(set),
		closing:        ctx,
		stop:           stop,
	}
	var messagingErr error
	if set.Config.MessagingMetrics {
		t.consumer.messaging, messagingErr = messaging.New(set.Config)
	}
	refresher := newRefresher(ctx, t.consumer, source)
	t.runner = refresher.runner
	t.leave, err = consumers.Join(set, set.Config.ClientTags(), t.consumer, t.consumer.inherit)
	if err := errors.Join(err, messagingErr, set.Testify(instrument.Witness{Describe: t.consumer.describe, Explain: t.consumer.explain}), set.Register(t.collectActivity)); err != nil {
		return nil, errors.Join(fmt.Errorf("fetch: %w", err), t.Close())
	}
	refresher.start(ctx)
	return t, nil
}

// Assigned adds partitions to those that the consumer owns, or updates them.
func (t *Tracker) Assigned(claims ...Claim) {
	defer t.Refresh()
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	c.explicit = true
	now := c.set.Now()
	for i := range claims {
		if p := c.own(claims[i].TopicPartition); p != nil {
			p.paused = false // The claim says whether it is.
			c.applyClaim(p, &claims[i], c.serial, now)
		}
	}
}

// Revoked ends the series of partitions that were revoked or lost.
func (t *Tracker) Revoked(partitions ...TopicPartition) {
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	c.explicit = true
	for _, tp := range partitions {
		if c.claims != nil {
			c.revokedSinceClaims[tp] = true
		}
		if p := c.assignment.find(tp); p != nil {
			c.assignment.remove(p)
		}
	}
}

// Moved records a seek in an owned partition.
// If position is unknown, lag and lead are absent until the next poll.
func (t *Tracker) Moved(tp TopicPartition, position Offset) {
	defer t.Refresh()
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.findOrExpect(tp); p != nil {
		c.serial++
		now := c.set.Now()
		p.touched = c.serial
		c.carryOut(p, p.state.Sought(position.offset, c.serial, now), now)
	}
}

// Paused records that the application has paused owned partitions, which are
// then not stalled however long their records wait. A pause lasts until
// [Tracker.Resumed], or until the partition is revoked or assigned again.
func (t *Tracker) Paused(partitions ...TopicPartition) { t.setPaused(partitions, true) }

// Resumed undoes [Tracker.Paused].
func (t *Tracker) Resumed(partitions ...TopicPartition) { t.setPaused(partitions, false) }

func (t *Tracker) setPaused(partitions []TopicPartition, paused bool) {
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	for _, tp := range partitions {
		if p := c.findOrExpect(tp); p != nil {
			p.paused, p.touched = paused, c.serial
			p.state.Paused(paused)
		}
	}
}

// Refresh has the claims read again and new partitions looked up, without
// waiting for either. Call it when the assignment may have changed.
func (t *Tracker) Refresh() { t.consumer.wake() }

// Close ends the gauges and cancels the look-ups, without waiting for them. The
// totals stay for 20 windows, and a Tracker of the same identity continues them.
// It may be called more than once, from any goroutine.
func (t *Tracker) Close() error {
	t.stop()
	c := t.consumer
	if !c.set.Closed() && c.leavesTraces() {
		c.set.DecideNow()
	}
	c.locked(func() { c.closed = true })
	t.leave(c.remains())
	return c.set.Close()
}
