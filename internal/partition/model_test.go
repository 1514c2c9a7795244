package partition_test

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// The simulation's broker, group and client. They know the truth, and know nothing of State.

const (
	refresh    = 5 * time.Second
	none       = -1                                     // in place of an offset or a time
	entryBytes = 1000                                   // what each offset takes in the log
	epoch      = partition.Timestamp(1_700_000_000_000) // the wall clock at time 0
)

func wallAt(now time.Duration) partition.Timestamp {
	return epoch + partition.Timestamp(now.Milliseconds())
}

// ageAt is how old a timestamp is at a time.
func ageAt(now time.Duration, timestamp partition.Timestamp) time.Duration {
	return time.Duration(wallAt(now)-timestamp) * time.Millisecond
}

// resolve returns the number that an offset stands for in a log.
func resolve(offset partition.Offset, log partition.Bounds) int64 {
	switch offset {
	case partition.Earliest():
		return log.Start.Value()
	case partition.Latest():
		return log.End.Value()
	default:
		return offset.Value()
	}
}

type entryKind uint8

const (
	record entryKind = iota
	marker
	aborted
	undecided // in the open transaction
)

type entry struct {
	kind       entryKind
	timestamp  partition.Timestamp
	appendedAt time.Duration
}

type modelBroker struct {
	readCommitted bool // of everyone who reads it
	config        partition.TopicConfig
	skew          time.Duration // how far in the past the producer stamps

	id       byte
	entries  []entry // by offset, the deleted ones included
	start    int64
	openFrom int64 // the open transaction's first offset, or -1
	openedAt time.Duration
}

func (b *modelBroker) top() int64 { return int64(len(b.entries)) }

func (b *modelBroker) end() int64 {
	if b.readCommitted && b.openFrom >= 0 {
		return max(b.openFrom, b.start)
	}
	return b.top()
}

func (b *modelBroker) bounds() partition.Bounds {
	bounds := partition.Bounds{Start: partition.At(b.start), End: partition.At(b.end())}
	if b.readCommitted {
		bounds.HighWatermark = partition.At(b.top())
	}
	return bounds
}

func (b *modelBroker) append(kind entryKind, n int, now time.Duration) {
	if kind == undecided && b.openFrom < 0 {
		b.openFrom, b.openedAt = b.top(), now
	}
	timestamp := wallAt(now - b.skew)
	if b.config.Timestamps == partition.LogAppendTime {
		timestamp = wallAt(now)
	}
	for range n {
		b.entries = append(b.entries, entry{kind, timestamp, now})
	}
}

func (b *modelBroker) endTransaction(outcome entryKind, now time.Duration) {
	if b.openFrom < 0 {
		return
	}
	for i := b.openFrom; i < b.top(); i++ {
		if b.entries[i].kind == undecided {
			b.entries[i].kind = outcome
		}
	}
	b.openFrom = -1
	b.append(marker, 1, now)
}

// applyRetention deletes as early as a broker may: as if each offset had a segment of its own.
func (b *modelBroker) applyRetention(now time.Duration) {
	for b.start < b.top() {
		old := b.config.RetentionTime > 0 && ageAt(now, b.entries[b.start].timestamp) > b.config.RetentionTime
		large := b.config.RetentionBytes > 0 && (b.top()-b.start-1)*entryBytes >= b.config.RetentionBytes
		if !old && !large {
			return
		}
		b.start++
	}
}

// isRecord reports whether an offset is one that the application gets, or may yet.
func (b *modelBroker) isRecord(offset int64) bool {
	kind := b.entries[offset].kind
	return kind != marker && (kind != aborted || !b.readCommitted)
}

// nextRecord returns the first record from an offset on, or else where the log ends.
func (b *modelBroker) nextRecord(offset int64) int64 {
	for offset < b.top() && !b.isRecord(offset) {
		offset++
	}
	return offset
}

// peek is false for an offset that is out of range.
func (b *modelBroker) peek(request partition.PeekRequest) (_ partition.Peek, ok bool) {
	from, end := request.From.Value(), b.end()
	if request.Uncommitted {
		end = b.top()
	}
	if from < b.start || from > b.top() {
		return partition.Peek{}, false
	}
	to := max(min(end, from+int64(request.MaxBytes)/entryBytes), from)
	peek := partition.Peek{Next: partition.At(to), Bytes: (to - from) * entryBytes, Offsets: to - from}
	if first := b.nextRecord(from); first < to {
		peek.Found, peek.Timestamp, peek.Timestamps = true, b.entries[first].timestamp, b.config.Timestamps
		peek.Records = new(partition.Records)
		for offset := first; offset < to; offset = b.nextRecord(offset + 1) {
			peek.Records.Add(partition.At(offset), b.entries[offset].timestamp)
		}
	}
	return peek, true
}

