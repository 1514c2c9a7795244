package partition

import "time"

// The bytes that a peek asks for at first, and at most.
const (
	UsualPeek   = 64 << 10
	LargestPeek = 1 << 20
)

const (
	// longRun is how many bytes of aborted records are read behind a client that
	// has nothing to hand over. It has downloaded them once already.
	longRun = 256 << 10

	// surveyRefreshes is how many refreshes lie between peeks at a client that moves.
	surveyRefreshes = 12

	// leastMarkerTimeout is how long markers may take to show as such, however short the refresh.
	leastMarkerTimeout = 3 * time.Second

	// fewMarkers is the longest run of offsets that is likely to be only markers.
	fewMarkers = 8

	// roughAge is up to what age the last record handed over may stand for the next of a paused partition.
	roughAge = 5 * time.Minute

	// longestTurn is how long a client that is fetching may take to come round to a partition.
	longestTurn = 5 * time.Minute
)

// peeked is what peeks have shown of the offsets from the cursor on. It is
// cleared when the client moves.
type peeked struct {
	// runBytes is how much has been read of a run of markers and aborted
	// records whose end has not been reached, and 0 outside of one.
	runBytes int64

	// assumed says that the cursor has been moved over such a run, unread.
	assumed bool

	// found says that a record for the application is next, so there is no more to learn.
	found bool

	// withheld says that the last peek that was wanted was not allowed.
	withheld bool

	minBytes       int32   // for the next peek, after one that was not enough
	bytesPerOffset float64 // of the records found
}

func (p *peeked) longRun() bool { return p.runBytes >= longRun }

// PeekRequest asks for records to be read.
type PeekRequest struct {
	From Offset

	// MaxBytes is the least that is worth reading. The caller sets it to what it asks for.
	MaxBytes int32

	// Uncommitted asks to read under read_uncommitted, behind an open transaction.
	Uncommitted bool

	// Measure asks for the Bytes and Offsets of the [Peek].
	Measure bool

	// Small says that so few offsets are unread that they may all be markers.
	Small bool

	// Awaited is how many records an idle client will fetch by itself if it can,
	// and 0 where the offsets may be ones that it passes over without a word.
	Awaited int64

	// Overdue says that the client has been idle for a while although the log goes on.
	Overdue bool

	sizeOnly  bool    // From is near the log's end, not at the client
	next, end Offset  // the cursor's and the log's, when the request was made
	delivered float64 // the size of the records handed over until then
	epoch     uint32
}

// SizeOnly reports whether nothing but the size of the records is wanted.
func (r *PeekRequest) SizeOnly() bool { return r.sizeOnly }

// Peek is what a read has found.
type Peek struct {
	// Found says that the data held a record that the application would be handed.
	Found bool

	// Timestamp and Timestamps are those of the first such record.
	Timestamp  Timestamp
	Timestamps TimestampType

	// Next is the offset after the data, if no record was found.
	Next Offset

	// Bytes is the room that a number of Offsets take in the log, if both are above 0.
	Bytes, Offsets int64

	// Records are all those that were found, or nil.
	Records *Records
}

// CaughtUp reports whether the client was at the log's end before an answer
// that is yet to be applied. If so, a peek may show the new offsets to be no lag.
func (s *State) CaughtUp() bool { return s.cursor.position == s.log.end && !s.cursor.pending() }

// markerTimeout is how long lag may be put down to markers that are yet to be told from records.
func (s *State) markerTimeout() time.Duration { return max(3*s.settings.Refresh, leastMarkerTimeout) }

