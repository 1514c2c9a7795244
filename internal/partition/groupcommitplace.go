package partition

// place is where a group goes on reading, and what is known to lie there. Unlike
// [ahead] it outlasts retention, so it can tell whether a deleted offset was a record.
type place struct {
	next Offset // the commit, except in a share group

	// unread is the first offset from next on that may be a record, and isRecord says that a peek has found one there.
	unread   Offset
	isRecord bool
}

func (p *place) follow(next Offset) {
	if next != p.next {
		p.next, p.unread, p.isRecord = next, next, false
	}
}

// shareCounts is a share group's own count of its lag, which leaves out records that were finished early.
type shareCounts struct {
	latest, asked int64  // with the commits of those names
	commit, end   Offset // that were last compared
}

// next counts the lag back from an end offset that was asked for after commit. That says little: Kafka stores
// the start offset from before the last acknowledgement, so it stays behind for as long as the topic is quiet.
func (s *shareCounts) next(commit, lastNext, end Offset) Offset {
	back := func(end Offset) Offset { return higher(commit, At(end.Value()-s.asked)) }
	// The broker counted from an end between our last two. While that fits, the group has not been seen to move,
	// and records that came just after the count must not move it.
	rests := s.asked > 0 && commit == s.commit && !back(s.end).After(lastNext)
	if s.commit, s.end = commit, end; rests {
		return lower(lastNext, back(end))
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
