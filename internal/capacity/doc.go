// Package capacity is the arithmetic of whether a reader keeps up: how fast records arrive and are
// done, when a backlog will be gone, and how many consumers it takes. A reader is a watched group, or
// a client from inside. Like package partition it has no lock, goroutine or clock: the caller
// serialises the calls, and passes times as durations since an origin of its own.
//
//	Meter     one count's rate, since its pace last changed
//	Reader    takes a Sample in each round, and gives a Forecast
//	behind    what a Reader keeps only while it has a backlog, and through rebalances
//	backlog   one assignment of that, whose outlook adds its parts up
//	part      one consumer's partitions, which are judged together since a client may read them in turns, and their course
//	sizing    turns the rates into a number of consumers
//
// docs/capacity.md says what the values mean, and the simulation in the tests holds them to the truth.
package capacity

import "time"

// Times are what every other time in this package derives from.
type Times struct {
	// Round is the time between two samples, and Limit is the reader's own from WithStuckAfter.
	Round, Limit time.Duration
}

// least is the shortest time over which a rate is given.
func (t Times) least() time.Duration { return 6*t.Round - t.Round/2 }

// settle is for how long a new pace must have held before the old one is forgotten.
func (t Times) settle() time.Duration { return max(min(t.Limit/5, longestSettle), 6*t.Round) }

// longestSettle keeps the rates of a reader with a long limit from following hours behind.
const longestSettle = time.Minute

// memory is the longest time over which a rate is taken.
func (t Times) memory() time.Duration { return 10 * t.settle() }

// stale reports whether a sample is too old to speak for the present.
func (t Times) stale(at, now time.Duration) bool { return now-at > max(4*t.Round, 3*time.Second) }

// patience is for how long a count that has had rests of gap may rest before it has stopped.
func (t Times) patience(gap time.Duration) time.Duration {
	return min(max(gap*5/2, t.settle()), t.memory())
}

func duration(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60 // keeps the conversion from overflowing
	return time.Duration(min(seconds, century) * float64(time.Second))
}
