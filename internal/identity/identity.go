// Package identity keeps two live wrappers from reporting the same series.
// Go clients share default ids, and the SDK lets equal tags overwrite each
// other without a word.
package identity

import (
	"cmp"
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
	Process   Scope = "process"
	Produce   Scope = "produce"
	Groups    Scope = "groupcoord"
	GroupLag  Scope = "grouplag"
	Raft      Scope = "raftctl"
)

// holder is a wrapper that reports in one scope, or a reservation for one.
type holder struct {
	scope    Scope
	config   *config.Config
	reserved bool
}

var (
	mu      sync.Mutex
	holders = map[attribute.Distinct][]holder{} // by their client tags

	// placeholder forwards to the global provider once one is set.
	placeholder = otel.GetMeterProvider()
)

// Claim gives c the first of id, id-2, id-3 and so on that is free in scope,
// and holds it until release is called.
func Claim(c config.Config, scope Scope) (claimed config.Config, release func()) {
	return hold(c, false, scope)
}

// Reserve is Claim for wrappers that are yet to be made, with one id in all of
// scopes. Only a Config with the result's Reservation can then claim that id.
func Reserve(c config.Config, scopes ...Scope) (reserved config.Config, release func()) {
	if c.Reservation == nil {
		c.Reservation = new(config.Reservation)
	}
	return hold(c, true, scopes...)
}

func hold(c config.Config, reserved bool, scopes ...Scope) (_ config.Config, release func()) {
	mu.Lock()
	defer mu.Unlock()
	id := c.Client()
	c.ClientID = id
	for n := 2; slices.ContainsFunc(scopes, func(s Scope) bool { return taken(s, &c) }); n++ {
		c.ClientID = id + "-" + strconv.Itoa(n)
	}
	key := keyOf(&c)
	for _, scope := range scopes {
		holders[key] = append(holders[key], holder{scope, &c, reserved})
	}
	return c, func() {
		mu.Lock()
		defer mu.Unlock()
		holders[key] = slices.DeleteFunc(holders[key], func(h holder) bool { return h.config == &c })
		if len(holders[key]) == 0 {
			delete(holders, key)
		}
	}
}

func keyOf(c *config.Config) attribute.Distinct {
	tags := c.ClientTags()
	return tags.Equivalent()
}

func taken(scope Scope, c *config.Config) bool {
	return slices.ContainsFunc(holders[keyOf(c)], func(h holder) bool {
		ours := h.reserved && h.config.Reservation == c.Reservation
		return !ours && h.collides(scope, c) && SameDestination(h.config.Provider, c.Provider)
	})
}

// collides reports whether c, which has h's client tags, must take another id in scope.
func (h holder) collides(scope Scope, c *config.Config) bool {
	held := h.config
	if h.scope == Fetch && (scope == Rebalance || scope == Process) {
		// Fetch has no thread-id, so another thread's fetch tracker will get a
		// suffix. Its other trackers get the same, so that they stay together.
		return held.ThreadID != "" && c.ThreadID != "" && held.ThreadID != c.ThreadID
	}
	switch {
	case h.scope != scope:
		return false
	case scope == Rebalance || scope == Process || scope == Raft:
		return cmp.Or(held.ThreadID, held.ClientID) == cmp.Or(c.ThreadID, c.ClientID)
	case scope == Groups:
		return held.EveryBroker || c.EveryBroker || slices.Equal(held.Broker, c.Broker)
	default:
		return true
	}
}

// Destination returns the provider that records for provider end up at.
func Destination(provider metric.MeterProvider) metric.MeterProvider {
	if same(provider, placeholder) {
		return otel.GetMeterProvider()
	}
	return provider
}

// SameDestination reports whether records for two providers end up at one.
func SameDestination(a, b metric.MeterProvider) bool { return same(Destination(a), Destination(b)) }

// same takes providers that cannot be compared as equal if their types are:
// a needless suffix is better than a lost series.
func same(a, b metric.MeterProvider) bool {
	if reflect.ValueOf(a).Comparable() && reflect.ValueOf(b).Comparable() {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}
