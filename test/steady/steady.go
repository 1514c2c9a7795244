// Package steady is a cluster for a real watcher to look at, whose records arrive and are consumed at
// exact rates. It is for tests on the fake clock, which can then expect exact forecasts.
package steady

import (
	"slices"
	"sync"
	"time"
)

const (
	// Topic is the cluster's only one.
	Topic = "orders"

	// commitEvery is how many seconds lie between two commits, as by the clients' default.
	commitEvery = 5

	// backlogAge is that of the records which the cluster begins with.
	backlogAge = time.Minute
)

// Cluster moves once a second. Any goroutine may use it.
type Cluster struct {
	id    string
	began time.Time

	mu     sync.Mutex
	input  []int64   // records a second, by partition
	ends   [][]int64 // by second, and then by partition
	groups map[string]*group
	silent bool
}

type group struct {
	consumers     int
	speed         int64
	done, commits []int64 // by partition
}

// New returns a cluster whose topic has a partition for each number of records.
func New(id string, records ...int64) *Cluster {
	return &Cluster{id: id, began: time.Now(), input: make([]int64, len(records)), ends: [][]int64{records}, groups: map[string]*group{}}
}

// Feed has that many records a second arrive on each partition from now on. A single rate is for them all.
func (c *Cluster) Feed(rates ...int64) {
	c.now(func() {
		for p := range c.input {
			c.input[p] = rates[p%len(rates)]
		}
	})
}

// Run gives a group that many consumers from now on, of which each does speed records a second. A new group begins at offset 0.
func (c *Cluster) Run(name string, consumers int, speed int64) {
	c.now(func() {
		if c.groups[name] == nil {
			c.groups[name] = &group{done: make([]int64, len(c.input)), commits: make([]int64, len(c.input))}
		}
		c.groups[name].consumers, c.groups[name].speed = consumers, speed
	})
}

// Silence says whether every request fails from now on. Records still arrive and are consumed.
func (c *Cluster) Silence(silent bool) { c.now(func() { c.silent = silent }) }

// now plays the seconds that have passed, and then calls f under the lock.
func (c *Cluster) now(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for second := len(c.ends); second <= int(time.Since(c.began)/time.Second); second++ {
		ends := slices.Clone(c.ends[second-1])
		for p, rate := range c.input {
			ends[p] += rate
		}
		c.ends = append(c.ends, ends)
		for _, g := range c.groups {
			for consumer := range g.consumers {
				g.work(g.partitionsOf(consumer), ends)
			}
			if second%commitEvery == 0 {
				copy(g.commits, g.done)
			}
		}
	}
	f()
}

func (g *group) partitionsOf(consumer int) (owned []int32) {
	for p := consumer; p < len(g.done); p += g.consumers {
		owned = append(owned, int32(p))
	}
	return owned
}

// work is one second of a consumer, which takes a record from each of its partitions in turn.
func (g *group) work(owned []int32, ends []int64) {
	for left, before := g.speed, int64(-1); left != before; {
		before = left
		for _, p := range owned {
			if left > 0 && g.done[p] < ends[p] {
				g.done[p]++
				left--
			}
		}
	}
}
