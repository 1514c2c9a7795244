// Package fetch reports how far a consumer is behind the end of each log
// (lag, KIP-225) and ahead of its start (lead, KIP-223), in offsets and in
// seconds, and what its polls and fetches add up to. Background look-ups keep
// the values true when the application stops polling.
//
// [Wrap] goes around an application's own fetcher. [Tracker] is the same
// measurement for a consumer of any other shape, and is what the adapters use.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Tracker follows one consumer's partitions. It is safe for concurrent use.
//
// It learns which partitions are owned from [Source.Claims], or else from
// [Tracker.Assigned] and [Tracker.Revoked]. Until one of those two is called, any
// partition in a poll counts as owned, and assigned-partitions is absent.
type Tracker struct {
	set            *instrument.Set
	board          *board
	observing      []metric.ObserveOption
	recording      []metric.RecordOption
	activityGauges activityGauges

	claims    func(into []Claim) ([]Claim, bool)
	patiently report.Patient[claimList]
	refresher *refresher
	stop      context.CancelFunc

	// syncing keeps an older reading of the claims from undoing a newer one.
	// It is taken before mu.
	syncing sync.Mutex
	syncs   uint64

	mu       sync.Mutex
	owned    assignment
	explicit bool                    // ownership is told, not inferred from polls
	revoked  map[TopicPartition]bool // since the claims were last asked for
	polls    uint64
	activity activity
}

// NewTracker returns a Tracker that reports until it is closed.
func NewTracker(source Source, opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Fetch, opts)
	if err != nil {
		return nil, fmt.Errorf("fetch: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	t := &Tracker{
		set:            set,
		observing:      instrument.Observing(set.Config.ClientTags()),
		recording:      instrument.Recording(set.Config.ClientTags()),
		activityGauges: newActivityGauges(set),
		claims:         source.Claims,
		patiently:      report.Patient[claimList]{Report: set.Report, Task: "read the assignment"},
		stop:           stop,
		owned:          assignment{config: &set.Config, byName: map[string]*topic{}},
		explicit:       source.Claims != nil,
		revoked:        map[TopicPartition]bool{},
	}
	t.refresher = newRefresher(ctx, t, source)
	t.board, err = join(t)
	if err := errors.Join(err, set.Register(t.collectActivity)); err != nil {
		return nil, errors.Join(fmt.Errorf("fetch: %w", err), t.Close())
	}
	if t.claims != nil || t.refresher.interval > 0 {
		go t.refresher.run(ctx)
	}
	return t, nil
}

// Assigned adds partitions to those that the consumer owns, or updates them.
func (t *Tracker) Assigned(claims ...Claim) {
	defer t.Refresh()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.explicit = true
	now := t.set.Now()
	for i := range claims {
		if p := t.own(claims[i].TopicPartition); p != nil {
			p.adopt(&claims[i], false, now)
		}
	}
}

// Revoked ends the series of partitions that were revoked or lost.
func (t *Tracker) Revoked(partitions ...TopicPartition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.explicit = true
	for _, tp := range partitions {
		if t.claims != nil {
			t.revoked[tp] = true
		}
		if p := t.owned.find(tp); p != nil {
			t.owned.remove(p)
		}
	}
}

// Moved records a seek in an owned partition.
// If position is unknown, lag and lead are absent until the next poll.
func (t *Tracker) Moved(tp TopicPartition, position Offset) {
	defer t.Refresh()
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.owned.find(tp)
	if p == nil && t.claims != nil {
		p = t.own(tp)
	}
	if p != nil {
		t.polls++
		p.moveTo(position, t.set.Now())
		p.poll, p.due, p.expected, p.lastStamp = t.polls, true, position, 0
		p.opened = true
	}
}

// Refresh has the claims read again and new partitions looked up, without
// waiting for either. Call it when the assignment may have changed.
func (t *Tracker) Refresh() { t.refresher.wake() }

// Close ends the gauges and cancels the look-ups, without waiting for them. It
// may be called more than once, from any goroutine.
func (t *Tracker) Close() error {
	t.stop()
	return errors.Join(t.board.leave(t), t.set.Close())
}

// own returns the state of tp, adding it if need be, or nil if tp names no partition.
func (t *Tracker) own(tp TopicPartition) *partition {
	p := t.owned.find(tp)
	if p == nil && tp.wellFormed() {
		p = t.owned.add(tp)
		p.movedAt, p.due = t.set.Now(), true
	}
	return p
}
