package groupcoord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Source is how a [Watcher] asks a cluster. Both functions run in the
// background with a deadline, List side by side for different brokers. An
// error or panic goes to [go.opentelemetry.io/otel.Handle].
type Source struct {
	// Brokers returns the ids of the cluster's brokers.
	Brokers func(ctx context.Context) ([]int32, error)

	// List returns all the groups that a broker coordinates, or an error.
	List func(ctx context.Context, broker int32) (Listing, error)
}

// Listing is one broker's groups.
type Listing struct {
	Groups []Group

	// HasStates and HasProtocols say that the broker is new enough to tell
	// them. Without states only totals are reported. Without protocols every
	// group counts as classic, and the other protocols are absent.
	HasStates, HasProtocols bool
}

// Watcher reports each broker's latest answer about its groups. A broker's
// counts are absent while its latest look-up has failed. A group that two
// brokers list, as it moves, counts at the one that listed it last.
type Watcher struct {
	set    *instrument.Set
	source Source
	gauges gauges
	age    metric.Float64ObservableGauge
	runner *lookup.Runner
	stop   context.CancelFunc

	// Collection reads published, so it never waits while a listing is counted.
	published atomic.Pointer[[]broker]

	mu      sync.Mutex
	ledger  ledger // with a shard for each broker
	brokers map[int32]*broker
}

type broker struct {
	census     // without counts if the latest look-up failed
	tags       *tags
	answeredAt time.Duration
}

// NewWatcher returns a Watcher that reports each broker's groups by state. It opens no connection,
// but asks source at once, and then at each refresh interval until it is closed.
func NewWatcher(source Source, opts ...otelkafka.Option) (*Watcher, error) {
	if source.Brokers == nil || source.List == nil {
		return nil, errors.New("groupcoord: the source needs both Brokers and List")
	}
	everyBroker := config.OptionFunc(func(c *config.Config) { c.EveryBroker = true })
	set, err := instrument.NewSet(identity.Groups, append(slices.Clip(opts), everyBroker))
	if err != nil {
		return nil, fmt.Errorf("groupcoord: %w", err)
	}
	if set.Config.RefreshInterval == 0 {
		return nil, errors.Join(errors.New("groupcoord: WithRefreshInterval: a watcher needs an interval above 0"), set.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &Watcher{
		set: set, source: source, gauges: newGauges(set), age: set.Float64Gauge(semconv.GroupsAge),
		runner: lookup.NewRunner(ctx, set.Report, set.Config.RefreshInterval, 0), stop: stop, ledger: newLedger(), brokers: map[int32]*broker{},
	}
	w.publish()
	if err := set.Register(w.collect); err != nil {
		stop()
		return nil, fmt.Errorf("groupcoord: %w", err)
	}
	go w.run(ctx)
	return w, nil
}

func (w *Watcher) run(ctx context.Context) {
	ticker := time.NewTicker(w.set.Config.RefreshInterval)
	defer ticker.Stop()
	for {
		if w.set.Recording() {
			w.round()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (w *Watcher) round() {
	// The brokers already known do not wait for the list of brokers.
	w.mu.Lock()
	known := maps.Clone(w.brokers)
	w.mu.Unlock()
	for id, b := range known {
		w.ask(id, b)
	}
	w.runner.Go("list brokers", w.followBrokers)
}

func (w *Watcher) followBrokers(ctx context.Context) error {
	ids, err := w.source.Brokers(ctx)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for id := range w.brokers {
		if !slices.Contains(ids, id) {
			delete(w.brokers, id)
			w.ledger.unload(id)
		}
	}
	for _, id := range ids {
		if w.brokers[id] == nil && id >= 0 {
			w.brokers[id] = &broker{tags: newTags(w.set.Config, semconv.BrokerID(id)), answeredAt: w.set.Now()}
			w.ask(id, w.brokers[id])
		}
	}
	w.publish()
	return nil
}

func (w *Watcher) ask(id int32, b *broker) {
	w.runner.Go(fmt.Sprintf("list groups at broker %d", id), func(ctx context.Context) error {
		// The counts go at the deadline, even if the source overruns it or panics.
		inTime := context.AfterFunc(ctx, func() { w.count(id, b, nil) })
		listing, err := w.source.List(ctx, id)
		if !inTime() {
			return cmp.Or(err, ctx.Err())
		}
		if err != nil {
			w.count(id, b, nil)
			return err
		}
		w.count(id, b, &listing)
		return nil
	})
}

// count replaces a broker's groups. A nil listing is a failed look-up.
func (w *Watcher) count(id int32, b *broker, listing *Listing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.brokers[id] != b {
		return // It has left the cluster.
	}
	defer w.publish()
	w.ledger.unload(id)
	if listing == nil {
		b.census = census{}
		return
	}
	b.census, b.answeredAt = census{newCounts(), listing.HasStates, listing.HasProtocols}, w.set.Now()
	for _, group := range listing.Groups {
		if !listing.HasProtocols {
			group.Protocol = semconv.ProtocolClassic
		}
		w.ledger.put(group.ID, id, group.kind())
	}
}

// publish hands the present counts to collection. The caller holds the lock.
func (w *Watcher) publish() {
	brokers := make([]broker, 0, len(w.brokers))
	for id, b := range w.brokers {
		published := *b
		if s := w.ledger.shards[id]; s != nil {
			published.counts = slices.Clone(s.counts)
		}
		brokers = append(brokers, published)
	}
	w.published.Store(&brokers)
}

func (w *Watcher) collect(o metric.Observer) {
	for _, b := range *w.published.Load() {
		o.ObserveFloat64(w.age, (w.set.Now() - b.answeredAt).Seconds(), b.tags.plain...)
		if b.counts != nil {
			w.gauges.observe(o, b.census, b.tags)
		}
	}
}

// Close ends the gauges and cancels the look-ups, without waiting for them. It
// may be called more than once, from any goroutine.
func (w *Watcher) Close() error {
	w.stop()
	return w.set.Close()
}
