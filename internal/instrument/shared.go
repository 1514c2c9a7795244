package instrument

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
)

// Shared reports all the members that one provider has in a scope from one
// callback. The SDK runs callbacks in turn, so only then can the members share
// a deadline, and choose the order of their series.
type Shared[M comparable] struct {
	Scope identity.Scope

	// Instruments makes a provider's instruments from set, and returns its callback.
	Instruments func(set *Set) (collect func(o metric.Observer, members []M))

	mu        sync.Mutex // guards callbacks, and is held to change their members
	callbacks []*sharedCallback[M]
}

type sharedCallback[M comparable] struct {
	provider metric.MeterProvider
	register func() (*Set, error) // runs once
	members  atomic.Pointer[[]M]  // never changed in place, so collection takes no lock
}

// Join adds member to the callback of provider. Call leave also after an error.
func (s *Shared[M]) Join(provider metric.MeterProvider, member M) (leave func() error, _ error) {
	shareable := reflect.ValueOf(provider).Comparable()
	s.mu.Lock()
	i := slices.IndexFunc(s.callbacks, func(c *sharedCallback[M]) bool { return shareable && c.provider == provider })
	if i < 0 {
		i, s.callbacks = len(s.callbacks), append(s.callbacks, s.newCallback(provider))
	}
	c := s.callbacks[i]
	c.members.Store(new(append(slices.Clip(*c.members.Load()), member)))
	s.mu.Unlock()

	set, err := c.register() // It can wait for a collection, so no lock is held.
	return func() error {
		if s.remove(c, member) {
			return set.Close()
		}
		return nil
	}, err
}

func (s *Shared[M]) newCallback(provider metric.MeterProvider) *sharedCallback[M] {
	c := &sharedCallback[M]{provider: provider}
	c.members.Store(new([]M))
	c.register = sync.OnceValues(func() (*Set, error) {
		set := newSet(s.Scope, config.Config{Provider: provider}, func() {})
		collect := s.Instruments(set)
		return set, set.Register(func(o metric.Observer) { collect(o, *c.members.Load()) })
	})
	return c
}

func (s *Shared[M]) remove(c *sharedCallback[M], member M) (empty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := slices.DeleteFunc(slices.Clone(*c.members.Load()), func(other M) bool { return other == member })
	c.members.Store(&rest)
	if len(rest) == 0 {
		s.callbacks = slices.DeleteFunc(s.callbacks, func(other *sharedCallback[M]) bool { return other == c })
	}
	return len(rest) == 0
}
