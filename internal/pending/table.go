// Package pending keeps the records that a producer has been given and that have no outcome
// yet, so that the age of the oldest is known however many pass it.
package pending

import (
	"sync/atomic"
	"time"
)

const (
	shardBits = 4

	// Ids that differ only in these low bits share a shard. Records that are sent one after the other
	// have addresses close together, so a sender keeps to one lock for a while, and outcomes mostly use others.
	neighbourBits = 12

	// Step is a good distance between ids that are counted out.
	Step = 64
)

// Table holds a note of type N for each pending record, by an id that tells it from the others, such as
// its address. It allocates only to grow, and is safe for concurrent use.
type Table[N any] struct {
	origin     time.Time
	incomplete atomic.Bool
	shards     [1 << shardBits]shard[N]
}

// NewTable returns an empty Table.
func NewTable[N any]() *Table[N] { return &Table[N]{origin: time.Now()} }

// Now returns the time for Add. Records that are given in one call can share it.
func (t *Table[N]) Now() time.Duration { return time.Since(t.origin) }

// spread multiplies by 2^64 over the golden ratio, which leaves evenly spaced ids far apart in the high bits.
func spread(id uint64) uint64 { return id * 0x9e3779b97f4a7c15 }

// lock returns the shard of id, which the caller must unlock.
func (t *Table[N]) lock(id uint64) *shard[N] {
	s := &t.shards[spread(id>>neighbourBits)>>(64-shardBits)]
	s.mu.Lock()
	return s
}

// Add begins a record's wait. If the id is pending already, it counts once more, and keeps its first note.
func (t *Table[N]) Add(id uint64, now time.Duration, note N) {
	s := t.lock(id)
	if !s.insert(id, now, note) {
		s.find(id).copies++
		s.added++
	}
	s.mu.Unlock()
}

// AddNew is Add unless the id is pending already, and reports whether it has added the record.
func (t *Table[N]) AddNew(id uint64, now time.Duration, note N) bool {
	s := t.lock(id)
	defer s.mu.Unlock()
	return s.insert(id, now, note)
}

// Get returns the note of a record, if that is pending.
func (t *Table[N]) Get(id uint64) (note N, found bool) {
	s := t.lock(id)
	defer s.mu.Unlock()
	if e := s.find(id); e != nil {
		return e.note, true
	}
	return note, false
}

// Remove ends a record's wait and returns its note, if it was pending.
func (t *Table[N]) Remove(id uint64) (note N, found bool) {
	s := t.lock(id)
	if s.length > 0 {
		i := s.place(id)
		e := &s.entries[i]
		note, found = e.note, e.copies > 0
		if e.copies == 1 {
			s.vacate(i)
		} else if found {
			// Only a record that is sent again before its outcome has copies. They cannot be told
			// apart, and the first one's time would make a producer look stuck while all is well.
			e.copies, e.began = e.copies-1, t.Now()
		}
	}
	s.mu.Unlock()
	return note, found
}

// Drain removes all records, and returns a note for each.
func (t *Table[N]) Drain() (notes []N) {
	for s := range t.each {
		for i := range s.entries {
			for range s.entries[i].copies {
				notes = append(notes, s.entries[i].note)
			}
		}
		s.entries, s.length = nil, 0
	}
	return notes
}

// Added returns how many records have ever been added.
func (t *Table[N]) Added() (records int64) {
	for s := range t.each {
		records += s.added
	}
	return records
}

// Oldest returns when the oldest record was added, or the zero time if there is none.
// It also gives back the memory that a backlog has left unused since the last call.
func (t *Table[N]) Oldest() time.Time {
	oldest := never
	for s := range t.each {
		s.shrink()
		oldest = min(oldest, s.oldest())
	}
	if oldest == never {
		return time.Time{}
	}
	return t.origin.Add(oldest)
}

// MarkIncomplete says that records reach the client without passing the Table.
func (t *Table[N]) MarkIncomplete() { t.incomplete.Store(true) }

// Complete reports whether the Table has all the records that are pending.
func (t *Table[N]) Complete() bool { return !t.incomplete.Load() }

// each yields every shard while it is locked.
func (t *Table[N]) each(yield func(*shard[N]) bool) {
	for i, more := 0, true; more && i < len(t.shards); i++ {
		s := &t.shards[i]
		s.mu.Lock()
		more = yield(s)
		s.mu.Unlock()
	}
}
