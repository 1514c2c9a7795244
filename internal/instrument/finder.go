package instrument

import (
	"context"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/metric"
)

// Finder learns which Hubs report to a reader, since the SDK does not tell a reader its provider.
// The zero value has found none, and any goroutine may use it.
type Finder struct {
	mu    sync.Mutex
	found []*Hub
	tried map[*Hub]hubKey // in vain by Search, with the provider that it then led to
}

type finderKey struct{}

// Context returns the context for a collection, in which each of our callbacks introduces its Hub.
func (f *Finder) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, finderKey{}, f)
}

// TablesObserver is the observer of a collection that a Finder has begun. That is for
// tables that people read, so a callback may leave out the series that none of them shows.
type TablesObserver struct{ metric.Observer }

// introduce returns the observer for the callback.
func (h *Hub) introduce(ctx context.Context, o metric.Observer) metric.Observer {
	h.collected.Store(true)
	if f, ok := ctx.Value(finderKey{}).(*Finder); ok {
		f.add(h)
		return TablesObserver{o}
	}
	return o
}

func (f *Finder) add(h *Hub) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.found, h) {
		f.found = append(f.found, h)
	}
}

// Hubs returns those that were found, and that have wrappers now.
func (f *Finder) Hubs() []*Hub {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.found = slices.DeleteFunc(f.found, func(h *Hub) bool { return h.provider() == nil })
	return slices.Clone(f.found)
}

// Search is for when no callback of ours runs, since a View drops all our metrics. It
// adds each Hub that no collection has reached, if hasReader says so of its provider.
func (f *Finder) Search(hasReader func(provider metric.MeterProvider) bool) {
	hubs.mu.Lock()
	all := slices.Collect(maps.Values(hubs.all))
	hubs.mu.Unlock()
	f.mu.Lock()
	before, tried := f.tried, map[*Hub]hubKey{}
	f.mu.Unlock()
	for _, h := range all {
		provider := h.provider()
		if provider == nil || h.collected.Load() {
			continue
		}
		provider = destination(provider)
		if before[h] == keyOf(provider) || !hasReader(provider) {
			tried[h] = keyOf(provider)
			continue
		}
		h.searched.Store(true)
		f.add(h)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tried = tried
}

// provider is nil while the Hub has no wrappers.
func (h *Hub) provider() metric.MeterProvider {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.clients {
		return c.witnesses[0].config.Provider
	}
	return nil
}
