package fetch

import "math"

// gap is a range of offsets that the position jumped over.
type gap struct{ from, to Offset }

func (g gap) size() int64 { return g.to.code - g.from.code }

// expiryState is what finds the deleted offsets that a position has jumped over.
type expiryState struct {
	expected  Offset // where the next poll should begin
	committed Offset // the last Claim.Committed

	// opening is the first offset handed over, while the origin is yet to be told.
	opening Offset
	opened  bool // by a poll or a seek

	// unexplained waits for a look-up to tell whether its offsets had expired,
	// or were only markers or compacted away.
	unexplained gap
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
		p.countExpired(gap{from, known})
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
		p.countExpired(gap{g.from, start})
	}
	p.unexplained = gap{}
}

// countExpired leaves out what an earlier assignment has counted, since each
// one jumps again until the application commits. A log start never moves
// back, so an earlier count that ends beyond g was of another log.
func (p *partition) countExpired(g gap) {
	if counted := p.topic.expiredTo[p.Partition]; !counted.after(g.to) {
		g.from = higher(g.from, counted)
	}
	p.topic.expired += g.size()
	p.topic.expiredTo[p.Partition] = g.to
}
