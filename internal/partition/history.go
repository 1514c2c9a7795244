package partition

import (
	"slices"
	"time"
)

// historySize bounds a partition's history. When it is full the two closest
// entries merge, so none spans more than a tenth of the whole.
const historySize = 24

// historyEntry is a high watermark, and the first and last look-ups that gave it.
type historyEntry struct {
	end         Offset
	first, last time.Duration
}

// history tells when unread records arrived, from the answers to look-ups.
type history []historyEntry

// add notes a high watermark, and drops what is of no use to a client at position.
func (h *history) add(end, position Offset, at time.Duration) {
	s := *h
	if n := len(s); n > 0 {
		if s[n-1].end == end {
			s[n-1].last = at
			return
		}
		if s[n-1].end.After(end) {
			s = s[:0] // The log was truncated.
		}
	}
	if position.Known() {
		s = slices.Delete(s, 0, max(s.find(position)-1, 0))
	}
	if len(s) == historySize {
		s = s.thinned()
	}
	if len(s) == cap(s) { // append would grow it past historySize.
		s = append(make(history, 0, min(2*len(s)+2, historySize)), s...)
	}
	s = append(s, historyEntry{end, at, at})
	*h = s
}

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
