package capacity

import (
	"math"
	"slices"
	"time"
)

// course is where a part's backlog is heading.
type course uint8

const (
	courseUntold course = iota
	courseKeepsUp
	courseEases // it shrinks, and it is too early to say how fast
	courseShrinks
	courseLevel // as far as can be told
	courseGrows
)

func (p *part) shrinks() bool { return p.course == courseEases || p.course == courseShrinks }

// exact reports whether a gain is known well enough to divide a backlog by it.
func exact(gain float64, done *Rate, t Times) bool {
	// Commits that are a little over a round apart look faster than they are, until one misses its round.
	missed := done.doubt + done.PerSecond*t.Round.Seconds()/2/done.span.Seconds()
	return gain > 5*missed || done.span >= 2*t.settle()
}

func (p *part) judge(s *Sample, oneLoop bool, t Times) {
	var due, squares float64
	p.lag, p.input = 0, 0
	for _, k := range p.tracks {
		p.lag, p.input, due, squares = p.lag+float64(k.lag), p.input+k.input, due+k.due, squares+k.doubt*k.doubt
	}
	done := p.rate(t)
	switch {
	case !p.working && (p.light || p.lag == 0):
		p.course = courseKeepsUp
	case p.course == courseShrinks && s.At < min(p.heldUntil, p.goneAt):
	case !done.steady:
		p.course = courseUntold
	default:
		// What one of its partitions gets too much, another may get too little.
		squares *= 1 - float64(len(p.tracks))/float64(len(s.Partitions))
		p.compare(&done, due, math.Sqrt(done.doubt*done.doubt+p.inputDoubt*p.inputDoubt+squares), oneLoop, s.At, t)
	}
}

// compare sets the course by the speed against the input, whose difference has that doubt. due is the input's.
func (p *part) compare(done *Rate, due, doubt float64, oneLoop bool, now time.Duration, t Times) {
	gain := done.PerSecond - p.input
	gains := gain > 2.5*doubt || gain > doubt && p.shrinks() // It takes more to begin a forecast than to keep it.
	slowest, each := 0.0, true
	if !oneLoop || p.consumers > 1 {
		slowest, each = p.slowestTrack(done, doubt, now, t)
	}
	switch {
	case gain < -doubt || !each && gain > doubt:
		p.course = courseGrows
	case each && gains && !exact(gain, done, t):
		p.course = courseEases
	case each && gains:
		all := max((p.lag+due-done.due)/gain, t.Round.Seconds())
		// Nothing shows whether the slowest will get the time that the others leave. If the two answers are close, their mean is near both.
		left := max(all, (all+slowest)/2, 0.92*slowest)
		p.course, p.goneAt, p.byOneTrack = courseShrinks, now+duration(left), slowest > 1.1*all
	case p.lag-done.due < done.PerSecond*max(t.settle(), done.gap*3/2).Seconds(): // It may hold each record back on purpose, and be idle.
		p.course = courseKeepsUp
	default:
		p.course = courseLevel
	}
}

// slowestTrack is for a consumer that reads its partitions side by side, and may not give one the time that another
// leaves. It returns the least time that the slowest of those needs, and whether each is shrinking.
func (p *part) slowestTrack(done *Rate, doubt float64, now time.Duration, t Times) (seconds float64, each bool) {
	if slices.ContainsFunc(p.tracks, func(k *track) bool { return k.behind && k.done.uneven() }) {
		return 0, true // They take turns, which are shorter than a step.
	}
	for _, k := range p.tracks {
		if !k.behind || k.done.steps < 2 || now-k.movingSince < t.least() {
			continue
		}
		portion, portionDoubt := k.done.value()
		own := portion * done.PerSecond
		gain := own - k.input + 2*math.Hypot(portionDoubt*done.PerSecond, k.doubt)
		switch {
		case gain < -portion*doubt:
			return 0, false
		case float64(k.lag) < own*t.settle().Seconds()/2: // So little may be the work in hand.
			continue
		case gain <= 2*portion*doubt && gain < portion*(done.PerSecond-p.input)/2:
			return 0, false
		}
		seconds = max(seconds, (float64(k.lag)+k.due-portion*done.due)/gain)
	}
	return seconds, true
}
