// Package pending keeps the records that a producer has been given and that have no outcome
// yet, so that the age of the oldest is known however many pass it.
package pending

import (
	"math"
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
// Separate calls do not, since a record would then seem older than it is.
func (t *Table[N]) Now() time.Duration { return time.Since(t.origin) }

// lock returns the shard of id, which the caller must unlock.
func (t *Table[N]) lock(id uint64) *shard[N] {
	s := &t.shards[spread(id>>neighbourBits)>>(64-shardBits)]
	s.mu.Lock()
	return s
}

// Add begins a record's wait. If the id is pending already, it counts once more.
func (t *Table[N]) Add(id uint64, now time.Duration, note N) { t.AddTogether(id, 1, now, note) }

// AddTogether begins the wait of some records under one id. End it with RemoveSome.
func (t *Table[N]) AddTogether(id uint64, records int32, now time.Duration, note N) {
	s := t.lock(id)
	s.enqueue(entry[N]{id, now, note, records})
	s.mu.Unlock()
}

// AddNew is Add unless the id is pending already, and reports whether it has added the record.
func (t *Table[N]) AddNew(id uint64, now time.Duration, note N) bool {
	s := t.lock(id)
	e, _ := s.find(id)
	if e == nil {
		s.insert(&entry[N]{id, now, note, 1})
		s.added++
	}
	s.mu.Unlock()
	return e == nil
}

// Get returns the note of a record, if that is pending.
func (t *Table[N]) Get(id uint64) (note N, found bool) {
	s := t.lock(id)
	defer s.mu.Unlock()
	if e, _ := s.find(id); e != nil {
		return e.note, true
	}
	return note, false
}

// Remove ends a record's wait and returns its note, if it was pending.
func (t *Table[N]) Remove(id uint64) (note N, found bool) {
	s := t.lock(id)
	if e, index := s.find(id); e != nil {
		if note, found = e.note, true; e.copies > 1 {
			// This record was sent again before its outcome. The copies cannot be told apart,
			// and the first one's time would make a producer look stuck while all is well.
			e.began = t.Now()
		}
		s.take(e, index, 1)
	}
	s.mu.Unlock()
	return note, found
}

// RemoveSome is Remove for some of the records that were added together. The others keep their time.
func (t *Table[N]) RemoveSome(id uint64, records int32) (note N, found bool) {
	s := t.lock(id)
	defer s.mu.Unlock()
	if e, index := s.find(id); e != nil {
		note, found = e.note, true
		s.take(e, index, records)
	}
	return note, found
}

// Drain removes all records, and returns a note for each.
func (t *Table[N]) Drain() (notes []N) {
	for s := range t.each {
		s.spill()
		for e := range s.all {
			for range e.copies {
				notes = append(notes, e.note)
			}
		}
		s.hashTable, s.queue = hashTable[N]{}, nil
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
	const never = time.Duration(math.MaxInt64)
	oldest := never
	for s := range t.each {
		s.shrink()
		for e := range s.all {
			oldest = min(oldest, e.began)
		}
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
