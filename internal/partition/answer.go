package partition

import "time"

// OffsetsRequest is what a partition looked like when a look-up of its bounds
// began. It tells what has happened while the answer was on its way.
type OffsetsRequest struct {
	number     uint32
	starts     uint32
	began      time.Duration
	start, end Offset
	next       Offset
	jump       jump
}

// RequestOffsets notes that a look-up of the log's bounds begins.
func (s *State) RequestOffsets(now time.Duration) OffsetsRequest {
	return OffsetsRequest{
		number: s.log.nextRequest(), began: now, start: s.log.start, end: s.log.end,
		starts: s.cursor.starts, next: s.cursor.next, jump: s.loss.unexplained,
	}
}

// Answered applies the answer to a request, unless a later request has had one.
func (s *State) Answered(request *OffsetsRequest, bounds Bounds, now time.Duration) (e Effects) {
	c, l := &s.cursor, &s.log
	if request.number <= l.lastAnswered {
		return e
	}
	earlierEnd, starved := l.end, s.starved()
	truncated, sameStart := l.apply(request, bounds), request.starts == c.starts
	if truncated {
		s.peeked = peeked{}
	} else if sameStart && c.next != request.next && !request.next.After(l.top()) {
		l.raiseEnd(c.next, request.began) // The consumer has read on since the broker answered.
	}
	c.forgetSkips(l.top())
	if sameStart {
		c.resolve(bounds)
	}
	if bounds.End.Known() {
		c.catchUp()
		l.history.add(higher(bounds.End, bounds.HighWatermark), c.next, request.began)
		s.size.noteEnd(l.top(), request.began)
	}
	if starved && s.peeked.longRun() {
		// The run is too long to read a second time, and the client has had time to pass it.
		c.skipTo(earlierEnd)
		s.peeked = peeked{assumed: true}
	}
	e.Lost = s.loss.explain(request.jump, bounds, l.start)
	switch {
	case e.Lost == Lost{} && sameStart: // An end from before a seek may be below a position that is in range.
		e.Lost = s.assumeReset(now)
		s.commits.lost(e.Lost)
	case s.loss.revisited: // What was skipped may have been handed over after all.
		s.commits.lost(Lost{Expired: e.Expired})
	default:
		s.commits.lost(e.Lost)
	}
	s.recall(now)
	s.noteWaiting(now)
	e.Sample, e.DropSamples = true, !s.inLog()
	return e
}

// starved reports whether the client has had time to hand over all that it can
// get below the known end offset, and has handed over nothing.
//
// Clients reset and pass over aborted records in private, and say so only with
// their next record. On a quiet topic, this silence is the only sign.
func (s *State) starved() bool {
	c := &s.cursor
	return c.idle && !c.otherLog && c.idleAt-max(c.movedAt, s.log.endSince) >= s.settings.Refresh/2
}

// assumeReset moves a starved client whose position is out of range to where its policy sends it.
func (s *State) assumeReset(now time.Duration) Lost {
	c, l := &s.cursor, &s.log
	from, to := c.next, c.resetPolicy().within(l.start, l.end)
	// From beyond the end, a client that had gone anywhere but to the end would have records.
	outOfRange := l.start.After(from) || from.After(l.top()) && to == l.end
	if !outOfRange || !to.Known() || !s.starved() {
		return Lost{}
	}
	c.resetTo(to)
	s.peeked = peeked{}
	s.progress.start(to, now)
	return s.loss.count(jump{from: from, to: to, skips: true}, l.start)
}
