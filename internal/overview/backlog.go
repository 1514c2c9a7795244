package overview

import (
	"cmp"
	"math"
)

// add takes in a part: lags add up, and otherwise the worst counts.
func (b *Backlog) add(part *Backlog) {
	b.Lag.add(part.Lag)
	b.LagTime.raise(part.LagTime)
	b.Stalled.raise(part.Stalled)
	b.LossIn.lower(part.LossIn)
	b.Lead.lower(part.Lead)
}

// undated reports whether records wait whose age is not known.
func (b *Backlog) undated() bool { return b.Lag.N > 0 && !b.LagTime.Known }

// forgetZeroAge keeps the 0 of a part that is caught up from passing for the age of an undated one.
func (b *Backlog) forgetZeroAge() {
	if b.LagTime.N == 0 {
		b.LagTime = Value{}
		b.Stalled.Known = b.Stalled.N > 0
	}
}

// Lost reports whether retention has deleted records that were not read.
func (b *Backlog) Lost() bool { return b.Lead.N < 0 }

// LossText is the time until loss, for a table.
func (b *Backlog) LossText() string {
	if b.Lost() {
		return "LOST"
	}
	return b.LossIn.Duration()
}

// StalledText is the time without progress, for a table. atLeast says that it began before we looked.
func (b *Backlog) StalledText(atLeast bool) string {
	if atLeast && b.Stalled.Known && b.Lag.N > 0 {
		return "≥" + b.Stalled.Duration()
	}
	return b.Stalled.Duration()
}

// timeLeft is the time until loss once a backlog has used half of its time, and until then infinite.
func (b *Backlog) timeLeft() float64 {
	if b.Lag.N == 0 || !b.LossIn.Known || b.LossIn.N > b.LagTime.N {
		return math.Inf(1)
	}
	return b.LossIn.N
}

// compareLoss puts first what has been lost, and then what will be soonest.
func (b *Backlog) compareLoss(other *Backlog) int {
	if b.Lost() != other.Lost() {
		return cmp.Compare(b.Lead.N, other.Lead.N)
	}
	return cmp.Compare(b.timeLeft(), other.timeLeft())
}

// compareLag puts the worse first. Lag time counts in whole minutes, so that the
// seconds by which healthy readers differ do not shuffle them at each reading.
func (b *Backlog) compareLag(other *Backlog) int {
	return cmp.Or(cmp.Compare(int64(other.LagTime.N/minute), int64(b.LagTime.N/minute)), cmp.Compare(other.Lag.N, b.Lag.N))
}
