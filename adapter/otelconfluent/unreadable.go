//go:build cgo

package otelconfluent

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// A position that gave nothing is left alone for firstPause refreshes, and then four times as long each time.
const (
	firstPause   = 24
	longestPause = 24 * time.Hour
)

var errUnreadable = errors.New("no record came within the budget")

// unreadable is the positions at which a peek has given up, mostly before a long
// run of aborted records. Each new try would download the same ones again.
type unreadable struct {
	refresh time.Duration

	mu        sync.Mutex
	positions map[position]pause
}

type position struct {
	fetch.TopicPartition
	offset int64
}

type pause struct {
	length time.Duration
	until  time.Time
}

func (u *unreadable) add(reads []fetch.Read) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.positions == nil {
		u.positions = map[position]pause{}
	}
	maps.DeleteFunc(u.positions, func(_ position, p pause) bool { return time.Since(p.until) > p.length }) // The client has moved on.
	for _, read := range reads {
		at := position{read.TopicPartition, read.Offset}
		length := min(max(4*u.positions[at].length, firstPause*u.refresh), longestPause)
		u.positions[at] = pause{length, time.Now().Add(length)}
	}
}

func (u *unreadable) without(reads []fetch.Read) []fetch.Read {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(reads), func(read fetch.Read) bool {
		return !read.Uncommitted && time.Now().Before(u.positions[position{read.TopicPartition, read.Offset}].until)
	})
}
