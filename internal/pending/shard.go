package pending

import (
	"math"
	"math/bits"
	"sync"
	"time"
)

const (
	leastEntries = 16

	never = time.Duration(math.MaxInt64)
)

// shard is a hash table with linear probing, which is never more than half full. A map would do the same,
// but one whose keys come and go allocates again and again, and never gives memory back.
type shard[N any] struct {
	mu      sync.Mutex
	entries []entry[N] // none, or a power of two
	length  int        // of those that are in use
	peak    int        // the greatest length since shrink
	added   int64

	_ [72]byte // keeps two shards out of one cache line
}

type entry[N any] struct {
	id     uint64
	began  time.Duration
	note   N
	copies int32 // 0 if the entry is free
}

// home is where the search for id starts.
func (s *shard[N]) home(id uint64) int {
	return int(spread(id) >> (bits.LeadingZeros64(uint64(len(s.entries))) + 1))
}

// place returns the index of id's entry, or of the free one that it would get. There must be entries.
func (s *shard[N]) place(id uint64) int {
	i := s.home(id)
	for s.entries[i].copies > 0 && s.entries[i].id != id {
		i = (i + 1) & (len(s.entries) - 1)
	}
	return i
}

func (s *shard[N]) find(id uint64) *entry[N] {
	if s.length > 0 {
		if e := &s.entries[s.place(id)]; e.copies > 0 {
			return e
		}
	}
	return nil
}

// insert does nothing and returns false if id has an entry.
func (s *shard[N]) insert(id uint64, now time.Duration, note N) bool {
	if 2*s.length >= len(s.entries) {
		s.resize(max(2*len(s.entries), leastEntries))
	}
	e := &s.entries[s.place(id)]
	if e.copies > 0 {
		return false
	}
	*e = entry[N]{id, now, note, 1}
	s.length++
	s.added++
	s.peak = max(s.peak, s.length)
	return true
}

// vacate frees an entry. A search ends at a free one, so those behind it whose search passes it move up.
func (s *shard[N]) vacate(gap int) {
	mask := len(s.entries) - 1
	for i := (gap + 1) & mask; s.entries[i].copies > 0; i = (i + 1) & mask {
		if (i-s.home(s.entries[i].id))&mask >= (i-gap)&mask {
			s.entries[gap], gap = s.entries[i], i
		}
	}
	s.entries[gap] = entry[N]{}
	s.length--
}

func (s *shard[N]) resize(size int) {
	old := s.entries
	s.entries = make([]entry[N], size)
	for i := range old {
		if old[i].copies > 0 {
			s.entries[s.place(old[i].id)] = old[i]
		}
	}
}

// shrink goes by the peak, so that a producer that fills and empties all the time keeps its room.
func (s *shard[N]) shrink() {
	if enough := max(4<<bits.Len(uint(s.peak)), leastEntries); len(s.entries) > 4*enough {
		s.resize(enough)
	}
	s.peak = s.length
}

func (s *shard[N]) oldest() time.Duration {
	oldest := never
	for i := 0; s.length > 0 && i < len(s.entries); i++ {
		if e := &s.entries[i]; e.copies > 0 {
			oldest = min(oldest, e.began)
		}
	}
	return oldest
}
