package fetch

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

// board reports all the Trackers of one provider from one callback. The SDK
// keeps the first series of a metric and folds the rest, so every client's
// records-lag-max must be observed before any partition's.
type board struct {
	provider metric.MeterProvider
	register func() error
	set      *instrument.Set
	gauges   gauges
	warned   sync.Once

	mu       sync.Mutex
	trackers []*Tracker
	spare    [][]snapshot // one for each reader that has collected at once
}

var boards struct {
	sync.Mutex
	all []*board
}

// join adds t to the board of its provider.
func join(t *Tracker) (*board, error) {
	provider := t.set.Config.Provider
	shareable := reflect.ValueOf(provider).Comparable()
	boards.Lock()
	i := slices.IndexFunc(boards.all, func(b *board) bool { return shareable && b.provider == provider })
	if i < 0 {
		i, boards.all = len(boards.all), append(boards.all, newBoard(provider))
	}
	b := boards.all[i]
	b.change(func() { b.trackers = append(slices.Clip(b.trackers), t) })
	boards.Unlock()
	return b, b.register() // It can wait for a collection, so no lock is held.
}

func newBoard(provider metric.MeterProvider) *board {
	b := &board{provider: provider}
	b.register = sync.OnceValue(func() error {
		b.set = instrument.NewSharedSet(identity.Fetch, provider)
		b.gauges = newGauges(b.set)
		return b.set.Register(b.collect)
	})
	return b
}

func (b *board) change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

// leave takes t off the board, and unregisters a board that is then empty.
func (b *board) leave(t *Tracker) error {
	var empty bool
	boards.Lock()
	b.change(func() {
		b.trackers = slices.DeleteFunc(slices.Clone(b.trackers), func(other *Tracker) bool { return other == t })
		empty = len(b.trackers) == 0
	})
	if empty {
		boards.all = slices.DeleteFunc(boards.all, func(other *board) bool { return other == b })
	}
	boards.Unlock()
	if empty {
		return b.set.Close()
	}
	return nil
}

func (b *board) collect(o metric.Observer) {
	var trackers []*Tracker
	var snapshots []snapshot
	b.change(func() {
		if n := len(b.spare); n > 0 {
			snapshots, b.spare = b.spare[n-1], b.spare[:n-1]
		}
		trackers = b.trackers
	})
	if len(snapshots) != len(trackers) {
		snapshots = make([]snapshot, len(trackers))
	}
	defer b.change(func() { b.spare = append(b.spare, snapshots) })

	series := len(trackers)
	for i, t := range trackers {
		snapshots[i].take(t)
		b.gauges.observeClient(o, &snapshots[i])
		series += len(snapshots[i].readings)
	}
	for i := range snapshots {
		for j := range snapshots[i].readings {
			b.gauges.observeReading(o, &snapshots[i].readings[j])
		}
	}
	if series >= instrument.DefaultSeriesLimit && !instrument.IsUnlimited(b.provider) {
		b.warned.Do(func() { go otel.Handle(tooManySeries(series)) }) // The handler is application code.
	}
}

func tooManySeries(n int) error {
	return fmt.Errorf("kafka-otel: a metric has %d series, and by default the SDK folds all past %d into one wrong value: "+
		"unless you have done so, give your MeterProvider sdkmetric.WithCardinalityLimit(0), or use otelkafka.WithPartitionTag(false)",
		n, instrument.DefaultSeriesLimit)
}
