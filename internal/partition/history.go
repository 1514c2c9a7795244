package partition

import (
	"slices"
	"time"
)

// historySize bounds a partition's history. When it is full the two closest
// entries merge, so none spans more than a tenth of the whole.
const historySize = 24

// sharedHistorySize bounds that of a [Watched] log, which then reaches back several hundred look-ups.
const sharedHistorySize = 64

// historyEntry is a high watermark, and the first and last look-ups that gave it.
type historyEntry struct {
	end         Offset
	first, last time.Duration
}

// history tells when unread records arrived, from the answers to look-ups.
type history []historyEntry

// add notes a high watermark, and drops what is of no use to a client at position.
func (h *history) add(end, position Offset, at time.Duration) {
	if h.makeRoom(end, position, at) {
		if len(*h) == historySize {
			*h = h.thinned()
		}
		h.push(end, at, historySize)
	}
}

// addShared is add for a log that many read, of which the slowest is at position.
// Even thinning would let an abandoned group blur the last minutes for the rest.
func (h *history) addShared(end, position Offset, at time.Duration) {
	if h.makeRoom(end, position, at) {
		if len(*h) == sharedHistorySize {
			*h = h.thinnedByAge(at)
		}
		h.push(end, at, sharedHistorySize)
	}
}

// makeRoom reports whether end needs an entry of its own.
func (h *history) makeRoom(end, position Offset, at time.Duration) bool {
	s := *h
	if n := len(s); n > 0 {
		if s[n-1].end == end {
			s[n-1].last = at
			return false
		}
		if s[n-1].end.After(end) {
			s = s[:0] // The log was truncated.
		}
	}
	if position.Known() {
		s = slices.Delete(s, 0, max(s.find(position)-1, 0))
	}
	*h = s
	return true
}

func (h *history) push(end Offset, at time.Duration, size int) {
	if len(*h) == cap(*h) { // append would grow it past size.
		*h = append(make(history, 0, min(2*len(*h)+2, size)), *h...)
	}
	*h = append(*h, historyEntry{end, at, at})
}

// thinnedByAge drops an entry if that leaves a span of at most a tenth of its age, and else the oldest.
func (h history) thinnedByAge(now time.Duration) history {
	i := len(h) - 2
	for i > 0 && h[i+1].first-h[i-1].last > (now-h[i+1].first)/10 {
		i--
	}
	return slices.Delete(h, i, i+1)
}

// watched reports whether the record at offset was appended after the oldest look-up that is kept.
func (h history) watched(offset Offset) bool { return len(h) > 0 && !h[0].end.After(offset) }

// thinned drops the entry whose neighbours are closest in time.
func (h history) thinned() history {
	span := func(i int) time.Duration { return h[i+1].first - h[i-1].last }
	closest := 1
	for i := 2; i < len(h)-1; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	return slices.Delete(h, closest, closest+1)
}

// find returns the index of the first entry that includes offset.
func (h history) find(offset Offset) int {
	i := 0
	for i < len(h) && !h[i].end.After(offset) {
		i++
	}
	return i
}

// arrival is when a record was appended, as far as look-ups can tell.
type arrival struct {
	after, by time.Duration

	// quiet is how long the log is known to have ended just before the record.
	quiet time.Duration
}

// arrival is false for a record that was there before the first look-up. seen
// stands in for the look-up that is yet to show the record.
func (h history) arrival(offset Offset, seen time.Duration) (a arrival, watched bool) {
	i := h.find(offset)
	if i == 0 {
		return a, false
	}
	before := h[i-1]
	a = arrival{after: before.last, by: seen}
	if i < len(h) {
		a.by = h[i].first
	}
	if before.end == offset {
		a.quiet = before.last - before.first
	}
	return a, true
}
