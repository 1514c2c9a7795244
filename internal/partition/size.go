package partition

import "time"

// RecordOverhead is the most that Kafka adds to a small record's key, value and
// headers: the header of a batch that holds it alone, and its own lengths and deltas.
const RecordOverhead = 70

const (
	// recentRecords is about how many of the last records handed over give the average size.
	recentRecords = 1024

	// measureFrom is the share of retention.bytes that unread records must have
	// reached for their size to be worth a peek.
	measureFrom = 0.05

	// Inflow is measured over at least inflowSpan. It follows a rise at once, so
	// that the time left errs early, and a fall over inflowMemory.
	inflowSpan   = time.Second
	inflowMemory = 2 * time.Minute
)

// limited reports whether the topic deletes records at all.
func (c TopicConfig) limited() bool { return c.RetentionTime > 0 || c.RetentionBytes > 0 }

// measurable reports whether the topic has a limit on size, and as many records as offsets.
func (c TopicConfig) measurable() bool { return c.RetentionBytes > 0 && !c.Compacted }

// size estimates the bytes of unread offsets. A consumer has no right to ask
// for a log's size, so it goes by the records that it sees.
type size struct {
	// records and bytes are those handed over lately, without compression or overhead.
	records, bytes int64

	// stored is the bytes per offset in the log, by a peek, and 0 before one.
	// deliveredThen is what delivered gave at that time.
	stored, deliveredThen float64

	// sampledEnd and sampledAt are the log's end and the time, at the last peek near that end.
	sampledEnd Offset
	sampledAt  time.Duration

	inflow   Optional[float64] // offsets per second
	lastEnd  Offset
	lastSeen time.Duration
}

func (s *size) count(records, bytes int64) {
	if s.records == 0 {
		// An earlier peek has nothing to be compared with when records grow, so it is made again.
		s.stored, s.sampledEnd = 0, Offset{}
	}
	s.records, s.bytes = s.records+records, s.bytes+bytes
}

// decay lets older records count for less.
func (s *size) decay() {
	if s.records > recentRecords {
		s.records, s.bytes = recentRecords, int64(float64(s.bytes)/float64(s.records)*recentRecords)
	}
}

// delivered is the bytes per offset by the records handed over, and 0 before
// the first. It is too high for batched and compressed records.
func (s *size) delivered() float64 {
	if s.records == 0 {
		return 0
	}
	return float64(s.bytes)/float64(s.records) + RecordOverhead
}

// perOffset is the best estimate, and 0 if there is none.
func (s *size) perOffset() float64 {
	switch {
	case s.stored == 0:
		return s.delivered()
	case s.deliveredThen == 0:
		return s.stored
	default:
		return s.stored * max(s.delivered()/s.deliveredThen, 1) // The records may have grown since the peek.
	}
}

// offsetsIn returns how many offsets fill that many bytes, and at least one.
func (s *size) offsetsIn(bytes float64) int64 {
	return max(int64(bytes/max(s.perOffset(), RecordOverhead)), 1)
}

// outdated reports whether to measure the newest of the unread offsets.
func (s *size) outdated(unread int64, end Offset, limit int64, refresh, now time.Duration) bool {
	perOffset := max(s.perOffset(), s.delivered())
	matters := perOffset == 0 || float64(unread)*perOffset >= measureFrom*float64(limit)
	due := !s.sampledEnd.Known() || end != s.sampledEnd && now-s.sampledAt >= surveyRefreshes*refresh
	return matters && due
}

// measuredEnd takes the newest records' size. deliveredThen is from before the
// peek, since larger records may have been handed over while it was on its way.
func (s *size) measuredEnd(perOffset, deliveredThen float64, end Offset, now time.Duration) {
	if deliveredThen == 0 && s.records > 0 {
		return // As in count, it is made again.
	}
	s.sampledEnd, s.sampledAt = end, now
	if perOffset > 0 {
		s.stored, s.deliveredThen = perOffset, deliveredThen
	}
}

// measuredAnywhere takes older records only for want of the newest, which are the present inflow.
func (s *size) measuredAnywhere(perOffset, deliveredThen float64) {
	if s.stored == 0 && (deliveredThen > 0 || s.records == 0) {
		s.stored, s.deliveredThen = perOffset, deliveredThen
	}
}

func (s *size) noteEnd(end Offset, at time.Duration) {
	if grown, span := end.minus(s.lastEnd), at-s.lastSeen; grown.OK {
		if span < inflowSpan {
			return
		}
		rate := float64(max(grown.Value, 0)) / span.Seconds()
		kept := 1 - min(float64(span)/float64(inflowMemory), 1)
		s.inflow = optional(rate+max(s.inflow.Value-rate, 0)*kept, true)
	}
	s.lastEnd, s.lastSeen = end, at
}
