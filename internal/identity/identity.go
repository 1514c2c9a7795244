// Package identity keeps two live wrappers from reporting the same series.
// Go clients share default ids, and the SDK lets equal tags overwrite each
// other without a word.
package identity

import (
	"reflect"
	"slices"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
)

// Scope is an instrumenting package. Different scopes share no metric.
type Scope string

// The scopes.
const (
	Fetch     Scope = "fetch"
	Rebalance Scope = "rebalance"
	Groups    Scope = "groupcoord"
	Raft      Scope = "raftctl"
)

type series struct {
	scope Scope
	tags  attribute.Distinct
}

func (s Scope) series(c config.Config) series {
	var tags attribute.Set
	switch s {
	case Rebalance, Raft:
		tags = c.ThreadTags()
	case Groups:
		tags = c.ClientTags(c.Broker...)
	default:
		tags = c.ClientTags()
	}
	return series{s, tags.Equivalent()}
}

type holder struct{ provider metric.MeterProvider }

var (
	mu      sync.Mutex
	holders = map[series][]*holder{}

	// placeholder forwards to the global provider once one is set.
	placeholder = otel.GetMeterProvider()
)

// Claim gives c the first of id, id-2, id-3 and so on that is free in every
// one of scopes, and holds it until release is called.
func Claim(c config.Config, scopes ...Scope) (claimed config.Config, release func()) {
	if c.Claimed {
		return c, func() {}
	}
	mu.Lock()
	defer mu.Unlock()

	id := c.Client()
	c.ClientID, c.Claimed = id, true
	for n := 2; slices.ContainsFunc(scopes, func(s Scope) bool { return taken(s.series(c), c.Provider) }); n++ {
		c.ClientID = id + "-" + strconv.Itoa(n)
	}
	self := &holder{c.Provider}
	for _, scope := range scopes {
		key := scope.series(c)
		holders[key] = append(holders[key], self)
	}
	return c, func() {
		mu.Lock()
		defer mu.Unlock()
		for _, scope := range scopes {
			key := scope.series(c)
			holders[key] = slices.DeleteFunc(holders[key], func(h *holder) bool { return h == self })
			if len(holders[key]) == 0 {
				delete(holders, key)
			}
		}
	}
}

func taken(key series, provider metric.MeterProvider) bool {
	return slices.ContainsFunc(holders[key], func(h *holder) bool {
		return same(Destination(h.provider), Destination(provider))
	})
}

// Destination returns the provider that records for provider end up at.
func Destination(provider metric.MeterProvider) metric.MeterProvider {
	if same(provider, placeholder) {
		return otel.GetMeterProvider()
	}
	return provider
}

// same takes providers that cannot be compared as equal if their types are:
// a needless suffix is better than a lost series.
func same(a, b metric.MeterProvider) bool {
	if reflect.ValueOf(a).Comparable() && reflect.ValueOf(b).Comparable() {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}
