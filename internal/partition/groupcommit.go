package partition

import "time"

// GroupCommit is one group's place in a [Watched] partition. The zero value has no commit.
//
// These are most of a watcher's memory. So what few of them need is behind a pointer, and a test holds their size.
type GroupCommit struct {
	share  *shareCounts // nil unless it is a share group's
	dating dating

	// A commit passes through these in turn: the coordinator has given it, an end
	// offset has been asked for after that, and readings show the two together.
	latest, asked told
	shown         shown

	place place
	ahead ahead
	index int32 // among the partition's commits

	// latestFresh says that no look-up has used the latest answer yet, and askedFresh that the last look-up was the first to.
	latestFresh, askedFresh bool
}

// told is a coordinator's answer.
type told struct {
	offset    Offset
	at, since time.Duration // when it was last read, and first
}

// shown is what readings go by.
type shown struct {
	told
	position     Offset // of the oldest unread record, and unknown without a commit within the log
	lag, lead    int64
	waitingSince time.Duration
	timestamp    Timestamp // of that record, or of one shortly before it
	wait         wait
	exact        bool // timestamp is that record's own
	unstamped    bool
	leadUnsure   bool
}

// wait is whether records are waiting for a group.
type wait uint8

const (
	waitNone  wait = iota
	waitMaybe      // what is unread may be only markers, aborted records or an open transaction
	waitRecords
)

// Told takes the group's commit, which is unknown if it has none. A share group
// gives its start offset, and its lag as mostLag. For any other, mostLag is negative.
func (c *GroupCommit) Told(offset Offset, mostLag int64, now time.Duration) {
	since := c.latest.since
	if c.Advances(offset, mostLag) || offset != c.latest.offset {
		since = now
	}
	c.latest, c.latestFresh = told{offset, now, since}, true
	switch {
	case mostLag < 0:
		c.share = nil
	case c.share == nil:
		c.share = &shareCounts{latest: mostLag, asked: mostLag}
	default:
		c.share.latest = mostLag
	}
}

// Advances reports whether a commit that is about to be told is beyond the latest.
func (c *GroupCommit) Advances(offset Offset, mostLag int64) bool {
	return offset.After(c.latest.offset) || c.share != nil && mostLag < c.share.latest
}

// ask makes the latest commit the one that a look-up's answer will be compared with.
func (c *GroupCommit) ask() {
	c.asked, c.askedFresh, c.latestFresh = c.latest, c.latestFresh, false
	if c.share != nil {
		c.share.asked = c.share.latest
	}
}

// restart keeps only the latest commit.
func (c *GroupCommit) restart() {
	c.forgetLog()
	c.asked, c.askedFresh, c.shown, c.latest.since = told{}, false, shown{}, c.latest.at
}

// forgetLog drops what was learnt of the records at the commit.
func (c *GroupCommit) forgetLog() {
	c.place, c.ahead, c.dating = place{}, ahead{}, dating{}
	if c.share != nil {
		c.share.commit, c.share.end = Offset{}, Offset{}
	}
}

// Offset returns the commit that readings go by.
func (c *GroupCommit) Offset() Offset { return c.shown.offset }

// rest is how long the commit has been seen not to move.
func (t *told) rest() time.Duration { return t.at - t.since }

// follow moves to the commit that was asked about, and returns the position.
func (c *GroupCommit) follow(l *log, lastPeek *sighting) Offset {
	if c.share == nil {
		c.place.follow(c.asked.offset)
	} else {
		c.place.follow(c.share.next(c.asked.offset, c.place.next, l.end))
	}
	c.place.learn(&c.ahead)
	c.place.learn(&lastPeek.ahead)
	from := higher(c.place.next, l.start)
	if !c.ahead.covers(from) {
		c.ahead = ahead{from: from, position: from}
	}
	if !c.ahead.found && lastPeek.covers(c.ahead.position) {
		c.learn(lastPeek, l.endAt)
	}
	return c.ahead.position
}

func (c *GroupCommit) publish(l *log, holds content, refresh, now time.Duration) {
	a := &c.ahead
	s := shown{told: c.asked, position: a.position, lag: l.end.minus(a.position).Value}
	if c.share != nil {
		s.lag = min(s.lag, c.share.asked)
	}
	lead := c.place.lead(l.start, holds)
	s.lead, s.leadUnsure = lead.Value, !lead.OK
	switch {
	case s.lag == 0:
	case a.found || !a.unsure && s.lag > fewMarkers:
		s.wait, s.waitingSince = waitRecords, s.at
		if c.shown.wait == waitRecords && c.shown.since == s.since {
			s.waitingSince = c.shown.waitingSince
		}
	default:
		s.wait = waitMaybe
	}
	s.timestamp, s.exact, s.unstamped = c.dating.at(a.position, refresh, now)
	c.shown = s
}