// commitStyle is how a client lets us know the group's commit.
type commitStyle uint8

const (
	noGroup           commitStyle = iota
	inClaims                      // each claim has the latest
	byCall                        // the application tells of each one
	lookedUp                      // only the coordinator tells
	oldInClaims                   // claims have the one that the assignment began with
	oldUntilCommit                // so they do until the client has committed, and then the latest
	latestUntilCommit             // claims have the latest until the application commits behind the client's back
	commitStyles                  // how many there are
)

// modelGroup is the coordinator's commit, and what the client remembers of it.
type modelGroup struct {
	style                commitStyle
	commit, atAssignment int64 // or none
	committed            bool  // in this assignment
	wentBack             bool  // at any time
}

func (g *modelGroup) set(commit int64) {
	g.wentBack = g.wentBack || commit < g.commit
	g.commit, g.committed = commit, true
}

// describe adds to a claim what the client remembers.
func (g *modelGroup) describe(claim *partition.Claim) {
	switch {
	case g.style == inClaims, g.style == oldUntilCommit && g.committed, g.style == latestUntilCommit && !g.committed:
		claim.Commit, claim.NoCommit = partition.At(g.commit), g.commit == none
	case g.style == oldInClaims, g.style == oldUntilCommit:
		claim.Commit, claim.NoCommit, claim.CommitIsOld = partition.At(g.atAssignment), g.atAssignment == none, true
	}
}

type modelClient struct {
	reset      partition.Offset
	showsLog   bool // its polls carry the log's bounds
	polls      bool // else only its claims show what it has handed over
	showsFirst bool // those claims show its first record

	shown   partition.Offset // its own word on its position
	origin  partition.Offset
	first   partition.Offset // the first record since the last seek or assignment
	last    entry            // the latest one, if there is a first
	fetchAt int64

	// buffer is the prefetched records, and fetched the log's bounds at that time.
	buffer  []int64
	fetched partition.Bounds

	// unreported is the records that have been handed over, and that no poll or claim has told of.
	unreported []int64

	failing, paused bool
}

func (c *modelClient) startAt(at partition.Offset, b *modelBroker) {
	c.shown, c.fetchAt, c.buffer = at, resolve(at, b.bounds()), nil
	c.first = partition.Offset{}
}

// destination is where the next fetch that succeeds will read from.
func (c *modelClient) destination(b *modelBroker) int64 {
	if c.reset != (partition.Offset{}) && (c.fetchAt < b.start || c.fetchAt > b.top()) {
		return resolve(c.reset, b.bounds())
	}
	return c.fetchAt
}

// fetch fills an empty buffer from up to that many offsets, and reports whether it got anywhere.
func (c *modelClient) fetch(b *modelBroker, offsets int64) bool {
	if len(c.buffer) > 0 || c.failing || c.paused {
		return false
	}
	before := c.fetchAt
	c.fetchAt, c.fetched = c.destination(b), b.bounds()
	if c.fetchAt < b.start {
		return false
	}
	for to := min(b.end(), c.fetchAt+offsets); c.fetchAt < to; c.fetchAt++ {
		if b.isRecord(c.fetchAt) {
			c.buffer = append(c.buffer, c.fetchAt)
		}
	}
	return c.fetchAt != before
}

// next is the offset that the application will be handed next, as the log is now.
func (c *modelClient) next(b *modelBroker) int64 {
	if len(c.buffer) > 0 {
		return c.buffer[0]
	}
	return b.nextRecord(max(c.destination(b), b.start))
}

// take hands over up to limit records.
func (c *modelClient) take(b *modelBroker, limit int) []int64 {
	taken := c.buffer[:min(limit, len(c.buffer))]
	last := taken[len(taken)-1]
	c.buffer, c.shown, c.last = c.buffer[len(taken):], partition.At(last+1), b.entries[last]
	c.unreported = append(c.unreported, taken...)
	if !c.first.Known() {
		c.first = partition.At(taken[0])
	}
	return taken
}

// furthest is the highest position that is true of the client, which may have passed markers in private.
func (c *modelClient) furthest(b *modelBroker) int64 {
	if len(c.buffer) > 0 {
		return c.buffer[0]
	}
	return max(c.next(b), c.fetchAt)
}
