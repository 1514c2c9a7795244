package partition

import "time"

// The simulation's broker and client. They know the truth, and know nothing of State.

const (
	entryBytes = 1000                         // what each offset takes in the log
	epoch      = Timestamp(1_700_000_000_000) // the wall clock at time 0
)

func wallAt(now time.Duration) Timestamp { return epoch + Timestamp(now.Milliseconds()) }

type entryKind uint8

const (
	record entryKind = iota
	marker
	aborted
	undecided // in the open transaction
)

type entry struct {
	kind       entryKind
	timestamp  Timestamp
	appendedAt time.Duration
}

type modelBroker struct {
	readCommitted bool // of everyone who reads it
	config        TopicConfig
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

func (b *modelBroker) bounds() Bounds {
	bounds := Bounds{Start: At(b.start), End: At(b.end())}
	if b.readCommitted {
		bounds.HighWatermark = At(b.top())
	}
	return bounds
}

func (b *modelBroker) append(kind entryKind, n int, now time.Duration) {
	if kind == undecided && b.openFrom < 0 {
		b.openFrom, b.openedAt = b.top(), now
	}
	timestamp := wallAt(now - b.skew)
	if b.config.Timestamps == LogAppendTime {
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
		old := b.config.RetentionTime > 0 && wallAt(now).since(b.entries[b.start].timestamp) > b.config.RetentionTime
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
func (b *modelBroker) peek(request PeekRequest) (_ Peek, ok bool) {
	from, end := request.From.Value(), b.end()
	if request.Uncommitted {
		end = b.top()
	}
	if from < b.start || from > b.top() {
		return Peek{}, false
	}
	to := max(min(end, from+int64(request.MaxBytes)/entryBytes), from)
	peek := Peek{Next: At(to), Bytes: (to - from) * entryBytes, Offsets: to - from}
	if first := b.nextRecord(from); first < to {
		peek.Found, peek.Timestamp, peek.Timestamps = true, b.entries[first].timestamp, b.config.Timestamps
		peek.Records = new(Records)
		for offset := first; offset < to; offset = b.nextRecord(offset + 1) {
			peek.Records.Add(At(offset), b.entries[offset].timestamp)
		}
	}
	return peek, true
}

type modelClient struct {
	reset    Offset
	showsLog bool // its polls carry the log's bounds
	polls    bool // else only its claims show what it has handed over

	shown   Offset // its own word on its position
	origin  Offset
	fetchAt int64

	// buffer is the prefetched records, and fetched the log's bounds at that time.
	buffer  []int64
	fetched Bounds

	failing, paused bool
}

func (c *modelClient) startAt(at Offset, b *modelBroker) {
	c.shown, c.fetchAt, c.buffer = at, at.within(At(b.start), At(b.end())).Value(), nil
}

// destination is where the next fetch that succeeds will read from.
func (c *modelClient) destination(b *modelBroker) int64 {
	if c.reset != (Offset{}) && (c.fetchAt < b.start || c.fetchAt > b.top()) {
		return c.reset.within(At(b.start), At(b.end())).Value()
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