// WantedPeek returns the read that would tell the most about a log with the
// given end offset. Reading is the last resort, so mostly there is none.
func (s *State) WantedPeek(end Offset, now time.Duration) (_ PeekRequest, wanted bool) {
	c, l := &s.cursor, &s.log
	unread := end.minus(c.next).Value
	if !s.settings.Peeks || !c.next.Known() || c.otherLog {
		return PeekRequest{}, false
	}
	request := PeekRequest{
		From: higher(c.next, l.start), MaxBytes: s.peeked.minBytes, Measure: l.config.measurable(),
		Small: unread <= fewMarkers, Awaited: s.awaited(unread, now), Overdue: c.idle && s.progress.rest(now) >= s.settings.Refresh/2,
		next: c.next, end: end, delivered: s.size.delivered(), epoch: l.epoch,
	}
	lags, wantsSize := end.After(request.From), s.wantsSize(end, now)
	if request.Measure && s.size.stored == 0 {
		request.Awaited = 0 // A client that never catches up is the one that retention threatens, so this peek does not give way.
	}
	switch {
	case s.pausedWithAge(unread, now) || wantsSize && s.sizeHasWaited(now):
	case !lags && s.waitsBehindTransaction(request.From):
		request.Uncommitted = true
		return request, true
	case lags && !s.peeked.found && !l.records.cover(c.next) && (s.unexplainedRest(now) || s.lacksTimestamp(now)):
		return request, true
	}
	if !wantsSize {
		return PeekRequest{}, false
	}
	if unread <= fewMarkers { // Those may hold no record to measure.
		request.From = l.start
	}
	request.From, request.sizeOnly = higher(request.From, At(end.Value()-s.size.offsetsIn(UsualPeek))), true
	return request, true
}

// wantsSize reports whether to measure the newest records. For a client that
// keeps up they decide the time left, so a log that grows is measured too.
func (s *State) wantsSize(end Offset, now time.Duration) bool {
	l, refresh := &s.log, s.settings.Refresh
	unread := higher(end, l.highWatermark).minus(higher(s.cursor.next, l.start)).Value
	if !l.config.measurable() || !end.After(higher(l.start, At(0))) || unread <= 0 && s.size.inflow.Value == 0 {
		return false
	}
	return s.size.outdated(unread, end, l.config.RetentionBytes, refresh, now) || s.size.drifted(end, refresh, now)
}

// sizeHasWaited reports whether peeks at the position have had their turn. A slow client wants one in every refresh.
func (s *State) sizeHasWaited(now time.Duration) bool {
	overdue := s.size.sampledEnd.Known() && now-s.size.sampledAt >= 2*surveyRefreshes*s.settings.Refresh
	return s.log.first.position.Known() && (s.size.stored == 0 || overdue)
}

// pausedWithAge reports whether a paused partition needs no peek. Its position may
// be in tiered storage, where a read is slow and billed. A last offset is
// read all the same, since as a marker it is no lag. So is one after an old
// record, which says little of the next: the topic may have been quiet for days between them.
func (s *State) pausedWithAge(unread int64, now time.Duration) bool {
	_, watched := s.arrival(now)
	earlier, wall := s.deliveredTimestamp(), s.settings.Began+Timestamp(now.Milliseconds())
	return s.cursor.paused && unread != 1 && (watched || earlier > 0 && wall.since(earlier) <= roughAge)
}

func (s *State) awaited(unread int64, now time.Duration) int64 {
	passesInSilence := !s.settings.PassesMarkers && (unread == 1 || s.log.highWatermark.Known())
	if !s.cursor.idle || passesInSilence || s.progress.rest(now) >= longestTurn {
		return 0
	}
	return unread
}

// PeekWithheld notes that a peek that was wanted is not made.
func (s *State) PeekWithheld(request *PeekRequest) {
	s.peeked.withheld = request.next == s.cursor.next
}

// mayBeMarkers reports whether only a withheld peek could tell a stall from a client that has read everything.
func (s *State) mayBeMarkers() bool {
	abortedRun := s.cursor.idle && s.log.highWatermark.Known()
	return s.peeked.withheld && !s.peeked.found && (abortedRun || s.log.end.minus(s.cursor.next).Value <= fewMarkers)
}

