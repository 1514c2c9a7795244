package partition

// place is where a group goes on reading, and what is known to lie there. Unlike
// [ahead] it outlasts retention, so it can tell whether a deleted offset was a record.
type place struct {
	commit Offset
	next   Offset // the commit, except in a share group
	end    Offset // that the commit was last compared with

	// unread is the first offset from next on that may be a record, and isRecord says that a peek has found one there.
	unread   Offset
	isRecord bool
}

// follow takes a commit, with an end offset that was asked for after it.
func (p *place) follow(t *told, end Offset) {
	next := t.offset
	if t.mostLag >= 0 {
		next = p.nextOfShareGroup(t, end)
	}
	if next != p.next {
		p.next, p.unread, p.isRecord = next, next, false
	}
	p.commit, p.end = t.offset, end
}

// nextOfShareGroup counts a share group's lag back from the end. Its start offset says little: Kafka stores
// the one from before the last acknowledgement, so it stays behind for as long as the topic is quiet.
func (p *place) nextOfShareGroup(t *told, end Offset) Offset {
	back := func(end Offset) Offset { return higher(t.offset, At(end.Value()-t.mostLag)) }
	// The broker counted from an end between our last two. While that fits, the group has not been seen to move,
	// and records that came just after the count must not move it.
	if t.mostLag > 0 && t.offset == p.commit && !back(p.end).After(p.next) {
		return lower(p.next, back(end))
	}
	return back(end)
}

// learn takes what peeks have shown, if that goes on from what is known.
func (p *place) learn(a *ahead) {
	if !p.isRecord && a.covers(p.unread) {
		p.unread, p.isRecord = higher(a.position, a.record), a.found
	}
}

// lead is negative if retention has deleted unread records. It is absent if those
// offsets were never seen, and are so few that they may all have been markers.
func (p *place) lead(start Offset, holds content) Optional[int64] {
	markers := int64(1) // A group that has read all of a transaction has its commit before the marker.
	if holds == contentTransactions {
		markers = fewMarkers
	}
	switch lead, deleted := p.next.minus(start).Value, start.minus(p.unread).Value; {
	case deleted <= 0:
		return optional(max(lead, 0), true)
	case p.isRecord || deleted > markers:
		return optional(lead, true)
	default:
		return Optional[int64]{}
	}
}
