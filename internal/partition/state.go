package partition

import (
	"cmp"
	"time"
)

// State is one assignment of one partition. A copy shares only the history of
// end offsets, so [State.Claimed], [State.Paused] and [State.Finished] may be tried on a copy.
type State struct {
	settings *Settings
	loss     loss

	// Every poll writes to these, so they are next to each other.
	progress progress
	commits  commits
	peeked   peeked
	cursor   cursor
	log      log
	size     size
}

// Effects are what the caller has to do after an event.
type Effects struct {
	Lost

	// LookUp asks for the log's bounds now, without waiting for a refresh.
	LookUp bool

	// Sample says that lag and lead are fresh, and belong in the sample windows.
	Sample bool

	// DropSamples says that the earlier samples were of a log that is gone.
	DropSamples bool
}

// Memory is what an assignment leaves to the next one of the same partition,
// which may make the same jump or retry the same record. The zero value is none.
type Memory struct {
	progress progress
	commits  commits
	counted  counted
}

// New returns the state of a partition that was assigned at now.
func New(settings *Settings, memory Memory, now time.Duration) State {
	return State{
		settings: settings,
		cursor:   cursor{movedAt: now},
		log:      log{answeredAt: now, endAt: now},
		progress: memory.progress,
		commits:  memory.commits,
		loss:     loss{counted: memory.counted},
	}
}

// Memory returns what to keep when the partition is revoked.
func (s *State) Memory() Memory {
	m := Memory{s.progress, s.commits.memory(), s.loss.counted}
	// What seems to wait may be a marker, and the next assignment starts without our peeks.
	m.progress.waiting = m.progress.waiting && s.peeked.found
	return m
}

// Counted notes the number and size of records that were handed over.
func (s *State) Counted(records, bytes int64) { s.size.count(records, bytes) }

// Delivered applies a poll. serial numbers the consumer's polls and seeks, from 1.
// It returns the two effects that a poll can have, since copying [Effects] would make it a third slower.
func (s *State) Delivered(d *Delivery, serial uint64, now time.Duration) (lost Lost, sample bool) {
	c := &s.cursor
	s.log.fetched(d.Start, d.End, now)
	if d.Position.Known() {
		if c.leavesGap(d.First) {
			lost = s.jumped(d.First, d.Start)
			s.commits.lost(lost)
		}
		s.handedOver(d.First, d.Position, now)
		if d.End.Known() {
			s.log.raiseEnd(d.Position, now) // The record was handed over, so the log has it.
		}
		s.progress.read(d.First, d.Position, s.log.end, now)
		s.move(d.Position, d.End.Known(), now)
		c.polledTo(d.Position, d.Timestamp, serial)
	}
	if c.pending() || !d.End.Known() && !d.Start.Known() {
		return lost, false
	}
	s.noteWaiting(now)
	return lost, true
}

// handedOver takes records that end at an offset. If first is unknown, they began where the client was.
func (s *State) handedOver(first, to Offset, now time.Duration) {
	if first == (Offset{}) {
		first = cmp.Or(s.commits.handed, s.cursor.next)
	}
	if first.Known() && !to.After(first) {
		s.commits.moved(to)
	} else {
		s.commits.read(first, to, now)
	}
}

// jumped looks at the offsets before a poll that did not begin where the last one ended.
func (s *State) jumped(first, start Offset) Lost {
	c := &s.cursor
	from := c.before(first)
	switch {
	case c.otherLog:
		return Lost{}
	case from.Known():
		return s.loss.jumped(jump{from: from, to: first, skips: c.resetPolicy() == Latest()}, start, s.log.start)
	case c.serial == 0:
		s.loss.awaitOrigin(first)
	}
	return Lost{}
}

// JumpUnexplained reports what is still needed to tell whether offsets were lost:
// where the assignment began, or a log start that is newer than a jump.
func (s *State) JumpUnexplained() (lacksOrigin, lacksStart bool) {
	return s.loss.firstPolled.Known(), s.loss.unexplained != jump{}
}

// move takes the client's new position. Without an end offset of the same
// moment, lag keeps to the old position until the next answer.
func (s *State) move(to Offset, hasEnd bool, now time.Duration) {
	wait := !hasEnd && s.log.answered && s.inLog()
	if to != s.cursor.delivered {
		s.cursor.moveTo(to, now)
		s.peeked = peeked{}
	}
	if !wait || !s.cursor.next.After(s.cursor.position) {
		s.cursor.catchUp()
	}
}

// Sought applies a seek. serial is as for [State.Delivered].
func (s *State) Sought(to Offset, serial uint64, now time.Duration) Effects {
	s.progress.start(to, now)
	s.commits.moved(to)
	s.begin(to, now)
	s.cursor.sought(serial)
	s.loss.awaitOrigin(Offset{})
	s.loss.moved(to)
	return Effects{LookUp: true}
}

// begin puts the client at an offset that it has not read its way to.
func (s *State) begin(at Offset, now time.Duration) {
	s.cursor.begin(at, now)
	s.peeked = peeked{}
}

