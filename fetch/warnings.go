package fetch

import (
	"math"
	"time"
)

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

// gap is a range of offsets that the position jumped over.
type gap struct{ from, to Offset }

func (g gap) size() int64 { return g.to.code - g.from.code }

// warningState is what the time-based metrics and expiry need of a partition.
type warningState struct {
	history   history
	lastStamp stamp // of the last record handed over

	paused       bool
	waiting      bool // records have been waiting since waitingSince
	waitingSince time.Duration

	expected  Offset // where the next poll should begin
	committed Offset // the last Claim.Committed

	// opening is the first offset handed over, while the origin is yet to be told.
	opening Offset
	opened  bool // by a poll or a seek

	// unexplained waits for a look-up to tell whether its offsets had expired,
	// or were only markers or compacted away.
	unexplained gap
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

// noteFirst counts the expired offsets before the first record of a poll.
func (p *partition) noteFirst(first, start Offset) {
	if !p.opened && p.expected == (Offset{}) {
		p.opening = first
	}
	if p.opened = true; first == p.expected || !first.known() {
		return
	}
	// A claim may have overtaken the poll, and is then beyond its first record.
	var from Offset
	for _, candidate := range [...]Offset{p.expected, p.position, p.ahead} {
		if !candidate.after(first) {
			from = higher(from, candidate)
		}
	}
	if p.opening == first && from.known() {
		p.opening = Offset{}
	}
	p.noteJump(from, first, start)
}

// noteOrigin takes the origin in a claim, which a poll may have overtaken.
func (p *partition) noteOrigin(origin Offset) {
	if !p.opened && !p.expected.known() {
		p.expected = origin
	}
	if origin != (Offset{}) && p.opening.known() {
		p.noteJump(origin, p.opening, Offset{})
		p.opening = Offset{}
	}
}

// noteJump counts what is known to have expired between two offsets, and
// leaves the rest to a look-up unless start is of the same moment.
func (p *partition) noteJump(from, first, start Offset) {
	if !first.after(from) || p.foreign {
		return
	}
	if known := higher(start, p.start); known.after(from) {
		if known.after(first) {
			known = first
		}
		p.topic.expired += gap{from, known}.size()
		from = known
	}
	if rest := (gap{from, first}); !start.known() && rest.size() > p.unexplained.size() {
		p.unexplained = rest
	}
}

// noteAbandoned takes a committed offset that the client has found out of range.
func (p *partition) noteAbandoned(committed Offset) {
	if committed.known() && !p.committed.known() {
		p.committed, p.unexplained, p.due = committed, gap{committed, At(math.MaxInt64 - 1)}, true
	}
}

// explain settles a gap by a log start that was looked up after it. A start
// beyond the gap has moved since, and says nothing about it.
func (p *partition) explain(g gap, start Offset) {
	if g != p.unexplained || !start.known() {
		return
	}
	if start.after(g.from) && !start.after(g.to) {
		p.topic.expired += gap{g.from, start}.size()
	}
	p.unexplained = gap{}
}
