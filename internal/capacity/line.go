package capacity

import (
	"math"
	"slices"
)

// leastPoints is how many moves it takes to see whether they lie on a line. So few may by
// chance, so it takes one more to prefer them to a longer line.
const leastPoints = 3

// line is the best straight one, by least squares, through a count's latest moves.
type line struct {
	slope, doubt   float64 // records a second
	scatter, above float64 // by how many records it misses a usual move, and passes over the last
	seconds, gap   float64 // that it spans, and the longest rest in those
	points         int
}

func (l *line) enough(t Times) bool {
	return l.points >= leastPoints && l.seconds >= t.least().Seconds()
}

// holds reports whether the moves lie on the line, the last of them too. They may lie further off if the recent mean bears it out.
func (l *line) holds(recent float64, t Times) bool {
	const changing = 0.15
	borneOut := l.seconds >= 1.5*t.settle().Seconds() && math.Abs(recent-l.slope) <= changing*l.slope
	fits := l.doubt <= changing*l.slope || borneOut && l.doubt <= 2*changing*l.slope
	return fits && math.Abs(l.above) <= 2*l.scatter+l.slope*t.settle().Seconds()/4+1
}

// fitLines returns the line through all of moves. If the latest of them have had a clearly different
// pace for long enough, it also returns the line through those, and otherwise a line of no points.
func fitLines(moves []move, t Times) (whole, latest line) {
	var (
		sums                  sums
		seconds, records, gap float64 // back from the last move
	)
	// Lines reach ever further back, until no one slope would fit them all.
	low, high := math.Inf(-1), math.Inf(1)
	settle, round := t.settle().Seconds()-t.Round.Seconds()/2, t.Round.Seconds()
	for i, m := range slices.Backward(moves) {
		sums.add(seconds, records)
		if settled := sums.n > leastPoints && seconds >= settle; i == 0 && seconds > 0 || settled && low <= high {
			whole = sums.line(seconds, gap, round)
			luck := math.Sqrt(whole.slope / seconds) // of records that come at random
			margin := math.Hypot(1.5*whole.doubt, 1.8*luck)
			low, high = max(low, whole.slope-margin), min(high, whole.slope+margin)
			if low <= high && (latest.points == 0 || whole.doubt/whole.slope < latest.doubt/latest.slope) {
				latest = whole
			}
		}
		seconds, records, gap = seconds+float64(m.seconds), records+float64(m.records), max(gap, float64(m.rest))
	}
	if low <= high && whole.doubt < 2*latest.doubt {
		return whole, line{}
	}
	return whole, latest
}

// sums are those of least squares, of seconds x and records y.
type sums struct{ n, x, y, xx, xy, yy float64 }

func (s *sums) add(x, y float64) {
	s.n, s.x, s.y, s.xx, s.xy, s.yy = s.n+1, s.x+x, s.y+y, s.xx+x*x, s.xy+x*y, s.yy+y*y
}

func (s *sums) line(seconds, gap, round float64) line {
	xx, xy, yy := s.xx-s.x*s.x/s.n, s.xy-s.x*s.y/s.n, s.yy-s.y*s.y/s.n
	slope := xy / xx
	scatter := math.Sqrt(max(yy-slope*xy, 0) / s.n)
	// Points may lie on a line and still be off: a move is seen up to a round late, and records are whole.
	unseen := slope*round/2 + 1
	return line{
		slope: slope, scatter: scatter, doubt: (2*scatter + unseen) / seconds, above: (slope*s.x - s.y) / s.n,
		seconds: seconds, gap: gap, points: int(s.n),
	}
}
