package fetch

import "time"

// stamp is a record's timestamp in Unix milliseconds. 0 is none.
type stamp int64

func stampOf(t time.Time) stamp {
	if t.IsZero() {
		return 0
	}
	return stamp(max(t.UnixMilli(), 0))
}

// moment is the time of a collection, by both clocks.
type moment struct {
	now  time.Duration
	wall stamp
}

func (m moment) since(s stamp) time.Duration {
	return time.Duration(max(m.wall-s, 0)) * time.Millisecond
}

// warningState is what the time-based metrics need of a partition.
type warningState struct {
	history   history
	lastStamp stamp // of the last record handed over

	paused       bool
	waiting      bool // records have been waiting since waitingSince
	waitingSince time.Duration
}

// lagTime is how long the oldest unread record has waited.
func (p *partition) lagTime(o offsets, lastStamp stamp, at moment) (_ time.Duration, ok bool) {
	if lag, ok := o.lag(); !ok || lag == 0 {
		return 0, ok
	}
	position := higher(o.position, p.ahead)
	if position == p.position && p.nextStamp > 0 {
		return at.since(p.nextStamp), true
	}
	byStamp := at.since(lastStamp)
	seen := at.now
	if p.end.after(position) {
		seen = p.endAt
	}
	after, by, watched := p.history.arrival(position, seen)
	if !watched {
		return byStamp, lastStamp > 0
	}
	// After a quiet spell the last record says nothing about the next.
	if lastStamp > 0 && byStamp >= at.now-by && byStamp <= at.now-after {
		return byStamp, true
	}
	return max(at.now-by, 0), true
}

// leadTime is how long it is until retention may delete the oldest unread record.
func leadTime(retention time.Duration, lead maybe[int64], lagTime maybe[time.Duration]) (_ time.Duration, ok bool) {
	if lead.ok && lead.value < 0 {
		return 0, retention > 0
	}
	return max(retention-lagTime.value, 0), retention > 0 && lagTime.ok
}

// stalledTime is how long records have waited without the position moving. A
// rest shorter than a refresh is normal, and cannot be seen on every client.
func (p *partition) stalledTime(o offsets, paused bool, now, refresh time.Duration) (_ time.Duration, ok bool) {
	lag, ok := o.lag()
	rested := now - max(p.movedAt, p.waitingSince)
	if lag == 0 || paused || !p.waiting || o.position != p.position || rested < refresh {
		return 0, ok
	}
	return rested, ok
}

func (p *partition) noteWaiting(waiting bool, now time.Duration) {
	if waiting = waiting && !p.paused; waiting && !p.waiting {
		p.waitingSince = now
	}
	p.waiting = waiting
}
