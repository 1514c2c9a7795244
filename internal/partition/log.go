package partition

import "time"

// log is what is known of the partition at the broker.
type log struct {
	start, end    Offset
	highWatermark Offset // only under read_committed, where end is the last stable offset

	answeredAt time.Duration // when the last answered look-up began, or else the assignment
	endAt      time.Duration // when end was last known to be right
	endSince   time.Duration // when end was first known
	openSince  time.Duration // when end was first seen resting below highWatermark

	// claimedEnd is the end offset in the last claim. A client repeats it until
	// its next fetch, so it is news only when it changes.
	claimedEnd Offset

	// Look-ups are numbered, since those at an old and a new leader can cross.
	requests, lastAnswered uint32

	// epoch counts the times that records have vanished from the end, by
	// truncation or with their topic. A peek from an earlier epoch is void.
	epoch uint32

	answered bool // end comes from a look-up, which polls and claims can only raise
	presence presence

	history history
	config  TopicConfig

	first   firstRecord
	records *Records // of the latest peek that found any, or nil

	id      [16]byte
	foundAt time.Duration // when the topic was last seen under that id
}

// presence is whether the cluster's metadata has the partition.
type presence uint8

const (
	present presence = iota
	doubted          // One answer has lacked it, which may be that of a broker that has only just started.
	gone
)

// firstRecord is the oldest unread record, as the latest peek has found it.
type firstRecord struct {
	position     Offset // the cursor's then, and unknown before any peek
	from         Offset // where the peek began, which is later if the cursor was below the log's start
	timestamp    Timestamp
	readAt       time.Duration
	arrivedAfter time.Duration
}

// longAgo is before the arrival of a record that was there at the first look-up.
const longAgo = -never / 2

// top is the offset after the last record, whether or not its transaction has ended.
func (l *log) top() Offset { return higher(l.end, l.highWatermark) }

// transactionTime is how long end has been seen to rest below the high watermark.
func (l *log) transactionTime() time.Duration {
	if !l.highWatermark.After(l.end) {
		return 0
	}
	return max(l.answeredAt-l.openSince, 0)
}

// fetched applies the bounds that came with records. They may have waited in
// the client's buffer, so they only raise what a look-up has found.
func (l *log) fetched(start, end Offset, now time.Duration) {
	if l.answered {
		l.start = higher(l.start, start)
		l.raiseEnd(end, now)
		return
	}
	if start.Known() {
		l.start = start
	}
	if end.Known() {
		l.setEnd(end, now)
	}
}

func (l *log) claimed(end Offset, now time.Duration) {
	if end != l.claimedEnd {
		l.claimedEnd = end
		l.fetched(Offset{}, end, now)
	}
}

func (l *log) raiseEnd(end Offset, now time.Duration) {
	if end.After(l.end) {
		l.setEnd(end, now)
	}
}

func (l *log) setEnd(end Offset, now time.Duration) {
	if end != l.end {
		l.end, l.endSince, l.openSince = end, now, now
	}
	l.endAt = max(l.endAt, now)
}

func (l *log) nextRequest() uint32 {
	l.requests++
	return l.requests
}

// apply takes an answer, and reports whether the log has been truncated.
func (l *log) apply(request *OffsetsRequest, bounds Bounds) (truncated bool) {
	l.lastAnswered = request.number
	l.start = newest(l.start, request.start, bounds.Start)
	if !bounds.End.Known() {
		return false
	}
	wasOpen, openSince := l.highWatermark.After(l.end), l.openSince
	l.setEnd(newest(l.end, request.end, bounds.End), request.began)
	switch {
	case !wasOpen:
		l.openSince = request.began
	case bounds.End == bounds.Start:
		l.openSince = openSince // Retention has pushed the last stable offset on, with the transaction still open.
	}
	l.highWatermark, l.answered, l.answeredAt = bounds.HighWatermark, true, request.began
	if truncated = request.end.After(bounds.End); truncated {
		l.epoch, l.first, l.records = l.epoch+1, firstRecord{}, nil
	}
	return truncated
}

// newest chooses between an answer and what polls have shown since its request.
// The broker is right if it goes below what was known before it was asked.
func newest(current, atRequest, answer Offset) Offset {
	if atRequest.After(answer) {
		return answer
	}
	return higher(current, answer)
}

// configure keeps the type of timestamps, which peeks tell too, if config lacks it.
func (l *log) configure(config TopicConfig) {
	if config.Timestamps == 0 {
		config.Timestamps = l.config.Timestamps
	}
	l.config = config
}

// noteFirst takes the first record that a peek found.
func (l *log) noteFirst(request *PeekRequest, peek *Peek, now time.Duration) {
	l.setFirst(request.next, request.From, peek.Timestamp, now)
	if peek.Found {
		l.config.Timestamps = peek.Timestamps
	}
}

func (l *log) setFirst(position, from Offset, timestamp Timestamp, now time.Duration) {
	arrived, watched := l.history.arrival(position, now)
	if !watched {
		arrived.after = longAgo
	}
	l.first = firstRecord{position, from, timestamp, now, arrived.after}
}

// found reports whether id is that of another topic than before.
func (l *log) found(id [16]byte, askedAt time.Duration) (replaced bool) {
	l.presence = present
	if id == [16]byte{} {
		return false
	}
	l.foundAt = askedAt
	replaced = l.id != [16]byte{} && l.id != id
	l.id = id
	return replaced
}

// missed takes an answer without the partition, and reports whether the one before lacked it too.
func (l *log) missed() (again bool) {
	l.presence = min(l.presence+1, gone)
	return l.presence == gone
}

// forget keeps the ages, which go on growing until the next answer.
func (l *log) forget() {
	*l = log{
		answeredAt: l.answeredAt, endAt: l.endAt, claimedEnd: l.claimedEnd, id: l.id, foundAt: l.foundAt, presence: l.presence,
		requests: l.requests, lastAnswered: l.requests, epoch: l.epoch + 1,
	}
}
