package capacity

import (
	"math"
	"time"
)

// share is how much of a whole has been one partition's, with less weight on the past.
type share struct {
	own, whole float64
	steps      float64
	squares    float64 // of by how much each step was off that
}

func (s *share) add(own, whole int64, keep float64) {
	s.own, s.whole, s.squares = s.own*keep+float64(own), s.whole*keep+float64(whole), s.squares*keep*keep
	if whole > 0 {
		s.steps = s.steps*keep + 1
		off := float64(own) - s.own/s.whole*float64(whole)
		s.squares += off * off
	}
}

func (s *share) value() (value, doubt float64) {
	return s.own / s.whole, math.Sqrt(s.squares) / s.whole
}

// uneven reports whether its steps differ by more than records that each take their own time would explain.
func (s *share) uneven() bool {
	mean := s.own / s.steps
	return s.steps > 1 && math.Sqrt(s.squares/s.steps) > 0.02*mean+1.5*math.Sqrt(mean)
}

// keeping is the weight that a share's past keeps over that time.
func keeping(elapsed time.Duration, t Times) float64 {
	return math.Exp(-float64(elapsed) / float64(3*t.settle()))
}

// spread sums the shares of a topic's partitions, to see whether they differ by more than luck.
type spread struct{ count, squares, luck float64 }

func (p *spread) add(s *share) {
	if p.count++; s.whole > 0 {
		value, doubt := s.value()
		p.squares, p.luck = p.squares+value*value, p.luck+doubt*doubt
	}
}

// portion draws a share towards an even one, by as much as luck explains the differences. Otherwise the luckiest would set the forecast.
func (p *spread) portion(s *share) (portion, doubt float64) {
	even := 1 / p.count
	differences := p.squares - even // the sum of their squares
	if s.whole == 0 || p.count == 1 || differences <= 0 {
		return even, 0
	}
	value, doubt := s.value()
	mostLuck := p.luck * (1.5 + 6/math.Sqrt(p.count-1)) // It varies the more, the fewer the partitions are.
	trust := max(1-mostLuck*mostLuck/(differences*differences), 0)
	return even + trust*(value-even), doubt * math.Sqrt(trust)
}
