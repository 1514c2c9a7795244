// Package grouplag reports how far behind every group of a cluster is, from its
// commits. It runs outside the consumers, so it goes on when they are dead.
//
// Most programs call otelkgo.WatchLag, or run the command kafka-otel.
//
// # Requests
//
// A steady round is one Metadata request, and to each broker one ListGroups, two ListOffsets, and one OffsetFetch
// for every 500 groups. A broker before 3.0 needs an OffsetFetch for each group. Each partition is looked up once,
// however many groups read it. Members are looked up when a group's state changes and in every sixth round, and
// up to two more requests find the age of the backlogs.
//
// A failed round deletes nothing: the values stay as they were, group-offsets-age grows, and only the time until
// loss runs on. If a group commits while its partition's leader is silent, its lag there becomes unknown.
//
// # Lag that is not known
//
// A partition counts in group-unknown-partitions if it has no commit, its commit is past the end, or its share lag
// is -1. The records of a partition without a commit are no lag, since Kafka does not say where the group would
// begin, or whether it reads them at all. A group that reads no topics, such as Connect's, has only a state and members.
//
// Kafka leaves out the commits on a topic that the watcher may not describe. Its partitions count as unknown only if
// the watcher has seen those commits, or a member that reads the topic. A KIP-848, share or streams group that reads such
// a topic has no group-members, and one unknown partition under an empty topic.
//
// # Limits on series
//
// If the provider has a cardinality limit, each metric keeps its worst series, and chooses among equal ones by their
// names. Take a topic's lag from group-lag-sum, which also counts the partitions that were cut.
package grouplag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "grouplag"

// maxSeries is how many series of group-lag a watcher reports. With more
// commits than that it says so once, and sums them per topic.
const maxSeries = 500_000

// Watcher asks a cluster in rounds, and reports the latest answers. It only reads.
type Watcher struct {
	set      *instrument.Set
	source   Source
	interval time.Duration
	runner   *lookup.Runner
	stop     func() // runs once
	leave    func(remains *Watcher)

	// firstErr is written before firstDone is closed.
	firstDone chan struct{}
	firstErr  error
	closed    <-chan struct{}

	// mu is held only to change or copy cluster, never during a request.
	mu      sync.Mutex
	cluster *cluster
}

// NewWatcher returns a Watcher that reports each group's lag, lead and members. It opens no
// connection, but asks source at once, and then at each refresh interval until it is closed. The
// client-id tag names the watcher and group-id the watched group, so [otelkafka.WithGroupID] does
// nothing here.
func NewWatcher(source Source, opts ...otelkafka.Option) (*Watcher, error) {
	if source.Metadata == nil || source.List == nil || source.Commits == nil || source.Bounds == nil {
		return nil, errors.New("grouplag: the source needs Metadata, List, Commits and Bounds")
	}
	noGroup := config.OptionFunc(func(c *config.Config) { c.GroupID = "" })
	set, err := instrument.NewSet(identity.GroupLag, append(slices.Clip(opts), noGroup))
	if err != nil {
		return nil, fmt.Errorf("grouplag: %w", err)
	}
	cluster, err := newCluster(set.Config, source.Peek != nil)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("grouplag: %w", err), set.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watcher{
		set: set, source: source, interval: set.Config.RefreshInterval, cluster: cluster,
		runner:    lookup.NewRunner(ctx, set.Report, set.Config.RefreshInterval, source.Timeout),
		firstDone: make(chan struct{}), closed: ctx.Done(),
	}
	w.stop = sync.OnceFunc(func() {
		cancel()
		if source.Close != nil {
			source.Close()
		}
	})
	w.leave, err = watchers.Join(set, set.Config.ClientTags(), w, func(*Watcher) {}) // A watcher has no totals to pass on.
	if err := errors.Join(err, set.Testify(instrument.Witness{Describe: w.describe, Explain: w.explain, Group: w.partitionsOf, Offsets: w.offsets})); err != nil {
		cancel()
		w.leave(nil)
		return nil, errors.Join(fmt.Errorf("grouplag: %w", err), set.Close())
	}
	go w.run()
	return w, nil
}

// run does not wait for a round to end, so that a broker that hangs delays no other.
func (w *Watcher) run() {
	ticker := time.NewTicker(w.interval)
	defer ticker.Stop()
	for number := 0; ; {
		if w.set.Recording() {
			r := &round{Watcher: w, number: number, began: w.set.Now()}
			number++
			go func() {
				if err := r.run(); r.number == 0 {
					w.firstErr = err
					close(w.firstDone)
				}
			}()
		}
		select {
		case <-w.closed:
			return
		case <-ticker.C:
		}
	}
}

// Wait returns when the first round has ended, with all that failed in it. It is
// for a program that reads the metrics once. No round begins while the provider has no reader.
func (w *Watcher) Wait(ctx context.Context) error {
	select {
	case <-w.firstDone:
		return w.firstErr
	case <-w.closed:
		return errors.New("grouplag: the watcher is closed")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// locked calls f with the time, under the lock.
func (w *Watcher) locked(f func(c *cluster, now time.Duration)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f(w.cluster, w.set.Now())
}

// Close ends the gauges and cancels the look-ups, without waiting for them. It
// may be called more than once, from any goroutine.
func (w *Watcher) Close() error {
	w.stop()
	w.leave(nil)
	return w.set.Close()
}
