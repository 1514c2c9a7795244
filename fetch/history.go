package fetch

import (
	"slices"
	"time"
)

// historySize bounds a partition's history. When it is full the two closest
// sightings merge, so none spans more than a tenth of the whole.
const historySize = 24

// sighting is an end offset, and the first and last look-ups that gave it.
type sighting struct {
	end         Offset
	first, last time.Duration
}

// history tells when unread records arrived, from the end offsets of look-ups.
type history []sighting

// add notes an end offset, and drops what is of no use from position on.
func (h *history) add(end, position Offset, at time.Duration) {
	s := *h
	if n := len(s); n > 0 && s[n-1].end == end {
		s[n-1].last = at
		return
	} else if n > 0 && s[n-1].end.after(end) {
		s = s[:0] // The log was truncated.
	}
	if unread := s.find(position); position.known() && unread > 1 {
		s = slices.Delete(s, 0, unread-1)
	}
	if len(s) == historySize {
		closest := 1
		for i := 2; i < len(s)-1; i++ {
			if s[i+1].first-s[i-1].last < s[closest+1].first-s[closest-1].last {
				closest = i
			}
		}
		s = slices.Delete(s, closest, closest+1)
	}
	if len(s) == cap(s) {
		s = append(make(history, 0, min(2*len(s)+2, historySize)), s...)
	}
	s = append(s, sighting{end, at, at})
	*h = s
}

// find returns the index of the first sighting that includes offset.
func (h history) find(offset Offset) int {
	i := 0
	for i < len(h) && !h[i].end.after(offset) {
		i++
	}
	return i
}

// arrival returns the times between which the record at offset arrived, if it
// did so while we watched. seen stands in for a look-up that is yet to come.
func (h history) arrival(offset Offset, seen time.Duration) (after, by time.Duration, ok bool) {
	i := h.find(offset)
	if i == 0 {
		return 0, 0, false
	}
	if i < len(h) {
		seen = h[i].first
	}
	return h[i-1].last, seen, true
}
