package pending

import "math/bits"

const leastEntries = 16

// hashTable has linear probing, and is never more than half full. A map would do the same,
// but one whose keys come and go allocates again and again, and never gives memory back.
type hashTable[N any] struct {
	entries []entry[N] // none, or a power of two
	length  int        // of those that are in use
	peak    int        // the greatest length since shrink
}

// spread multiplies by 2^64 over the golden ratio, which leaves evenly spaced ids far apart in the high bits.
func spread(id uint64) uint64 { return id * 0x9e3779b97f4a7c15 }

// home is where the search for id starts.
func (h *hashTable[N]) home(id uint64) int {
	return int(spread(id) >> (bits.LeadingZeros64(uint64(len(h.entries))) + 1))
}

// place returns the index of id's entry, or of the free one that it would get. There must be entries.
func (h *hashTable[N]) place(id uint64) int {
	i := h.home(id)
	for h.entries[i].copies > 0 && h.entries[i].id != id {
		i = (i + 1) & (len(h.entries) - 1)
	}
	return i
}

// lookUp returns id's entry and its index, or nil.
func (h *hashTable[N]) lookUp(id uint64) (e *entry[N], index int) {
	if h.length > 0 {
		if i := h.place(id); h.entries[i].copies > 0 {
			return &h.entries[i], i
		}
	}
	return nil, -1
}

// all yields the entries that are in use.
func (h *hashTable[N]) all(yield func(*entry[N]) bool) {
	for i := 0; h.length > 0 && i < len(h.entries); i++ {
		if h.entries[i].copies > 0 && !yield(&h.entries[i]) {
			return
		}
	}
}

// insert adds a copy of e. If its id has an entry, that counts its records too.
func (h *hashTable[N]) insert(e *entry[N]) {
	if 2*h.length >= len(h.entries) {
		h.resize(max(2*len(h.entries), leastEntries))
	}
	at := &h.entries[h.place(e.id)]
	if at.copies > 0 {
		at.copies += e.copies
		return
	}
	*at = *e
	h.length++
	h.peak = max(h.peak, h.length)
}

// vacate frees an entry. A search ends at a free one, so those behind it whose search passes it move up.
func (h *hashTable[N]) vacate(gap int) {
	mask := len(h.entries) - 1
	for i := (gap + 1) & mask; h.entries[i].copies > 0; i = (i + 1) & mask {
		if (i-h.home(h.entries[i].id))&mask >= (i-gap)&mask {
			h.entries[gap], gap = h.entries[i], i
		}
	}
	h.entries[gap] = entry[N]{}
	h.length--
}

func (h *hashTable[N]) resize(size int) {
	old := h.entries
	h.entries = make([]entry[N], size)
	for i := range old {
		if old[i].copies > 0 {
			h.entries[h.place(old[i].id)] = old[i]
		}
	}
}

func (h *hashTable[N]) shrink() {
	if enough := max(4<<bits.Len(uint(h.peak)), leastEntries); len(h.entries) > 4*enough {
		h.resize(enough)
	}
	h.peak = h.length
}
