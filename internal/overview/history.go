package overview

import (
	"maps"
	"time"
)

// history is when some numbers last moved, which one reading cannot show. It
// is only as exact as readings are frequent.
type history struct {
	readAt  time.Time
	changes map[subject]change
	states  map[subject]time.Time // when each last held
}

// subject is one number of one client.
type subject struct {
	Client
	event event
}

type event uint8

const (
	recordHandedOver event = iota
	recordDone
	recordFailed
	recordExpired
	commitMoved
	commitFailed
	uncommittedGrew
	joinedGroup
	outputWritten
	outputFailed
	transactionCommitted
	transactionAborted
	groupHadMembers

	// These are states that a diagnosis finds, and that count for a while after they end.
	waitedForKafka
	restoredState
	caughtUpSome
)

// change is a number, and the two readings between which it last grew. If it
// was above 0 when first seen, after is the reading before that, if there was one.
type change struct {
	value     float64
	after, by time.Time
	earlier   time.Time // after, of the growth before the last
	since     time.Time // the first reading that had it
}

// add takes the next reading. States that ended over keep ago are forgotten.
func (h *history) add(r *Reading, keep time.Duration) {
	next := make(map[subject]change, len(h.changes))
	note := func(c Client, e event, value float64) {
		last, known := h.changes[subject{c, e}]
		if !known {
			last.since = r.Time
		}
		if value > last.value {
			last.earlier, last.after, last.by = last.after, h.readAt, r.Time
		}
		last.value = value
		next[subject{c, e}] = last
	}
	for _, t := range r.Threads {
		note(t.Client, recordHandedOver, t.Consumed.N)
		note(t.Client, uncommittedGrew, t.Uncommitted.N)
		note(t.Client, joinedGroup, t.Rebalances.N)
		note(t.Client, recordDone, t.Processed.N-t.Failed.N)
		note(t.Client, recordFailed, t.Failed.N)
		note(t.Client, recordExpired, t.Expired.N)
		note(t.Client, commitFailed, t.FailedCommits.N)
		note(t.Client, commitMoved, -t.Uncommitted.N) // Without polls, only a commit lowers it.
	}
	for _, o := range r.Outputs {
		note(o.Client, outputWritten, o.Sent.N-o.Failed.N)
		note(o.Client, outputFailed, o.Failed.N)
		note(o.Client, transactionCommitted, o.Commits.N)
		note(o.Client, transactionAborted, o.Aborts.N)
	}
	for _, g := range r.Groups {
		note(g.watcher, groupHadMembers, g.Members.N)
	}
	h.readAt, h.changes = r.Time, next
	maps.DeleteFunc(h.states, func(_ subject, at time.Time) bool { return r.Time.Sub(at) > keep })
}

// holds reports whether a state holds now, or did within the last d.
func (h *history) holds(c Client, state event, now bool, d time.Duration) bool {
	if now {
		h.states[subject{c, state}] = h.readAt
	}
	return h.states[subject{c, state}].After(h.readAt.Add(-d))
}

// surely reports whether e is known to have happened within the last d.
func (h *history) surely(c Client, e event, d time.Duration) bool {
	return h.changes[subject{c, e}].after.After(h.readAt.Add(-d))
}

// twice reports whether e is known to have happened at least twice within the last d.
func (h *history) twice(c Client, e event, d time.Duration) bool {
	return h.changes[subject{c, e}].earlier.After(h.readAt.Add(-d))
}

// maybe reports whether e has happened, and is not known to be older than d.
func (h *history) maybe(c Client, e event, d time.Duration) bool {
	return h.changes[subject{c, e}].by.After(h.readAt.Add(-d))
}

// only reports whether e has surely happened within the last d, and other has surely not.
func (h *history) only(c Client, e, other event, d time.Duration) bool {
	return h.surely(c, e, d) && !h.maybe(c, other, d) && h.readAt.Sub(h.changes[subject{c, other}].since) >= d
}

func (h *history) ever(c Client, e event) bool { return !h.changes[subject{c, e}].by.IsZero() }
