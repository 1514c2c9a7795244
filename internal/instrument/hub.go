package instrument

import (
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Hub is the one object that the wrappers of a provider have in common: their client
// ids, the callbacks that they share, their facts, and the verdict on those.
type Hub struct {
	key hubKey

	// hubs.mu guards these.
	uses      int  // The Hub is forgotten with the last.
	unlimited bool // the provider is known to have no limit on series
	ids       identity.Table

	// Either says that some reader wants what the wrappers find out: it has collected, or has found the Hub by [Finder.Search].
	collected, searched atomic.Bool

	// mu guards the rest. It is never held during a call to the SDK, and no tracker's lock is held to take it.
	mu        sync.Mutex
	callbacks []callback
	clients   map[verdict.Name]*client
	watch     *watch // nil while there are no clients
	judges    []*judge

	ledger ledger // Only the first judge uses it, under its own lock.
}

// hubKey stands for a provider without keeping it alive. Providers that cannot be
// compared count as one if their types are equal: a needless suffix is better than a lost series.
type hubKey struct {
	kind    reflect.Type
	address uintptr
	value   metric.MeterProvider // if it is no pointer
}

func keyOf(provider metric.MeterProvider) hubKey {
	switch value := reflect.ValueOf(provider); {
	case value.Kind() == reflect.Pointer:
		return hubKey{kind: value.Type(), address: value.Pointer()}
	case value.Comparable():
		return hubKey{value: provider}
	default:
		return hubKey{kind: value.Type()}
	}
}

var (
	hubs = struct {
		mu  sync.Mutex
		all map[hubKey]*Hub
	}{all: map[hubKey]*Hub{}}

	// placeholder is the global provider until one is set, and then forwards to that.
	placeholder = keyOf(otel.GetMeterProvider())
)

// destination returns the provider that records for provider end up at.
func destination(provider metric.MeterProvider) metric.MeterProvider {
	if keyOf(provider) == placeholder {
		return otel.GetMeterProvider()
	}
	return provider
}

// hubsOf returns the Hubs whose records end up where provider's do, and first the one that new wrappers join. There are
// two only if the global provider was in use, under its own name, before it was set. The caller holds the lock.
func hubsOf(provider metric.MeterProvider) (found []*Hub) {
	key := keyOf(destination(provider))
	if early := hubs.all[placeholder]; early != nil && key != placeholder && key == keyOf(otel.GetMeterProvider()) {
		found = append(found, early)
	}
	if hubs.all[key] == nil && len(found) == 0 {
		hubs.all[key] = newHub(key)
	}
	if h := hubs.all[key]; h != nil {
		found = append(found, h)
	}
	return found
}

func newHub(key hubKey) *Hub {
	h := &Hub{key: key, ids: identity.Table{}, clients: map[verdict.Name]*client{}}
	h.judges = []*judge{{hub: h, journal: journal.New(false)}}
	return h
}

// use keeps a Hub that the caller already has a use of, until one more call of release.
func (h *Hub) use() {
	hubs.mu.Lock()
	defer hubs.mu.Unlock()
	h.uses++
}

// release ends one use, after calling last under the lock if that is not nil.
func (h *Hub) release(last func()) {
	hubs.mu.Lock()
	defer hubs.mu.Unlock()
	if last != nil {
		last()
	}
	if h.uses--; h.uses == 0 && hubs.all[h.key] == h {
		delete(hubs.all, h.key)
	}
}

// Reserve gives c the first of id, id-2, id-3 and so on that is free in all of scopes, for wrappers that are yet to
// be made. Until release is called, only a Config with the result's Reservation can have that id.
func Reserve(c config.Config, scopes ...identity.Scope) (reserved config.Config, release func()) {
	if c.Reservation == nil {
		c.Reservation = new(config.Reservation)
	}
	_, reserved, release = hold(c, true, scopes...)
	return reserved, release
}

func hold(c config.Config, reserved bool, scopes ...identity.Scope) (_ *Hub, _ config.Config, release func()) {
	hubs.mu.Lock()
	defer hubs.mu.Unlock()
	related := hubsOf(c.Provider)
	tables := make([]identity.Table, len(related))
	for i, h := range related {
		tables[i] = h.ids
	}
	if len(scopes) > 0 {
		c.ClientID = identity.Free(c, tables, scopes...)
	}
	h := related[0]
	h.uses++
	h.ids.Hold(&c, reserved, scopes...)
	return h, c, sync.OnceFunc(func() { h.release(func() { h.ids.Release(&c) }) })
}

// DefaultSeriesLimit is where the SDK starts to fold a metric's series into one.
const DefaultSeriesLimit = 2000

// TooManySeries is the warning for a metric that has reached DefaultSeriesLimit.
func TooManySeries(n int) error {
	return fmt.Errorf("kafka-otel: a metric has %d series, and since v1.44 the SDK by default folds all past the worst %d into one: "+
		"unless you have done so, give your MeterProvider sdkmetric.WithCardinalityLimit(0), or use otelkafka.WithPartitionTag(false)",
		n, DefaultSeriesLimit)
}

// Unlimited notes that provider has no limit on series, which cannot be asked of a provider, and returns it.
func Unlimited[P any, Provider interface {
	*P
	metric.MeterProvider
}](provider Provider) Provider {
	hubs.mu.Lock()
	defer hubs.mu.Unlock()
	key := keyOf(provider)
	h := newHub(key) // An older one is of a provider that had this address.
	h.uses, h.unlimited, hubs.all[key] = 1, true, h
	runtime.AddCleanup((*P)(provider), func(h *Hub) { h.release(func() { h.unlimited = false }) }, h)
	return provider
}

// IsUnlimited reports whether the provider is known to have no limit on series.
func (s *Set) IsUnlimited() bool {
	hubs.mu.Lock()
	defer hubs.mu.Unlock()
	h := hubs.all[keyOf(destination(s.Config.Provider))]
	return h != nil && h.unlimited
}
