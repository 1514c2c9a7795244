package capacity

import "math"

// leastPoints is how many moves it takes to see whether they lie on a line. So few may by
// chance, so it takes one more to prefer them to a longer line.
const leastPoints = 3

// line is the best straight one, by least squares, through a count's latest moves.
type line struct {
	slope, doubt float64 // records a second
	above        float64 // by how many records it passes over the last move
	seconds, gap float64 // that it spans, and the longest rest in those
	points       int
}

func (l *line) enough(t Times) bool {
	return l.points >= leastPoints && l.seconds >= t.least().Seconds()
}

// fitLines returns the line through all of moves, and the one with the least doubt of those that span a
// settled pace. A longer line has less doubt, unless it reaches back over a change of pace.
func fitLines(moves []move, t Times) (whole, straightest line) {
	var (
		sums                  sums
		seconds, records, gap float64 // back from the last move
		found                 bool
	)
	settle, round := t.settle().Seconds()-t.Round.Seconds()/2, t.Round.Seconds()
	for i := len(moves) - 1; i >= 0; i-- {
		sums.add(seconds, records)
		if settled := sums.n > leastPoints && seconds >= settle; settled || i == 0 && seconds > 0 {
			whole = sums.line(seconds, gap, round)
			if settled && (!found || whole.doubt < straightest.doubt) {
				straightest, found = whole, true
			}
		}
		seconds, records, gap = seconds+float64(moves[i].seconds), records+float64(moves[i].records), max(gap, float64(moves[i].rest))
	}
	if !found {
		return whole, whole
	}
	return whole, straightest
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
		slope: slope, doubt: (2*scatter + unseen) / seconds, above: (slope*s.x - s.y) / s.n,
		seconds: seconds, gap: gap, points: int(s.n),
	}
}