// recall applies what an earlier peek has shown of the record at the cursor.
func (s *State) recall(now time.Duration) {
	records, next := s.log.records, s.cursor.next
	if s.peeked.found || !records.cover(next) {
		return
	}
	s.peeked = peeked{found: true, bytesPerOffset: records.bytesPerOffset}
	if timestamp, kept := records.timestampAt(next); kept {
		s.log.setFirst(next, next, timestamp, now)
	}
}

// waitsBehindTransaction reports whether retention threatens records whose age is not known.
func (s *State) waitsBehindTransaction(from Offset) bool {
	l := &s.log
	return l.config.limited() && l.transactionTime() > 0 && l.highWatermark.After(from) && l.first.position != s.cursor.next
}

// unexplainedRest reports whether the client has stopped before offsets that may be markers.
func (s *State) unexplainedRest(now time.Duration) bool {
	if !s.resting(now) {
		return false
	}
	// An idle client is reading the same data, and may need only time.
	passing := s.settings.PassesMarkers && s.progress.rest(now) < s.markerTimeout()
	return !s.cursor.idle || !s.peeked.longRun() && !passing
}

// lacksTimestamp reports whether a client moves without showing timestamps that we need.
func (s *State) lacksTimestamp(now time.Duration) bool {
	if !s.cursor.reading || s.deliveredTimestamp() > 0 || s.unstamped() || s.peekedWithin(surveyRefreshes, now) {
		return false
	}
	_, watched := s.arrival(now)
	if s.log.config.Timestamps == LogAppendTime {
		return !watched
	}
	return s.settings.ProducerTimestamps || s.log.config.RetentionTime > 0
}

func (s *State) peekedWithin(refreshes, now time.Duration) bool {
	return s.log.first.position.Known() && now-s.log.first.readAt < refreshes*s.settings.Refresh
}

// Peeked applies the result of a read.
func (s *State) Peeked(request *PeekRequest, peek *Peek, now time.Duration) {
	if request.epoch != s.log.epoch {
		return
	}
	if request.sizeOnly {
		s.size.measuredEnd(peek.bytesPerOffset(), request.delivered, request.end, now)
		return
	}
	if s.peeked.found {
		return // This peek is the older one.
	}
	s.size.measuredAnywhere(peek.bytesPerOffset(), request.delivered)
	if peek.Records != nil && !request.Uncommitted {
		s.log.records = &Records{request.From, peek.Records.to, peek.Records.steps, peek.bytesPerOffset()}
	}
	if peek.Found || request.Uncommitted && peek.Next.After(request.From) {
		s.log.noteFirst(request, peek, now)
	}
	switch {
	case request.Uncommitted || request.next != s.cursor.next:
	case peek.Found || request.From != request.next:
		// Below the log's start nothing can be passed over: the client has to reset.
		s.peeked = peeked{found: true, bytesPerOffset: peek.bytesPerOffset()}
	default:
		s.passMarkers(request, peek, now)
	}
}

// passMarkers applies a read that held only markers and aborted records, or less than one batch.
func (s *State) passMarkers(request *PeekRequest, peek *Peek, now time.Duration) {
	p := &s.peeked
	p.minBytes = min(4*request.MaxBytes, LargestPeek)
	// Beyond the end that it was made for, the position would be newer than the end offset.
	to := lower(peek.Next, request.end)
	if !to.After(request.next) {
		return
	}
	s.cursor.skipTo(to)
	s.log.raiseEnd(to, now)
	p.runBytes += max(peek.Bytes, int64(request.MaxBytes))
	if to == request.end {
		*p = peeked{assumed: p.assumed}
	}
	s.noteWaiting(now)
}

// bytesPerOffset is 0 if it is not known. Markers alone say nothing of the records' size.
func (p *Peek) bytesPerOffset() float64 {
	if !p.Found || p.Offsets <= 0 {
		return 0
	}
	return float64(p.Bytes) / float64(p.Offsets)
}
