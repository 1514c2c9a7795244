package capacity

import "time"

// part is the partitions of one consumer, or of all if their owners are not known.
type part struct {
	tracks    []*track
	consumers int

	// done measures only while it is at full speed.
	done    Meter
	working bool
	light   bool // its last step left no backlog

	movedAt, gap time.Duration // its last step, and the longest rest that it has lately come back from
	oldWorkAt    time.Duration // when it last got through records that had waited
	turnAt       time.Duration // when a partition last moved that had waited for long

	// heldUntil is until when goneAt stands, since the pace of the partitions that are left has yet to show.
	heldUntil time.Duration

	// These are of the round that is being noted.
	step     int64
	finished bool // a partition has caught up

	// judge sets these, but for inputDoubt.
	lag, input, inputDoubt float64
	course                 course
	goneAt                 time.Duration
	byOneTrack             bool // a partition will take longer than the sum of all would say
}

// noteTrack is called for each partition once step is known, and before the track has the sample.
func (p *part) noteTrack(k *track, sample *Partition, at time.Duration, t Times) {
	switch {
	case p.step == 0:
		return
	case sample.Records == 0:
		k.done, k.movingSince = share{}, 0
		return
	case k.movingSince == 0:
		k.movingSince = at
	default:
		k.done.add(sample.Records, p.step, keeping(at-p.movedAt, t))
	}
	behind := exceeds(sample.Lag, sample.Records) || isLong(sample.Lag, sample.Records, at-p.movedAt, t)
	hadWaited := k.waitingSince > 0 && p.movedAt-k.waitingSince >= t.settle()/2
	if hadWaited {
		p.turnAt = at
	}
	if behind || hadWaited {
		p.oldWorkAt = at
	}
	p.finished, k.behind = p.finished || k.behind && !behind, behind
}

func (p *part) endRound(at time.Duration, t Times) {
	step, finished := p.step, p.finished
	p.step, p.finished = 0, false
	if step == 0 {
		if p.working {
			p.done.Note(0, at, t)
		}
		return
	}
	var lag int64
	for _, k := range p.tracks {
		if lag += k.lag; finished { // The others may now get the time that it took.
			k.done = share{}
		}
	}
	if finished && p.byOneTrack {
		p.heldUntil = at + t.settle()*3/2
	}
	rest := at - p.movedAt
	deep := isLong(lag, step, rest, t)
	// A partition that is stuck makes a backlog too, while the consumer idles on the others.
	working := deep && p.oldWorkAt > 0 && at-p.oldWorkAt <= max(t.settle()/2, 2*p.gap)
	switch stopped := p.done.rate.Known && p.done.rate.PerSecond == 0; {
	case !working:
		p.done.Restart()
	case !p.working || stopped:
		p.done.Restart()
		p.done.noteFirstMove(at, t)
	default:
		p.done.Note(step, at, t)
	}
	p.working, p.light, p.movedAt, p.gap = working, !deep, at, max(rest, p.gap/2)
}

// stuck reports whether records wait on a partition for some other reason than that the consumer is busy with the rest.
func (p *part) stuck(now time.Duration, t Times) (stuck bool) {
	patience, sideBySide := t.patience(p.gap), 0
	for _, k := range p.tracks {
		if k.movingSince > 0 && k.behind && now-k.movingSince >= patience*3/4 {
			sideBySide++
		}
	}
	busy := p.working && now-p.movedAt < patience
	for _, k := range p.tracks {
		if wait := now - k.waitingSince; k.waitingSince > 0 && wait >= patience {
			waitsItsTurn := busy && (wait < t.Limit || p.turnAt > k.waitingSince)
			k.passedOver = k.passedOver || busy && sideBySide > 1
			stuck = stuck || k.passedOver || !waitsItsTurn
		}
	}
	return stuck
}

// rate is not steady once a step is overdue, since the consumer may have hung.
func (p *part) rate(t Times) Rate {
	rate := p.done.rate
	rate.steady = rate.steady && rate.PerSecond > 0 && p.done.rest() <= 2*rate.gap+t.Round
	return rate
}

// measured reports whether speed can be relied on.
func (p *part) measured() bool {
	if rate := &p.done.rate; p.course == courseUntold || p.course == courseKeepsUp || rate.doubt > rate.PerSecond/10 {
		return false
	}
	behind := 0
	for _, k := range p.tracks {
		if k.behind || k.waitingSince > 0 && k.movingSince == 0 {
			behind++
		}
	}
	return behind >= min(p.consumers, len(p.tracks)) // Otherwise some of its consumers are idle.
}

func (p *part) speed() float64 { return p.done.rate.PerSecond / float64(p.consumers) }
