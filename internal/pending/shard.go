package pending

import (
	"slices"
	"sync"
	"time"
)

// stepsPerRecord is about how many entries of the queue can be compared for the cost of one in the hash table.
const stepsPerRecord = 32

// shard is the records of some ids. A batch's outcomes come in the order of its sends, so each is looked for in a queue,
// just behind the one before. A hash table would miss the cache twice for each record, and takes over only where that fails.
type shard[N any] struct {
	mu    sync.Mutex
	added int64

	queue   []entry[N] // oldest first, with free entries between
	queued  int        // the entries of queue that are in use
	next    int        // where the next search begins
	steps   int        // that searches may still take
	longest int        // the greatest length of queue since shrink

	hashTable[N] // older than all in the queue

	_ [72]byte // keeps two shards out of one cache line
}

// entry is the records that have one id.
type entry[N any] struct {
	id     uint64
	began  time.Duration
	note   N
	copies int32 // 0 if the entry is free
}

func (s *shard[N]) enqueue(e entry[N]) {
	if len(s.queue) == cap(s.queue) && 2*s.queued <= len(s.queue) {
		s.queue, s.next = slices.DeleteFunc(s.queue, func(e entry[N]) bool { return e.copies == 0 }), 0
	}
	s.queue = append(s.queue, e)
	s.queued++
	s.added += int64(e.copies)
	s.steps, s.longest = min(s.steps+stepsPerRecord, stepsPerRecord*len(s.queue)), max(s.longest, len(s.queue))
}

// find returns an entry of id, or nil. index is its place in the hash table, or negative in the queue.
func (s *shard[N]) find(id uint64) (e *entry[N], index int) {
	if e, index = s.lookUp(id); e != nil || s.queued == 0 {
		return e, index
	}
	at := s.next
	for step := range min(s.steps, len(s.queue)) {
		if at == len(s.queue) {
			at = 0
		}
		e, at = &s.queue[at], at+1
		if e.id == id && e.copies > 0 {
			s.next, s.steps = at, s.steps-step
			return e, -1
		}
	}
	s.spill()
	return s.lookUp(id)
}

// take removes up to some copies of what find has returned.
func (s *shard[N]) take(e *entry[N], index int, copies int32) {
	switch {
	case e.copies > copies:
		e.copies -= copies
	case index >= 0:
		s.vacate(index)
	default:
		e.copies = 0
		if s.queued--; s.queued == 0 {
			s.queue, s.next = s.queue[:0], 0
		}
	}
}

// spill moves the queue into the hash table.
func (s *shard[N]) spill() {
	for i := range s.queue {
		if s.queue[i].copies > 0 {
			s.insert(&s.queue[i])
		}
	}
	s.queue, s.queued, s.next = s.queue[:0], 0, 0
}

// shrink empties the queue. It goes by the peaks, so that a producer that fills and empties all the time keeps its room.
func (s *shard[N]) shrink() {
	s.spill()
	s.hashTable.shrink()
	if cap(s.queue) > 4*max(s.longest, leastEntries) {
		s.queue = nil
	}
	s.longest = 0
}
