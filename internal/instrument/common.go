package instrument

import (
	"runtime"
	"sync"
	"weak"
)

// Common holds values that the wrappers of one provider have in common. Each
// lasts for as long as a wrapper keeps it. The zero value is ready for use.
type Common[K comparable, V any] struct {
	mu  sync.Mutex
	all map[commonKey[K]]weak.Pointer[V]
}

type commonKey[K comparable] struct {
	hub weak.Pointer[Hub]
	key K
}

// Get returns the value under key for the provider of s, which at first is the zero value.
func (c *Common[K, V]) Get(s *Set, key K) *V {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := commonKey[K]{weak.Make(s.hub), key}
	if value := c.all[at].Value(); value != nil {
		return value
	}
	if c.all == nil {
		c.all = map[commonKey[K]]weak.Pointer[V]{}
	}
	value := new(V)
	c.all[at] = weak.Make(value)
	runtime.AddCleanup(value, c.forget, at)
	return value
}

func (c *Common[K, V]) forget(at commonKey[K]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all[at].Value() == nil { // Otherwise a new one has taken its place.
		delete(c.all, at)
	}
}
