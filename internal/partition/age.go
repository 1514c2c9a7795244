package partition

import "time"

// arrival returns when the record at the cursor was appended.
func (s *State) arrival(now time.Duration) (_ arrival, watched bool) {
	seen := now
	if s.recordsWait() {
		seen = s.log.endAt
	}
	return s.log.history.arrival(s.cursor.next, seen)
}

// nextTimestamp is that of the record at the cursor, if a peek has read it.
func (s *State) nextTimestamp() Timestamp {
	if s.log.first.position != s.cursor.next {
		return 0
	}
	return s.log.first.timestamp
}

// deliveredTimestamp is that of the last record handed over, if it is the one in the log.
func (s *State) deliveredTimestamp() Timestamp {
	if s.settings.ProducerTimestamps && s.log.config.Timestamps != CreateTime {
		return 0
	}
	return s.cursor.timestamp
}

// earlierTimestamp is that of a record shortly before the cursor, or none.
func (s *State) earlierTimestamp(now time.Duration) Timestamp {
	if delivered := s.deliveredTimestamp(); delivered > 0 {
		return delivered
	}
	// It is good for a little longer than the next peek may take to come.
	if s.cursor.next.After(s.log.first.from) && s.peekedWithin(surveyRefreshes+2, now) {
		return s.log.first.timestamp
	}
	return 0
}

// unstamped reports whether a poll or a peek has shown a record with no timestamp.
func (s *State) unstamped() bool {
	return s.cursor.unstamped || s.log.first.position.Known() && s.log.first.timestamp == 0
}

// lagTime is how long the oldest unread record has waited.
func (s *State) lagTime(now time.Duration, wall Timestamp) Optional[time.Duration] {
	if next := s.nextTimestamp(); next > 0 {
		return optional(wall.since(next), true)
	}
	earlier := s.earlierTimestamp(now)
	age := wall.since(earlier)
	arrived, watched := s.arrival(now)
	if !watched {
		return optional(age, earlier > 0)
	}
	if earlier > 0 && s.waitedBehindBackdated(arrived, now, wall) {
		return optional(max(age-arrived.quiet, now-arrived.by), true)
	}
	// The earlier record stands for the next only if it fits the look-ups. After a quiet spell it does not.
	if age < now-arrived.by || age > now-arrived.after {
		age = now - arrived.by
	}
	return optional(age, true)
}

// waitedBehindBackdated reports whether a record was in the log when a peek showed an earlier one whose timestamp
// is from well before it arrived. If this one went by its arrival, a slow client's lag time would fall and rise with each peek.
func (s *State) waitedBehindBackdated(arrived arrival, now time.Duration, wall Timestamp) bool {
	first := &s.log.first
	return first.timestamp > 0 && arrived.after <= first.readAt &&
		wall.since(first.timestamp) > now-first.arrivedAfter+s.settings.Refresh
}

// unreadAge is the age by which retention judges the oldest unread record. That
// is its timestamp, however lately it arrived. In doubt, this is too high.
func (s *State) unreadAge(now time.Duration, wall Timestamp) Optional[time.Duration] {
	if next := s.nextTimestamp(); next > 0 {
		return optional(wall.since(next), true)
	}
	earlier := s.earlierTimestamp(now)
	arrived, watched := s.arrival(now)
	// A broker goes by arrival for records that it stamps itself, or that have no timestamp.
	if watched && (s.log.config.Timestamps == LogAppendTime || earlier == 0 && s.unstamped()) {
		return optional(now-arrived.after, true)
	}
	// The next record is younger than an earlier one, at least by the time that the log was quiet between them.
	return optional(max(wall.since(earlier)-arrived.quiet, 0), earlier > 0)
}
