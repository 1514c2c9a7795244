package partition

import (
	"cmp"
	"time"
)

// RecordOverhead is the most that Kafka adds to a small record's key, value and
// headers: the header of a batch that holds it alone, and its own lengths and deltas.
const RecordOverhead = 70

const (
	// recentRecords is about how many of the last records handed over give the average size.
	recentRecords = 1024

	// measureFrom is the share of retention.bytes that unread records must have
	// reached for their size to be worth a peek in each survey.
	measureFrom = 0.05

	// slowSurveyRefreshes is how many refreshes lie between two measures below that.
	slowSurveyRefreshes = 10 * surveyRefreshes

	// Inflow is measured over at least inflowSpan. It follows a rise at once, so
	// that the time left errs early, and a fall over inflowMemory.
	inflowSpan   = time.Second
	inflowMemory = 2 * time.Minute
)

// limited reports whether the topic deletes records at all.
func (c TopicConfig) limited() bool { return c.RetentionTime > 0 || c.RetentionBytes > 0 }

// measurable reports whether the topic has a limit on size, and as many records as offsets.
func (c TopicConfig) measurable() bool { return c.RetentionBytes > 0 && !c.Compacted }

// size is the bytes that an offset takes in the log. A consumer has no right to ask for a log's size,
// and the records that it is handed show neither batches nor compression, so only a peek can tell.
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
		s.sampledEnd = Offset{}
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

// perOffset is 0 until a peek has measured it.
func (s *size) perOffset() float64 {
	if s.deliveredThen == 0 {
		return s.stored
	}
	return s.stored * max(s.delivered()/s.deliveredThen, 1) // The records may have grown since the peek.
}

// offsetsIn returns how many offsets fill that many bytes, and at least one.
func (s *size) offsetsIn(bytes float64) int64 {
	return max(int64(bytes/max(cmp.Or(s.perOffset(), s.delivered()), RecordOverhead)), 1)
}

// outdated reports whether to measure the newest of the unread offsets.
func (s *size) outdated(unread int64, end Offset, limit int64, refresh, now time.Duration) bool {
	matters := s.stored == 0 || float64(unread)*max(s.perOffset(), s.delivered()) >= measureFrom*float64(limit)
	return matters && s.due(end, surveyRefreshes*refresh, now)
}

// due reports whether the last try to measure the newest records is that old, and has failed or was of others.
func (s *size) due(end Offset, age, now time.Duration) bool {
	return !s.sampledEnd.Known() || (end != s.sampledEnd || s.stored == 0) && now-s.sampledAt >= age
}

// drifted reports whether to measure although few records are unread, since what is known may be of other records.
func (s *size) drifted(end Offset, refresh, now time.Duration) bool {
	if s.records == 0 {
		return false
	}
	change := s.delivered() / cmp.Or(s.deliveredThen, RecordOverhead)
	if change < 0.8 || change > 1.25 {
		return s.due(end, surveyRefreshes*refresh, now)
	}
	return end != s.sampledEnd && now-s.sampledAt >= slowSurveyRefreshes*refresh
}

// measuredEnd takes the newest records' size. deliveredThen is from before the
// peek, since larger records may have been handed over while it was on its way.
func (s *size) measuredEnd(perOffset, deliveredThen float64, end Offset, now time.Duration) {
	if deliveredThen > 0 || s.records == 0 { // Otherwise it is made again, as in count.
		s.sampledEnd, s.sampledAt = end, now
	}
	if perOffset > 0 {
		s.stored, s.deliveredThen = perOffset, deliveredThen
	}
}

// measuredAnywhere takes older records only for want of the newest, which are the present inflow.
func (s *size) measuredAnywhere(perOffset, deliveredThen float64) {
	if s.stored == 0 {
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
