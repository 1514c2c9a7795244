package capacity

import (
	"math"
	"slices"
	"time"
)

// mostMoves bounds a Meter's memory. Past it, the two moves that are closest become one.
const mostMoves = 40

// Meter measures how fast a count grows. The zero value has seen nothing.
//
// It keeps only the moments at which the count has moved. Commits come in steps, and
// the tops of those lie on a straight line however long the steps are.
type Meter struct {
	moves []move // oldest first
	rate  Rate

	began, movedAt, seenAt time.Duration
	started                bool
}

// move is how far a count has gone since the move before it. It is small, since a watcher has many.
type move struct {
	records, seconds float32
	rest             float32 // the longest within those seconds
}

// Rate is the pace of a count. The zero value is not known.
type Rate struct {
	PerSecond float64
	Known     bool

	// steady is false while the pace is changing. PerSecond is then a plain mean, and no forecast rests on it.
	steady bool

	// doubt is by how much PerSecond may be off.
	doubt float64

	// due is how far the count is behind its steady pace, as it is before the next commit or burst.
	due float64

	// span is the time that it is taken over, and gap the longest rest in that. changedAt is when the pace last changed, or 0.
	span, gap, changedAt time.Duration
}

// Restart forgets everything, for a count that is no longer the same.
func (m *Meter) Restart() { *m = Meter{moves: m.moves[:0]} }

// Due reports whether a sample of that time would be news.
func (m *Meter) Due(at time.Duration) bool { return !m.started || at > m.seenAt }

// Note takes how far the count has gone since the last call. The first only starts the clock.
func (m *Meter) Note(records int64, at time.Duration, t Times) {
	if !m.started {
		m.started, m.began, m.movedAt, m.seenAt = true, at, at, at
		return
	}
	if records > 0 {
		rest := min(at-m.movedAt, m.rest()+t.Round) // It was not seen to rest while no answer came.
		m.add(move{float32(records), float32((at - m.movedAt).Seconds()), float32(rest.Seconds())}, t)
		m.movedAt = at
	}
	m.seenAt = at
	m.rate = m.measure(t)
}

// NoteStep is Note for the end of a log, which is another log if it has gone back.
func (m *Meter) NoteStep(step Step, at time.Duration, t Times) {
	if step.Back {
		m.Restart()
	}
	m.Note(step.Records, at, t)
}

// noteFirstMove starts the clock at a move, so that it need not wait for another to have a point on the line.
func (m *Meter) noteFirstMove(at time.Duration, t Times) {
	m.Note(0, at, t)
	m.moves = append(m.moves, move{})
}

// Rate is not known if the last sample is old.
func (m *Meter) Rate(now time.Duration, t Times) Rate {
	if t.stale(m.seenAt, now) {
		return Rate{}
	}
	return m.rate
}

func (m *Meter) rest() time.Duration { return m.seenAt - m.movedAt }

func (m *Meter) add(next move, t Times) {
	kept, age := len(m.moves), float64(next.seconds)
	for ; kept > 0 && age <= t.memory().Seconds(); kept-- {
		age += float64(m.moves[kept-1].seconds)
	}
	m.moves = slices.Delete(m.moves, 0, kept)
	if len(m.moves) == mostMoves {
		m.thin(t)
	}
	if len(m.moves) == cap(m.moves) { // append would grow it past mostMoves.
		m.moves = append(make([]move, 0, min(2*len(m.moves)+5, mostMoves)), m.moves...)
	}
	m.moves = append(m.moves, next)
}

// thin leaves the latest moves closer together than the rest, so that a new pace soon has enough for a line of its own.
func (m *Meter) thin(t Times) {
	closest, least, age := 0, math.Inf(1), 2*t.settle().Seconds()
	for i := len(m.moves) - 2; i > 0; i-- { // The oldest is only where the line begins.
		if span := float64(m.moves[i].seconds+m.moves[i+1].seconds) / math.Sqrt(age); span < least {
			closest, least = i, span
		}
		age += float64(m.moves[i+1].seconds)
	}
	a, b := m.moves[closest], m.moves[closest+1]
	m.moves[closest+1] = move{a.records + b.records, a.seconds + b.seconds, max(a.rest, b.rest)}
	m.moves = slices.Delete(m.moves, closest, closest+1)
}

func (m *Meter) measure(t Times) Rate {
	line, latest := fitLines(m.moves, t)
	var changedAt time.Duration
	if latest.points > 0 && !m.recurs(latest.slope, t) {
		line, changedAt = latest, m.movedAt-duration(latest.seconds)
	}
	gap := duration(line.gap)
	if m.rest() >= t.patience(gap) {
		return Rate{Known: true, steady: true, changedAt: m.movedAt}
	}
	recent := m.recent(t)
	if line.enough(t) && (line.holds(recent, t) || m.recurs(recent, t)) {
		due := line.above + line.slope*m.rest().Seconds()
		return Rate{PerSecond: line.slope, Known: true, steady: true, doubt: line.doubt, due: due, span: duration(line.seconds), gap: gap, changedAt: changedAt}
	}
	if m.seenAt-m.began < t.settle() {
		return Rate{gap: gap}
	}
	if line.points > 1 && gap > t.settle()/3 && line.doubt <= line.slope/3 { // A mean over so few steps would count one too many or too few.
		return Rate{PerSecond: line.slope, Known: true, gap: gap}
	}
	return Rate{PerSecond: recent, Known: true, gap: gap}
}

// recent is the plain mean over the time that a pace takes to settle.
func (m *Meter) recent(t Times) float64 {
	records, left := 0.0, (t.settle() - m.rest()).Seconds()
	for i := len(m.moves) - 1; i >= 0 && left > 0; i-- {
		step := m.moves[i]
		// It may have rested for most of its seconds, and its records came after that.
		busy := max(float64(step.seconds-step.rest), 0) + t.Round.Seconds()
		records += float64(step.records) * min(left/busy, 1)
		left -= float64(step.seconds)
	}
	return records / t.settle().Seconds()
}
