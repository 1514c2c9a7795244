package partition

import "time"

// Progress is how far a reader has come through a log, for the rates of package capacity.
type Progress struct {
	// Next is the offset of the first record that is not done, which retention may have deleted.
	Next, Start, End, Lag int64

	// Waiting says that the lag has records, and not only markers or an open transaction.
	Waiting bool
}

// HandedAny reports whether the application has been handed a record since the client was last placed.
func (s *State) HandedAny() bool { return s.commits.handed.Known() }

// WorkedTo returns the offset up to which the application is done. A poll may hand over minutes of work at once, so that is
// finished, the offset after its last finished record, or else its commit. Only if it shows neither is it the client's position.
func (s *State) WorkedTo(finished Offset, showsWork bool) Offset {
	c := &s.commits
	from := c.from.within(s.log.start, s.log.end)
	if !finished.After(from) { // It is from before this run of records.
		finished = higher(from, c.offset)
	}
	switch {
	case !s.inLog():
		return Offset{}
	case showsWork && c.handed.After(finished):
		return finished
	default:
		return s.cursor.next
	}
}

// Progress compares what WorkedTo gave at a time with the answer to a look-up that has begun since. It is false without both.
func (s *State) Progress(workedTo Offset, at time.Duration) (_ Progress, known bool) {
	l := &s.log
	if !workedTo.Known() || !l.end.Known() || l.answeredAt < at || l.presence != present {
		return Progress{}, false
	}
	lag := max(l.end.minus(higher(workedTo, l.start)).Value, 0)
	waiting := lag > fewMarkers && !s.inAbortedRun()
	return Progress{Next: workedTo.Value(), Start: l.start.Value(), End: l.end.Value(), Lag: lag, Waiting: waiting}, true
}

// Progress is that of a group at [GroupCommit.ReadAt]. It is false while the group's lag is not known.
func (w *Watched) Progress(c *GroupCommit) (_ Progress, known bool) {
	s := &c.shown
	next, end := w.Offsets(c)
	if c.share != nil { // A share group's commit says little of how far it is.
		next = s.position
	}
	return Progress{Next: next.Value(), Start: w.log.start.Value(), End: end.Value(), Lag: s.lag, Waiting: s.wait == waitRecords}, s.position.Known()
}

// ReadAt is when the coordinator gave the commit that readings go by.
func (c *GroupCommit) ReadAt() time.Duration { return c.shown.at }
