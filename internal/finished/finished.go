// Package finished tells a client's fetch tracker when its process trackers last
// finished a record of each partition. The two packages do not import each other,
// and fetch asks when it needs to know, so a record pays nothing for this.
package finished

import (
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
)

// Partition names a partition.
type Partition struct {
	Topic     string
	Partition int32
}

// Times is when each partition last had a record finished.
type Times map[Partition]time.Time

// Note keeps the later of two times.
func (t Times) Note(p Partition, at time.Time) {
	if at.After(t[p]) {
		t[p] = at
	}
}

// Client is all the trackers that report to one provider with the same client tags.
type Client struct {
	provider metric.MeterProvider
	tags     attribute.Distinct
}

// Of returns the client of a tracker.
func Of(cfg *config.Config) Client {
	tags := cfg.ClientTags()
	return Client{cfg.Provider, tags.Equivalent()}
}

type publisher struct {
	provider metric.MeterProvider
	note     func(into Times)
}

var (
	mu         sync.Mutex
	publishers = map[attribute.Distinct][]*publisher{} // The slices are never changed in place.
)

// Publish has note called at each Read, until withdraw is.
func (c Client) Publish(note func(into Times)) (withdraw func()) {
	p := &publisher{c.provider, note}
	mu.Lock()
	defer mu.Unlock()
	publishers[c.tags] = append(slices.Clip(publishers[c.tags]), p)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		publishers[c.tags] = slices.DeleteFunc(slices.Clone(publishers[c.tags]), func(other *publisher) bool { return other == p })
		if len(publishers[c.tags]) == 0 {
			delete(publishers, c.tags)
		}
	}
}

// Read returns the client's times, in the memory of an earlier result if there is one.
func (c Client) Read(into Times) Times {
	mu.Lock()
	candidates := publishers[c.tags]
	mu.Unlock()
	if into == nil {
		into = Times{}
	}
	clear(into)
	for _, p := range candidates {
		if identity.SameDestination(p.provider, c.provider) {
			p.note(into)
		}
	}
	return into
}
