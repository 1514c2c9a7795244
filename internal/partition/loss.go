package partition

// Range is the offsets from From up to, but not including, To.
type Range struct{ From, To int64 }

// Len returns the number of offsets.
func (r Range) Len() int64 { return r.To - r.From }

// Lost is the offsets that one event has shown the client to have jumped over.
type Lost struct {
	// Expired were below the log's start. Skipped were still in the log.
	Expired, Skipped Range
}

// jump is a gap in what the client has handed over. It is a loss only if it
// began below the log's start. Any other is markers, or compacted records.
type jump struct {
	from, to Offset

	// skips says that the client resets to the end. One that resets to the
	// start skips nothing, whatever gaps it meets there.
	skips bool

	// outOfRange says that from is known to have been below the log's start.
	outOfRange bool
}

// counted is how far the totals reach. Until the application commits, each
// assignment makes the same jump again.
type counted struct {
	expiredTo Offset
	lostTo    Offset // expired or skipped
}

// loss finds and counts the offsets that the client jumps over.
type loss struct {
	counted counted

	// unexplained waits for a log start that was looked up after it.
	unexplained jump

	// firstPolled is the assignment's first record, while its origin is yet to be told.
	firstPolled Offset

	// revisited says that the client has been sent back to before the end of the unexplained jump.
	revisited bool

	sawAbandoned bool
}

// count returns the offsets of j that were lost and have not been counted.
func (l *loss) count(j jump, start Offset) (lost Lost) {
	if !start.After(j.from) {
		return lost
	}
	boundary := lower(start, j.to)
	l.counted.expiredTo = higher(l.counted.expiredTo, boundary)
	lost.Expired = l.counted.extend(j.from, boundary)
	if j.skips {
		lost.Skipped = l.counted.extend(boundary, j.to)
	}
	return lost
}

func (c *counted) extend(from, to Offset) Range {
	from = higher(from, c.lostTo)
	if !to.After(from) {
		return Range{}
	}
	c.lostTo = to
	return Range{from.Value(), to.Value()}
}

// jumped counts a jump by the log start that came with the records. Without
// one it counts what an older start shows, and leaves the rest to a look-up.
func (l *loss) jumped(j jump, start, olderStart Offset) Lost {
	if start.Known() {
		return l.count(j, start)
	}
	j.outOfRange = olderStart.After(j.from)
	// There is room for one. Gaps of markers are many and short, and a loss is long.
	if old := l.unexplained; !old.outOfRange && j.to.minus(j.from).Value > old.to.minus(old.from).Value {
		l.unexplained, l.revisited = j, false
	}
	j.skips = false
	return l.count(j, olderStart)
}

// moved notes that the client is at an offset that it has not read its way to.
func (l *loss) moved(to Offset) {
	l.revisited = l.revisited || !to.Known() || l.unexplained.to.After(to)
}

func (l *loss) awaitOrigin(firstPolled Offset) { l.firstPolled = firstPolled }

// originTold counts the jump to a first poll that came before its origin was known.
func (l *loss) originTold(origin Offset, skips bool, olderStart Offset) Lost {
	if origin == (Offset{}) {
		return Lost{}
	}
	j := jump{from: origin, to: l.firstPolled, skips: skips}
	l.firstPolled = Offset{}
	return l.jumped(j, Offset{}, olderStart)
}

// abandoned takes a commit that the client has left for origin, and reports whether that is news.
func (l *loss) abandoned(commit, origin Offset) bool {
	if !commit.Known() || l.sawAbandoned {
		return false
	}
	if origin == (Offset{}) {
		origin = Earliest()
	}
	l.sawAbandoned, l.unexplained = true, jump{from: commit, to: origin, skips: true, outOfRange: true}
	return true
}

// explain counts a jump by an answer that was asked for after it. logStart is
// the newest start known, which a poll may have raised above the answer's.
func (l *loss) explain(j jump, bounds Bounds, logStart Offset) Lost {
	if l.counted.expiredTo.After(logStart) {
		l.counted = counted{} // A log's start never moves back, so those were of another log.
	}
	if j != l.unexplained || !bounds.Start.Known() {
		return Lost{}
	}
	l.unexplained = jump{}
	j.to = j.to.within(bounds.Start, bounds.End)
	if bounds.Start.After(j.to) && !j.outOfRange {
		return Lost{} // The start has moved on since the jump, and says nothing about it.
	}
	return l.count(j, bounds.Start)
}

func (l *loss) forget() { *l = loss{sawAbandoned: l.sawAbandoned} }
