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
// docs/scaling.md says what the values mean to a user. The times below are those of the default limit and round.
//
// # Method
//
// A rate is the slope of a line through the moments at which an offset has moved. It takes 30 s to appear,
// and goes back 10 minutes or to the last change of pace that has held for a minute. Bursts that recur are
// averaged. It is 0 once nothing has moved for a minute, or for two and a half of its longest rests. A step
// that goes back, that a tool makes in an empty group, or that is far too long for the pace is a reset, not work.
//
// The catch-up time is a consumer's backlog over the difference between its speed and its input. It needs
// three commits, and is measured afresh after a rebalance. A client counts the records that Process has
// finished, or else its commits, so its backlog includes records that wait in a queue.
//
// The consumers needed are the input over [TargetLoad] of one consumer's speed, which shows only while it
// has over 10 s of backlog. The last speed holds through a rebalance for up to 5 minutes.
//
// # Accuracy
//
// The simulation in the tests has clients that read their partitions in turns, mixed or side by side, and
// commit at intervals of up to a minute. It holds:
//
//   - at steady rates and up to 80% load, each catch-up time to within 20%, or near the end to within 30 s
//     and one commit interval;
//   - at an input of 1.2 to 4 times what the group can do, the consumers needed to within one, or 20%;
//   - once four bursts have come, 20 s to 2 minutes apart, the catch-up time to a change of under 10% a round.
//
// TestScaleUpDrills in test/integration scales a group of each client on Apache Kafka as it is told to, and
// the first catch-up time after that must come true within 20%.
//
// # Limits
//
//   - For a consumer that reads its partitions side by side, the catch-up time is close to the slowest
//     partition's. That errs late for a single loop, until scaling the group has shown which it is.
//   - A partition with records and no commit counts whole if the group was first seen in the older half of
//     another partition. Otherwise its owner's backlog is not known, and there is no catch-up time.
//   - A consumer that hangs keeps its last catch-up time for two of its commit intervals and a round, and
//     the consumers needed for a minute.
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
