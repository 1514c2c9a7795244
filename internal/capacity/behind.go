package capacity

import (
	"math"
	"time"
)

// behind is what outlasts a rebalance or a reset, for as long as there is a backlog.
type behind struct {
	backlog

	// workedAt is when a consumer was last seen at full speed, or else when the backlog was first seen.
	workedAt time.Duration

	// speed is one consumer's, and 0 until it has been measured. A rebalance does not change that.
	speed      float64
	measuredAt time.Duration
	each       float64 // the partitions of a consumer, when that was

	// oneLoop says that a consumer has been seen to keep its speed with a different number of partitions, so that they share its time.
	oneLoop bool

	goneAt     time.Duration // 0 unless the backlog shrinks
	reckonedAt time.Duration // when that was last worked out
	lag        float64       // as it was then
	forecast   Forecast      // without CatchUp
}

func (b *behind) judge(s *Sample, elapsed time.Duration, t Times) {
	last, o := b.forecast, b.outlook(s, b.oneLoop, t)
	if o.working {
		b.workedAt = s.At
	}
	b.noteEnd(&o, s.At, elapsed, t)
	if o.speed > 0 {
		b.noteSpeed(o.speed, s.At)
	}
	b.forecast = Forecast{Behind: o.working && !o.stuck}
	if b.speed == 0 || s.At-b.measuredAt > t.memory()/2 || o.stuck || s.Members == 0 || b.consumers == 0 || !o.pressed(b.speed, t) {
		return
	}
	if !o.inputSteady { // A surge may be over in a moment.
		last.Behind = b.forecast.Behind
		if last.Consumers == b.consumers {
			b.forecast = last
		}
		return
	}
	sizing{backlog: &b.backlog, outlook: &o, speed: b.speed}.fill(&b.forecast, last.Needed)
}

// littleBurst is the share of a backlog that may come on top of it, with the time until it is gone still about right.
const littleBurst = 0.15

// noteEnd moves the time at which the backlog will be gone towards that of this round.
func (b *behind) noteEnd(o *outlook, at, elapsed time.Duration, t Times) {
	switch {
	case o.goneAt == 0 && !o.inputSteady && o.working && !o.stuck && o.lag < b.lag*(1+littleBurst) && at-b.reckonedAt < 2*t.settle():
		// It may be the first of many bursts, or the only one. Neither is worth a gap until that is known.
	case o.goneAt == 0:
		b.goneAt = 0
	case b.goneAt == 0:
		b.goneAt = o.goneAt
	default: // Each round has a little luck in it.
		b.goneAt += time.Duration(float64(o.goneAt-b.goneAt) * min(3*float64(elapsed)/float64(t.settle()), 1))
	}
	if o.goneAt > 0 {
		b.lag, b.reckonedAt = o.lag, at
	}
}

func (b *behind) noteSpeed(speed float64, at time.Duration) {
	each := float64(len(b.tracks)) / float64(max(b.consumers, 1))
	// With a goroutine for each partition, the speed would have changed as their number has.
	if change := math.Log(each / b.each); b.speed > 0 && math.Abs(change) > 0.3 && !b.pooled {
		b.oneLoop = math.Log(speed/b.speed)/change < 0.5
	}
	b.speed, b.measuredAt, b.each = speed, at, each
}