// Claimed applies a claim. serial is that of the last poll or seek before the claim was read.
func (s *State) Claimed(claim *Claim, serial uint64, now time.Duration) (e Effects) {
	c := &s.cursor
	c.describe(claim)
	e.Lost = s.loss.originTold(claim.Origin, claim.Reset == Latest(), s.log.start)
	e.LookUp = s.loss.abandoned(claim.Abandoned, claim.Origin)
	s.log.claimed(claim.End, now)
	s.commits.lost(e.Lost)
	if c.serial <= serial {
		e.LookUp = s.placed(claim, now) || e.LookUp
	}
	s.claimedCommit(claim, now)
	return e
}

// placed applies the origin and position of a claim that no poll or seek has outdated.
func (s *State) placed(claim *Claim, now time.Duration) (lookUp bool) {
	c := &s.cursor
	if c.unplaced() && claim.Origin != (Offset{}) {
		s.progress.start(claim.Origin, now)
		if !claim.Position.Known() {
			s.begin(claim.Origin, now)
			lookUp = true
		}
	}
	return claim.Position.Known() && s.claimedPosition(claim, now) || lookUp
}

// claimedPosition reports whether the position is one that no answer has covered.
func (s *State) claimedPosition(claim *Claim, now time.Duration) (lookUp bool) {
	c, to := &s.cursor, claim.Position
	first, back := !c.next.Known(), c.delivered.After(to)
	if back {
		s.commits.moved(to)
		s.loss.moved(to)
	}
	if claim.PollsRecorded {
		s.progress.start(to, now)
	} else {
		s.progress.read(Offset{}, to, s.log.end, now)
		if !back && (to != c.delivered || claim.First.Known()) {
			s.handedOver(cmp.Or(claim.First, s.commits.handed, c.next, claim.Origin, claim.Commit), to, now)
		}
	}
	if first {
		s.begin(to, now)
	}
	s.move(to, claim.End.Known(), now)
	c.claimedAt(to, claim.Timestamp, back)
	return first || back
}

// resting reports whether the client has stayed where it is for long enough to be worth a request.
func (s *State) resting(now time.Duration) bool { return now-s.cursor.movedAt >= s.settings.Refresh/2 }

// Finished notes when the application last finished a record.
func (s *State) Finished(at time.Duration) { s.progress.worked(at) }

// Paused notes whether the application has paused the partition.
func (s *State) Paused(paused bool) {
	s.cursor.paused = paused
	s.progress.waiting = s.progress.waiting && !paused
}

// Refreshed begins a refresh. idle says that since the last one the application
// has been asking for records and getting all that there were, up to idleAt.
func (s *State) Refreshed(idle bool, idleAt, now time.Duration) {
	s.cursor.noteIdle(idle, idleAt, now)
	s.size.decay()
	s.noteWaiting(now)
	s.progress.expireRetry(s.settings.Refresh, now)
}

func (s *State) noteWaiting(now time.Duration) {
	s.progress.noteWaiting(s.recordsWait() && !s.cursor.paused, now)
}

// inLog is false for a position that the log does not reach.
func (s *State) inLog() bool { return !s.cursor.otherLog && !s.cursor.position.After(s.log.top()) }

// recordsWait reports whether the log is known to go on beyond the client.
func (s *State) recordsWait() bool { return !s.cursor.otherLog && s.log.end.After(s.cursor.next) }

// Configured takes the topic's settings.
func (s *State) Configured(config TopicConfig) { s.log.configure(config) }

// TopicFound takes the topic's id, which is zero if unknown, from a request that began at askedAt.
func (s *State) TopicFound(id [16]byte, askedAt time.Duration) (e Effects) {
	// A client that has moved since the old log was last seen may be in the new one.
	stayed := s.cursor.movedAt <= s.log.foundAt
	if s.log.found(id, askedAt) {
		e = s.forgetLog()
		e.LookUp = true
		s.cursor.otherLog = stayed && s.cursor.delivered.After(At(0)) // Every log has offset 0.
	}
	return e
}

// Missing takes an answer that lacks the partition, or its whole topic. The first only hides
// the values, so that a stall's clock goes on if it was wrong. With the second the log is gone.
func (s *State) Missing() Effects {
	if again := s.log.missed(); !again {
		return Effects{}
	}
	return s.forgetLog()
}

// Unlisted is [State.Missing] for a topic that exists without the partition, by a request that
// began at askedAt. No lag is missing then, so the answer counts for the age.
func (s *State) Unlisted(askedAt time.Duration) Effects {
	e := s.Missing()
	if s.log.presence == gone {
		s.log.answeredAt = askedAt
	}
	return e
}

// forgetLog drops what was learnt of a log that no longer exists.
func (s *State) forgetLog() Effects {
	s.log.forget()
	s.cursor.forgetLog()
	s.peeked, s.size, s.progress, s.commits = peeked{}, size{}, progress{}, commits{}
	s.loss.forget()
	return Effects{DropSamples: true}
}
