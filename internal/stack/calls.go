package stack

import (
	"maps"
	"sync"
)

// Calls marks long calls, and knows what each is about until it returns. Any goroutine may use it, and the zero value is ready.
type Calls[About comparable] struct {
	mu      sync.Mutex
	running map[Mark]About
}

// Do calls f.
func (c *Calls[About]) Do(about About, f func()) {
	mark := NewMark()
	defer mark.Release()
	c.mu.Lock()
	if c.running == nil {
		c.running = map[Mark]About{}
	}
	c.running[mark] = about
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, mark)
	}()
	mark.Call(f)
}

// Running returns the calls that have not returned.
func (c *Calls[About]) Running() map[Mark]About {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.running)
}
