package instrument

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
)

// Shared reports all the members that one provider has in a scope from one
// callback. The SDK runs callbacks in turn, so only then can the members share
// a deadline and choose the order of their series. And only then does every
// collection see a total exactly once, while it passes from one wrapper to the next.
type Shared[M comparable] struct {
	Scope identity.Scope

	// Instruments makes a provider's instruments from set, and returns its
	// callback. That is to report only the totals of members that have closed.
	Instruments func(set *Set) (collect func(o metric.Observer, open, closed []M))

	mu        sync.Mutex // guards callbacks, and is held to change their members
	callbacks []*sharedCallback[M]
}

type sharedCallback[M comparable] struct {
	provider metric.MeterProvider
	register func() (*Set, error)        // runs once
	members  atomic.Pointer[[]member[M]] // never changed in place, so collection takes no lock
	readers  readers
}

type member[M comparable] struct {
	value  M
	tags   attribute.Distinct
	expiry Expiry // the zero value while it is open
}

// Join adds value, whose totals have tags, to the callback of set's provider. If a
// member with those tags has closed and is still reported, value takes its place,
// and inherit is called first. Call leave also after an error, and before set is
// closed. It takes what stays behind to report the totals, or the zero value if there are none.
func (s *Shared[M]) Join(set *Set, tags attribute.Set, value M, inherit func(closed M)) (leave func(remains M), _ error) {
	joined := member[M]{value: value, tags: tags.Equivalent()}
	s.mu.Lock()
	c := s.callbackOf(set.Config.Provider)
	set.readers = &c.readers
	members := c.present()
	if i := slices.IndexFunc(members, func(m member[M]) bool { return m.tags == joined.tags && m.expiry.Running() }); i >= 0 {
		inherit(members[i].value)
		members = slices.Delete(members, i, i+1)
	}
	c.members.Store(new(append(members, joined)))
	s.mu.Unlock()

	_, err := c.register() // It can wait for a collection, so no lock is held.
	var once sync.Once
	return func(remains M) { once.Do(func() { s.leave(c, joined, remains, set.Expiry()) }) }, err
}

// callbackOf is called under the lock.
func (s *Shared[M]) callbackOf(provider metric.MeterProvider) *sharedCallback[M] {
	shareable := reflect.ValueOf(provider).Comparable()
	if i := slices.IndexFunc(s.callbacks, func(c *sharedCallback[M]) bool { return shareable && c.provider == provider }); i >= 0 {
		return s.callbacks[i]
	}
	c := &sharedCallback[M]{provider: provider}
	c.members.Store(new([]member[M]))
	c.register = sync.OnceValues(func() (*Set, error) {
		set := newSet(s.Scope, config.Config{Provider: provider}, func() {})
		set.readers = &c.readers
		collect := s.Instruments(set)
		return set, set.Register(func(o metric.Observer) { s.collect(c, collect, o) })
	})
	s.callbacks = append(s.callbacks, c)
	return c
}

func (s *Shared[M]) collect(c *sharedCallback[M], collect func(o metric.Observer, open, closed []M), o metric.Observer) {
	members, now := *c.members.Load(), time.Now()
	open, closed := make([]M, 0, len(members)), []M(nil)
	for _, m := range members {
		switch {
		case !m.expiry.Running():
			open = append(open, m.value)
		case !c.readers.past(m.expiry, now):
			closed = append(closed, m.value)
		}
	}
	if len(open)+len(closed) < len(members) {
		go s.sweep(c) // Unregistering from inside a callback would deadlock.
	}
	collect(o, open, closed)
}

// present returns a copy of the members, without those that have expired.
func (c *sharedCallback[M]) present() []member[M] {
	now := time.Now()
	return slices.DeleteFunc(slices.Clone(*c.members.Load()), func(m member[M]) bool { return c.readers.past(m.expiry, now) })
}

func (s *Shared[M]) leave(c *sharedCallback[M], joined member[M], remains M, expiry Expiry) {
	var nothing M
	s.mu.Lock()
	members := slices.DeleteFunc(c.present(), func(m member[M]) bool { return m == joined })
	if remains != nothing {
		members = append(members, member[M]{remains, joined.tags, expiry})
		time.AfterFunc(time.Until(expiry.latest()), func() { s.sweep(c) }) // The provider may never collect again.
	}
	c.members.Store(&members)
	s.mu.Unlock()
	s.sweep(c)
}

// sweep drops the members that have expired, and the callback with the last one.
func (s *Shared[M]) sweep(c *sharedCallback[M]) {
	s.mu.Lock()
	members := c.present()
	c.members.Store(&members)
	if len(members) == 0 {
		s.callbacks = slices.DeleteFunc(s.callbacks, func(other *sharedCallback[M]) bool { return other == c })
	}
	s.mu.Unlock()
	if len(members) == 0 {
		set, _ := c.register()
		if err := set.Close(); err != nil {
			set.Report.Error("unregister", err)
		}
	}
}
