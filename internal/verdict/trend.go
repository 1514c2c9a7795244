package verdict

import "time"

// Trend is where a backlog is heading.
type Trend struct {
	// growingSince is since when both its size and the age of its oldest record have kept reaching new highs.
	growingSince time.Time

	// shrinks says that it has lately been smaller throughout than it was at any time of an earlier step.
	shrinks bool

	// pace is by how many seconds its oldest record has lately aged in each second, from 0 to 1.
	pace float64

	// closing is by how many seconds the time until a loss has fallen in each second, at the least, in each of the last steps.
	closing float64
}

// trendHistory follows a backlog, which saws up and down with each poll and commit.
type trendHistory struct {
	lateness, size climb
	growingSince   time.Time    // at the last look
	steps          [5]trendStep // newest first, each a fifth of the limit long
}

type trendStep struct {
	began     time.Time
	lateness  time.Duration // at its beginning
	lossAt    time.Time     // as it seemed then
	low, high int64
}

// note takes a backlog. grows says that the rates show it to, which holds while partitions take turns of many minutes.
func (h *trendHistory) note(b *backlog, grows bool, l Limits, now time.Time) (t Trend) {
	lateness, size, lossAt := age(b.oldestWanted.Since, now), b.unread+b.queued, soonestLoss(b.partitions)
	step := l.lookedUp().warning
	if !within(h.steps[0].began, step, now) {
		copy(h.steps[1:], h.steps[:])
		h.steps[0] = trendStep{now, lateness, lossAt, size, size}
	}
	h.steps[0].low, h.steps[0].high = min(h.steps[0].low, size), max(h.steps[0].high, size)
	for _, older := range h.steps[2:] {
		t.shrinks = t.shrinks || older.low > max(h.steps[0].high, h.steps[1].high)
	}
	// A backlog whose age has only just become known has not aged by that much.
	if from := h.steps[2]; !from.began.IsZero() && lateness-from.lateness < 2*now.Sub(from.began) {
		t.pace = min(max(float64(lateness-from.lateness)/float64(now.Sub(from.began)), 0), 1)
	}
	t.closing = h.closing()

	caughtUp := lateness < l.Notice()/10
	h.lateness.note(int64(lateness), int64(l.Notice()/20), caughtUp, 2*step, now)
	h.size.note(size, 0, caughtUp, 2*step, now)
	if h.lateness.peak-h.lateness.from >= int64(l.Notice()/2) && int64(lateness) >= h.lateness.peak/2 && h.size.peak > h.size.from {
		t.growingSince = Latest(h.lateness.since, h.size.since)
	}
	if grows {
		t.growingSince = Earliest(t.growingSince, h.growingSince)
	}
	h.growingSince = t.growingSince
	return t
}

// closing takes the lowest of at least two steps, since partitions that take turns each age while they wait.
func (h *trendHistory) closing() float64 {
	lowest, steps := 1.0, 0
	for i := 1; i < len(h.steps) && !h.steps[i].lossAt.IsZero() && !h.steps[i-1].lossAt.IsZero(); i++ {
		newer, older := &h.steps[i-1], &h.steps[i]
		lowest, steps = min(lowest, 1-float64(newer.lossAt.Sub(older.lossAt))/float64(newer.began.Sub(older.began))), i
	}
	if steps < 2 {
		return 0
	}
	return max(lowest, 0)
}

// climb is a run of new highs.
type climb struct {
	since, peakAt time.Time
	from, peak    int64
}

// note begins a new run on request, or if no high of more than least above the last has come for a while.
func (c *climb) note(value, least int64, anew bool, patience time.Duration, now time.Time) {
	switch {
	case anew || !within(c.peakAt, patience, now):
		*c = climb{now, now, value, value}
	case value > c.peak+least:
		c.peak, c.peakAt = value, now
	}
}