// GroupReading is a group's values on one partition.
//
// The error of LagTime depends on where it comes from:
//
//   - From the record's timestamp, if the commit rests and the watcher may read: that of the producer's clock.
//   - From the end offsets that the watcher has seen, if the record arrived while it ran: one refresh, or a tenth of the age.
//   - From a search, if the record is older and the watcher may not read: 1 s or 2% of the age, if timestamps are in order.
//
// While a commit moves through a backlog from before the watcher, an earlier record's timestamp is used for up to 12 refreshes.
// StalledTime counts from when the watcher first saw the commit, since commits carry no time. LeadTime under retention.bytes
// needs two rounds. The records of an open transaction are lag but have no times, since a commit does not say whether its
// group may read them yet.
//
// If retention has deleted only the offset at the commit before the watcher saw it, Lead is absent and nothing counts as lost,
// since that offset may have been a marker. In a log that is seen to have transactions, this holds for up to fewMarkers offsets.
//
// Kafka stores a share group's start offset from before its last acknowledgement. So that group's lead and times go by its lag,
// counted back from the end of the log, and a record that was passed over can be older than LagTime says.
type GroupReading struct {
	Lag, Lead                      Optional[int64]
	LagTime, LeadTime, StalledTime Optional[time.Duration]

	// LagTimePending and LeadTimePending say that those are absent for want of
	// a look-up, and may turn out to be worse than any other partition's.
	LagTimePending, LeadTimePending bool
}

// Read returns a group's values at now, which is wall by the clock that producers use.
func (w *Watched) Read(c *GroupCommit, now time.Duration, wall Timestamp) (r GroupReading) {
	s, refresh := &c.shown, w.settings.Refresh
	if !s.position.Known() || w.outdated(c, now) {
		return r
	}
	r.Lag, r.Lead = optional(s.lag, true), optional(s.lead, !s.leadUnsure)
	backlog := backlog{
		config: w.log.config, lead: s.lead, offsets: s.lag, age: optional(time.Duration(0), true),
		bytesPerOffset: w.size.perOffset(), inflow: w.size.inflow, unseen: max(now-s.at, refresh),
	}
	switch {
	case s.wait == waitNone:
		r.LagTime, r.StalledTime = backlog.age, backlog.age
	case s.wait == waitMaybe && s.rest() > 0 && s.lead >= 0:
		return r // Any time would grow for ever on a group that has read everything.
	default:
		r.StalledTime = optional(s.at-s.waitingSince, s.wait == waitRecords)
		r.StalledTime.OK = r.StalledTime.OK || s.rest() == 0
		r.LagTime, backlog.age = w.ages(s, now, wall)
		r.LagTimePending = !r.LagTime.OK && !s.unstamped
	}
	r.LeadTime = backlog.leadTime()
	r.LeadTimePending = !r.LeadTime.OK && s.lag > 0 && !s.unstamped
	return r
}

// outdated reports whether the group has moved on, and no end offset has come to compare it with.
func (w *Watched) outdated(c *GroupCommit, now time.Duration) bool {
	refresh := w.settings.Refresh
	return c.latest.offset != c.shown.offset && c.latest.at-c.shown.at > (commitPatience+1)*refresh && w.Age(now) > commitPatience*refresh
}

// Compared returns a commit with an end offset that was asked for after it, which may be the lower
// of the two. Without such an end it returns the latest commit alone. It is not for a share group.
func (w *Watched) Compared(c *GroupCommit, now time.Duration) (commit, end Offset) {
	if !c.shown.offset.Known() || w.outdated(c, now) {
		return c.latest.offset, Offset{}
	}
	_, end = w.Offsets(c)
	return c.shown.offset, end
}

// Offsets returns the commit that a reading goes by, and the end that it was compared with.
func (w *Watched) Offsets(c *GroupCommit) (commit, end Offset) {
	switch s := &c.shown; {
	case !s.position.Known():
		return c.latest.offset, w.log.end
	case c.share != nil: // A share group's lag is not the distance to the end.
		return s.offset, w.log.end
	default:
		return s.offset, At(s.position.Value() + s.lag)
	}
}

// ages returns how long the oldest unread record has waited, and the age by which retention judges it.
func (w *Watched) ages(s *shown, now time.Duration, wall Timestamp) (lagTime, byTimestamp Optional[time.Duration]) {
	byTimestamp = optional(wall.since(s.timestamp), s.timestamp > 0)
	lagTime = byTimestamp
	if arrived, watched := w.log.history.arrival(s.position, now); watched && !s.exact {
		lagTime = optional(now-arrived.by, true)
		if w.followsArrival() || s.unstamped {
			byTimestamp = optional(now-arrived.after, true)
		}
	}
	// While no answers come the group may well be moving, so its lag does not grow. Time left still runs out.
	lagTime.Value = max(lagTime.Value-max(now-s.at-commitPatience*w.settings.Refresh, 0), 0)
	return lagTime, byTimestamp
}
