// Package groupcoord reports how many groups are in each state (KIP-180).
//
// For a coordinator written in Go, [Wrap] goes around it, and [Tracker] is the
// same measurement for one of any other shape. For a Kafka cluster, a
// [Watcher] asks the brokers in the background; otelkgo.WatchGroups makes one.
package groupcoord

import (
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "groupcoord"

// Tracker counts the groups of a coordinator that reports each change. Counts
// are exact at every collection. It is safe for concurrent use.
type Tracker struct {
	set        *instrument.Set
	gauges     gauges
	tags       *tags
	rebalances metric.Int64ObservableCounter

	mu        sync.Mutex
	ledger    ledger
	completed int64
}

// NewTracker returns a Tracker with no groups, which reports their number by state until it is
// closed. It opens no connection.
func NewTracker(opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Groups, opts)
	if err != nil {
		return nil, fmt.Errorf("groupcoord: %w", err)
	}
	t := &Tracker{
		set: set, gauges: newGauges(set), tags: newTags(set.Config, set.Config.Broker...),
		rebalances: set.Counter(semconv.GroupCompletedRebalanceCount), ledger: newLedger(),
	}
	if err := set.Register(t.collect); err != nil {
		return nil, fmt.Errorf("groupcoord: %w", err)
	}
	return t, nil
}

// Updated records that a group was created, loaded or changed. A classic group
// that goes from rebalancing to Stable has completed a rebalance.
func (t *Tracker) Updated(group Group) {
	to := group.kind()
	t.mu.Lock()
	defer t.mu.Unlock()
	from := t.ledger.put(group.ID, group.Shard, to)
	rebalancing := from.state == semconv.StatePreparingRebalance || from.state == semconv.StateCompletingRebalance
	if rebalancing && kinds[to] == (kind{semconv.ProtocolClassic, semconv.StateStable}) {
		t.completed++
	}
}

// Deleted records that a group is gone. A Dead group counts until then.
func (t *Tracker) Deleted(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ledger.remove(id)
}

// Unloaded records that the coordinator no longer has a shard's groups.
func (t *Tracker) Unloaded(shard int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ledger.unload(shard)
}

func (t *Tracker) collect(o metric.Observer) {
	t.mu.Lock()
	total, completed := slices.Clone(t.ledger.total), t.completed
	t.mu.Unlock()
	t.gauges.observe(o, census{total, true, true}, t.tags)
	o.ObserveInt64(t.rebalances, completed, t.tags.plain...)
}

// Close ends the gauges. It may be called more than once, from any goroutine.
func (t *Tracker) Close() error { return t.set.Close() }
