package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/window"
)

// offsets is what lag and lead are computed from.
type offsets struct {
	// position is the next offset to hand over, past any markers that a peek found.
	position   Offset
	start, end Offset

	// foreign says that position belongs to an earlier topic of the same name.
	foreign bool
}

// valid is false for a position that the log does not reach.
func (o offsets) valid() bool { return !o.foreign && !o.position.after(o.end) }

func (o offsets) lag() (n int64, ok bool) {
	n, ok = o.end.minus(o.position)
	return n, ok && o.valid()
}

func (o offsets) lead() (n int64, ok bool) {
	n, ok = o.position.minus(o.start)
	return n, ok && o.valid()
}

// partition is the state of an owned partition, guarded by the Tracker's lock.
type partition struct {
	offsets
	handed  Offset // the position as the client gives it
	movedAt time.Duration
	endAt   time.Duration // when end was last known to be right
	poll    uint64        // the number of the last poll or seek that moved it

	// ahead is a position that waits for an end offset to go with it.
	// Against the older end offset it would give too low a lag.
	ahead Offset

	lagStat, leadStat window.Stat[int64]

	TopicPartition
	topic      *topic
	tags       []metric.ObserveOption
	index      int    // in assignment.all, or -1 once revoked
	claimed    uint64 // the number of the last sync that listed it
	claimedEnd Offset
	inDoubt    bool

	lookUpState
	peekState
	warningState
	expiryState
}

// moveTo sets the position, unless the client's has not changed.
func (p *partition) moveTo(position Offset, now time.Duration) {
	if position != p.handed {
		if position != p.ahead || !position.known() {
			p.movedAt = now
		}
		p.handed, p.position = position, position
		p.foreign, p.peekState = false, peekState{}
	}
	p.ahead = Offset{}
}

// advance moves the position forward. Without an end offset of the same
// moment it waits for the next look-up.
func (p *partition) advance(position, end Offset, now time.Duration) {
	if position.after(p.handed) && !end.known() && p.answered && p.valid() {
		if position != p.ahead {
			p.ahead, p.movedAt = position, now
		}
		return
	}
	p.moveTo(position, now)
}

// polled applies one partition's share of a poll.
func (p *partition) polled(progress *Progress, now, width time.Duration) {
	if progress.Position.known() {
		p.noteFirst(progress.First, progress.Start)
		p.expected, p.lastStamp = progress.Position, stampOf(progress.Timestamp)
		p.advance(progress.Position, progress.End, now)
	}
	p.fetched(progress.Start, progress.End, now)
	if progress.End.known() && progress.Position.after(p.end) {
		p.end = progress.Position // The record was handed over, so the log has it.
	}
	if !p.ahead.known() && (progress.End.known() || progress.Start.known()) {
		p.sample(now, width)
	}
}

// fetched applies the bounds that came with records. They may have waited in
// the client's buffer, so they only raise what a look-up has found.
func (p *partition) fetched(start, end Offset, now time.Duration) {
	if start.known() && (!p.answered || !p.start.after(start)) {
		p.start = start
	}
	if end.known() && (!p.answered || end.code > p.end.code) {
		p.end, p.endAt = end, now
	}
}

// adopt applies a claim. stale says that a poll has overtaken it.
func (p *partition) adopt(claim *Claim, stale bool, now time.Duration) {
	p.inDoubt, p.paused = claim.InDoubt, claim.Paused
	p.waiting = p.waiting && !p.paused
	p.noteAbandoned(claim.Committed)
	p.noteOrigin(claim.Origin)
	switch {
	case stale:
	case claim.Position.known():
		if p.handed.after(claim.Position) || !p.handed.known() {
			p.due = true
		}
		if claim.Position != p.expected {
			p.lastStamp = stampOf(claim.Timestamp)
		}
		p.advance(claim.Position, claim.End, now)
	case p.handed == Offset{} && p.poll == 0 && claim.Origin != Offset{}:
		p.moveTo(claim.Origin, now)
		p.due = true
	}
	// An end offset that the client has not renewed may be of a log that is gone.
	if claim.End != p.claimedEnd {
		p.claimedEnd = claim.End
		p.fetched(Offset{}, claim.End, now)
	}
}

// sample adds the present lag and lead to their windows.
func (p *partition) sample(now, width time.Duration) {
	if p.ahead.known() {
		p.moveTo(p.ahead, now)
	}
	lag, ok := p.lag()
	if p.noteWaiting(ok && lag > 0, now); ok {
		p.lagStat.Record(lag, now, width)
	}
	if lead, ok := p.lead(); ok {
		p.leadStat.Record(lead, now, width)
	}
}

// forgetLog drops what was learnt of a log that no longer exists.
func (p *partition) forgetLog() {
	p.start, p.end, p.answered = Offset{}, Offset{}, false
	p.position, p.peekState = p.handed, peekState{}
	p.history, p.unexplained, p.lastStamp, p.topic.askAt = nil, gap{}, 0, 0
	delete(p.topic.expiredTo, p.Partition)
	p.forgetSamples()
	p.log++
}

func (p *partition) forgetSamples() {
	p.lagStat, p.leadStat = window.Stat[int64]{}, window.Stat[int64]{}
}

func (p *partition) revoked() bool { return p.index < 0 }
