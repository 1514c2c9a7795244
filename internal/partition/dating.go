package partition

import (
	"math"
	"time"
)

const (
	// A search ends when it has the record's timestamp to within searchError,
	// or to within one part in searchParts of its age.
	searchError = 1000 // milliseconds
	searchParts = 50

	// mostTries ends a search in a log whose timestamps are out of order.
	mostTries = 40
)

// dating finds the timestamp of the record at a commit. A broker maps a time to an
// offset and never the reverse, so without a peek that takes a search.
type dating struct {
	search *search // nil between searches

	// The latest result: the record at offset has timestamp, which is 0 for none.
	offset    Offset
	timestamp Timestamp
	foundAt   time.Duration
	exact     bool // from a peek, or a search that hit the very record
}

type search struct {
	// target is what is being sought. It stays while the commit moves on, since otherwise the search might never end.
	target Offset
	tries  uint8

	// The record at before.offset has that timestamp, and all records below after.offset are older than that one.
	before, after mark
}

type mark struct {
	offset    Offset
	timestamp Timestamp
}

func (d *dating) found(offset Offset, timestamp Timestamp, exact bool, now time.Duration) {
	*d = dating{offset: offset, timestamp: timestamp, exact: exact, foundAt: now}
}

// at returns the timestamp of the record at position. While the commit moves, a recent earlier one stands for it.
func (d *dating) at(position Offset, refresh, now time.Duration) (_ Timestamp, exact, unstamped bool) {
	if d.offset != position && (!position.After(d.offset) || now-d.foundAt > surveyRefreshes*refresh) {
		return 0, false, false
	}
	return d.timestamp, d.exact && d.offset == position && d.timestamp > 0, d.timestamp == 0
}

// begin starts a search unless one is under way, with those marks that still apply.
func (d *dating) begin(position Offset) {
	if d.search == nil {
		d.search = &search{before: mark{d.offset, d.timestamp}}
	} else if !d.search.target.After(position) {
		return
	}
	s := d.search
	s.target, s.tries = position, 0
	if s.before.offset.After(position) || s.before.timestamp == 0 {
		s.before = mark{}
	}
	if !s.after.offset.After(position) {
		s.after = mark{}
	}
}

// next returns the time to ask for. The earliest gives the oldest record.
func (s *search) next(end Offset, wall Timestamp) Timestamp {
	if s.before.timestamp == 0 {
		return 1
	}
	after := s.after
	if !after.offset.Known() {
		after = mark{end, wall}
	}
	from, span := s.before.timestamp, float64(after.timestamp-s.before.timestamp)
	var at Timestamp
	if s.tries%3 == 0 && s.tries > 0 {
		// Bursts defeat a guess by offsets. The error allowed goes by age, so this halves the ages' ratio.
		at = wall - Timestamp(math.Sqrt(float64(wall-from)*float64(max(wall-after.timestamp, searchError))))
	} else {
		guess := from + Timestamp(span*float64(s.target.minus(s.before.offset).Value)/float64(max(after.offset.minus(s.before.offset).Value, 1)))
		// Just beside the guess, on the side where the bound is further off.
		if margin := allowedError(guess, wall) / 3; guess-from > after.timestamp-guess {
			at = guess - margin
		} else {
			at = guess + margin
		}
	}
	return max(min(at, after.timestamp-1), from+1)
}

func allowedError(at, wall Timestamp) Timestamp { return max((wall-at)/searchParts, searchError) }

// narrow takes the first record that is no older than asked, which is at end if there is none.
func (d *dating) narrow(asked Timestamp, first mark, now time.Duration, wall Timestamp) {
	s := d.search
	switch {
	case !first.offset.After(s.target):
		if !s.before.offset.After(first.offset) {
			s.before = first
		}
	case asked == 1:
		// The oldest record that has a timestamp is next, after a gap, or there is none.
		d.found(s.target, first.timestamp, false, now)
		return
	case !s.after.offset.Known() || asked < s.after.timestamp:
		s.after = mark{first.offset, asked}
	}
	newest := wall
	if s.after.offset.Known() {
		newest = s.after.timestamp
	}
	hit := s.before.offset == s.target
	if hit || s.before.timestamp > 0 && newest-s.before.timestamp <= allowedError(newest, wall) {
		d.found(s.target, s.before.timestamp, hit, now)
	} else if s.tries >= mostTries {
		d.found(s.target, 0, false, now)
	}
}

// stamps is whether a log's new records have timestamps as late as their arrival.
// If so, the history of end offsets also gives the age by which retention judges them.
type stamps struct {
	checked, timely bool
	checkedAt       time.Duration
}

func (w *Watched) followsArrival() bool {
	return w.stamps.timely || w.log.config.Timestamps == LogAppendTime
}

func (w *Watched) stampsUnchecked(c *GroupCommit, now time.Duration) bool {
	l := &w.log
	return (!w.stamps.checked || now-w.stamps.checkedAt >= surveyRefreshes*w.settings.Refresh) && c.dating.offset != c.ahead.position &&
		l.config.RetentionTime > 0 && l.config.Timestamps != LogAppendTime && l.history.watched(c.ahead.position)
}

// wantsDate reports whether a lagging commit needs its record's timestamp.
func (w *Watched) wantsDate(c *GroupCommit) bool {
	stampedInThePast := w.stamps.checked && !w.followsArrival() && w.log.config.RetentionTime > 0
	return c.dating.offset != c.ahead.position && (stampedInThePast || !w.log.history.watched(c.ahead.position))
}

// SearchRequest asks for the first record whose timestamp is At or later.
type SearchRequest struct {
	At Timestamp

	check Offset // of a record that has arrived since At, if the request only checks the stamps
	end   Offset
	epoch uint32
}

// WantedSearch returns the request that would tell the most. It needs no right to read.
func (w *Watched) WantedSearch(now time.Duration, wall Timestamp) (_ SearchRequest, wanted bool) {
	request := SearchRequest{end: w.log.end, epoch: w.log.epoch}
	var best *dating
	for _, c := range w.wanting {
		if !w.lagging(c) {
			continue
		}
		if w.stampsUnchecked(c, now) {
			arrived, _ := w.log.history.arrival(c.ahead.position, now)
			request.At, request.check = wall-Timestamp((now-arrived.after).Milliseconds())-searchError, c.ahead.position
			return request, true
		}
		if d := &c.dating; w.wantsDate(c) {
			d.begin(c.ahead.position)
			// One search is finished before the next, and a commit that keeps moving waits its turn.
			if best == nil || d.search.tries > best.search.tries || d.search.tries == best.search.tries && d.foundAt < best.foundAt {
				best = d
			}
		}
	}
	if best == nil {
		return request, false
	}
	request.At = best.search.next(w.log.end, wall)
	best.search.tries = min(best.search.tries+1, mostTries)
	return request, true
}

// Searched applies an answer, whose offset is unknown if no record is that late, to every search in the log.
func (w *Watched) Searched(request *SearchRequest, first Record, now time.Duration, wall Timestamp) {
	if request.epoch != w.log.epoch {
		return
	}
	if !first.Offset.Known() {
		first = Record{Offset: request.end}
	}
	w.learnt()
	if request.check.Known() {
		w.stamps = stamps{checked: true, timely: !first.Offset.After(request.check), checkedAt: now}
		return
	}
	for _, c := range w.wanting {
		if s := c.dating.search; s != nil && request.end.After(s.target) {
			c.dating.narrow(request.At, mark{first.Offset, first.Timestamp}, now, wall)
		}
	}
}
