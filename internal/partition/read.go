package partition

import "time"

// An end offset is too old to give a lag after staleRefreshes, and not before leastStaleTime however short those are.
const (
	staleRefreshes = 3
	leastStaleTime = 3 * time.Second
)

// Number is the type of a metric's value.
type Number interface {
	int64 | float64 | time.Duration
}

// Optional is a value that is absent unless OK.
type Optional[N Number] struct {
	Value N
	OK    bool
}

func optional[N Number](value N, ok bool) Optional[N] {
	if !ok {
		return Optional[N]{}
	}
	return Optional[N]{value, true}
}

// Reading is a partition's values at one moment. docs/accuracy.md has their error bounds, and the package comment their methods.
type Reading struct {
	Lag, Lead Optional[int64]

	LagTime, LeadTime, StalledTime, TransactionTime Optional[time.Duration]

	// SizeRatio is the unread bytes over retention.bytes.
	SizeRatio Optional[float64]

	Uncommitted       Optional[int64]
	CommitStalledTime Optional[time.Duration]

	// RestoreLeft and RestoreTime are set by [Restore.Read].
	RestoreLeft Optional[int64]
	RestoreTime Optional[time.Duration]

	// Age is how old the end offset is, also when there is none, or for how long the commit has been sought in vain.
	Age time.Duration

	// Stale says that the log may have grown unseen, so a sum of lags without this one would be too low.
	Stale bool
}

// Read returns the values at now, which is wall by the clock that producers use.
func (s *State) Read(now time.Duration, wall Timestamp) Reading {
	r := s.LastKnown(now, wall)
	switch {
	case s.log.presence != present:
		return Reading{Age: r.Age, Stale: s.log.presence == doubted}
	case s.stale(now):
		return r.withoutLogEnds(s.log.config)
	default:
		return r
	}
}

// stale reports whether look-ups have failed for too long, and no fetch has shown a new end offset in their place.
func (s *State) stale(now time.Duration) bool {
	patience := max(staleRefreshes*s.settings.Refresh, leastStaleTime)
	return s.settings.LookUps && now-max(s.log.answeredAt, s.log.endSince) > patience
}

// withoutLogEnds keeps what holds wherever the log's ends are now: a record that was seen to wait still does.
func (r Reading) withoutLogEnds(config TopicConfig) Reading {
	waits := r.Lag.Value > 0
	return Reading{
		LagTime:     optional(r.LagTime.Value, r.LagTime.OK && waits),
		LeadTime:    optional(r.LeadTime.Value, r.LeadTime.OK && (waits && config.RetentionBytes <= 0 || r.LeadTime.Value == 0 && r.Lead.Value < 0)),
		StalledTime: optional(r.StalledTime.Value, r.StalledTime.OK && (waits || r.StalledTime.Value > 0)),
		Uncommitted: r.Uncommitted, CommitStalledTime: r.CommitStalledTime, Age: r.Age, Stale: true,
	}
}

// LastKnown is [State.Read] by the log as it was last seen, however long ago. Its lag is the least
// that there can be. It is for the verdict, since failed look-ups do not cure a consumer that is stuck.
func (s *State) LastKnown(now time.Duration, wall Timestamp) Reading {
	r := Reading{
		TransactionTime: optional(s.log.transactionTime(), s.log.highWatermark.Known()),
		Age:             max(s.age(now), s.commits.unanswered(s.settings.Refresh, now)),
	}
	if s.log.presence == gone {
		return Reading{Age: r.Age}
	}
	r.Lag, r.Lead = s.lastLagAndLead(now)
	r.Uncommitted, r.CommitStalledTime = s.readCommits(now)
	r.StalledTime = s.stalledTime(r.Lag.OK, now)
	if !r.Lag.OK {
		return r
	}
	r.LagTime = optional(time.Duration(0), true)
	if r.Lag.Value > 0 {
		r.LagTime = s.lagTime(now, wall)
	}
	backlog := s.backlog(&r, now, wall)
	unread := backlog.bytes()
	r.SizeRatio = optional(unread.Value/float64(s.log.config.RetentionBytes), unread.OK)
	r.LeadTime = backlog.leadTime()
	return r
}

// age goes by look-ups where there are any: polls that show an end offset must
// not hide that look-ups fail, since the values would freeze with the polls.
func (s *State) age(now time.Duration) time.Duration {
	if s.settings.LookUps {
		return max(now-s.log.answeredAt, 0)
	}
	return max(now-s.log.endAt, 0)
}

// LagAndLead returns those two values alone, for a sample.
func (s *State) LagAndLead(now time.Duration) (lag, lead Optional[int64]) {
	if s.log.presence != present || s.stale(now) {
		return lag, lead
	}
	return s.lastLagAndLead(now)
}

func (s *State) lastLagAndLead(now time.Duration) (lag, lead Optional[int64]) {
	c, l := &s.cursor, &s.log
	outdated := c.pending() && s.age(now) > 2*s.settings.Refresh // The client has read on, and no answer has come.
	if outdated || !s.inLog() || s.inAbortedRun() {
		return lag, lead
	}
	// A client that starts at the high watermark is beyond the last stable offset, and has no lag.
	lag = l.end.minus(c.position)
	lag.Value = max(lag.Value, 0)
	return lag, c.position.minus(l.start)
}

// inAbortedRun reports whether the client is somewhere in, or past, a run of
// aborted records that we have not read to its end.
func (s *State) inAbortedRun() bool {
	return s.peeked.runBytes > 0 && s.cursor.idle || s.peeked.assumed && !s.recordsWait()
}

// stalledTime can be known where lag is not, if only the end offset is too old.
func (s *State) stalledTime(lagKnown bool, now time.Duration) Optional[time.Duration] {
	p := &s.progress
	switch {
	case p.retrying(s.settings.Refresh, now):
		return optional(now-p.retry.since, true)
	case s.inAbortedRun():
		return optional(time.Duration(0), true)
	case !s.recordsWait():
		return optional(time.Duration(0), lagKnown)
	}
	// A rest shorter than a refresh is normal, and cannot be seen on every client.
	least := s.settings.Refresh
	if s.settings.Peeks && !s.peeked.found {
		least = s.markerTimeout()
	}
	if rest := p.rest(now); rest >= least {
		return optional(rest, !s.mayBeMarkers())
	}
	return optional(time.Duration(0), true)
}
