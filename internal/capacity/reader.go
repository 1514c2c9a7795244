package capacity

import "time"

// Reader follows a watched group or a client. The zero value has had no sample.
type Reader struct {
	seenAt  time.Duration
	sampled bool

	// movedEmptyAt is when its commits last went forward while it had no members, and 0 if it has had some since.
	movedEmptyAt time.Duration

	behind *behind // nil while it keeps up, which spares most readers the memory
}

// Due reports whether a sample of that time would be news.
func (r *Reader) Due(at time.Duration) bool { return !r.sampled || at > r.seenAt }

// Note takes a sample, and keeps no part of it.
func (r *Reader) Note(s *Sample, t Times) {
	elapsed := s.At - r.seenAt
	jumped, lags := r.noteTopics(s, t)
	r.seenAt, r.sampled = s.At, true
	if r.behind == nil {
		if !lags {
			return
		}
		r.behind = &behind{backlog: newBacklog(s, s.At-t.Round), workedAt: s.At}
	}
	b := r.behind
	if jumped || !b.follows(s) {
		b.backlog, b.goneAt = newBacklog(s, s.At), 0
	} else {
		b.note(s, elapsed, t)
	}
	if b.judge(s, elapsed, t); !lags && s.At-b.workedAt > t.memory()/2 {
		r.behind = nil
	}
}

// Forecast says nothing if the last sample is old.
func (r *Reader) Forecast(now time.Duration, t Times) Forecast {
	b := r.behind
	if b == nil || t.stale(r.seenAt, now) {
		return Forecast{}
	}
	f := b.forecast
	f.CatchUp = max(b.goneAt-now, 0)
	return f
}

// noteTopics feeds the topics' meters. It reports whether an offset has jumped, and whether a topic that moves has a backlog.
func (r *Reader) noteTopics(s *Sample, t Times) (jumped, lags bool) {
	// A group with no members is moved by a tool. If that goes on, its consumers assign themselves their partitions.
	byTool := s.Members == 0 && (r.movedEmptyAt == 0 || s.At-r.movedEmptyAt > t.memory())
	rest := s.Partitions
	for i := range s.Topics {
		var step Step
		var lag, lagOfMoved int64
		for ; len(rest) > 0 && rest[0].Topic == i; rest = rest[1:] {
			step.Add(rest[0].Step)
			if lag += rest[0].Lag; rest[0].Records > 0 {
				lagOfMoved += rest[0].Lag
			}
		}
		done := step.Records
		jumped = jumped || step.Back
		if done > 0 && s.Members == 0 {
			r.movedEmptyAt = s.At
		}
		switch topic := &s.Topics[i]; {
		case done > 0 && byTool:
			done, jumped = 0, true
		case step.Back && !topic.Input.Known, topic.skipped(done, s.At, t): // The first is a topic that was made again.
			topic.Done.Restart()
			done, jumped = 0, true
		}
		took := max(s.Topics[i].Done.rest(), t.Round)
		s.Topics[i].Done.Note(done, s.At, t)
		// A client that reads its partitions in turns may leave no lag on those that it has moved.
		pace := s.Topics[i].Done.rate
		lags = lags || done > 0 && (exceeds(lagOfMoved, done) || isLong(lagOfMoved, done, took, t) || pace.Known && float64(lag) > pace.PerSecond*max(t.settle(), 2*pace.gap).Seconds())
	}
	if s.Members > 0 {
		r.movedEmptyAt = 0
	}
	return jumped, lags
}

// skipped reports whether a step is too long to be work at the pace so far, or work on what has lately arrived.
// If the reader has truly become that much faster, its pace is as well measured afresh.
func (topic *Topic) skipped(records int64, at time.Duration, t Times) bool {
	const factor, few = 5, 100
	m := topic.Done
	if records <= few || len(m.moves) == 0 {
		return false
	}
	last := m.moves[len(m.moves)-1]
	seconds := (max(at-m.movedAt, m.rate.gap) + t.Round).Seconds()
	pace := max(m.rate.PerSecond, float64(last.records)/max(float64(last.seconds), t.Round.Seconds()))
	return float64(records) > max(factor*pace*seconds, topic.Input.PerSecond*max(2*seconds, t.settle().Seconds()))
}
