// Package trend draws the latest values of a series in a few characters.
package trend

import (
	"math"
	"slices"
)

// Length is how many values a Line keeps, and how many characters it takes.
const Length = 10

// Line is the latest values, oldest first. The zero value has none.
type Line struct {
	values  [Length]float64
	present [Length]bool
}

// Add returns l with one more value, or with a gap if that is not present.
func (l Line) Add(value float64, present bool) Line {
	if !present {
		value = 0
	}
	copy(l.values[:], l.values[1:])
	copy(l.present[:], l.present[1:])
	l.values[Length-1], l.present[Length-1] = value, present
	return l
}

// Magnified returns l less its lowest value, so that a small change of a large one shows. Print the numbers beside it.
func (l Line) Magnified() Line {
	lowest := math.Inf(1)
	for i := range l.Heights {
		lowest = min(lowest, l.values[i])
	}
	for i := range l.Heights {
		l.values[i] -= lowest
	}
	return l
}

// Heights yields the place of each value that is present, and its height from
// 0 to 1 between the line's extremes, which include 0.
func (l Line) Heights(yield func(place int, height float64) bool) {
	low, high := min(slices.Min(l.values[:]), 0), max(slices.Max(l.values[:]), 0)
	for i, value := range l.values {
		if l.present[i] && !yield(i, (value-low)/max(high-low, 1)) {
			return
		}
	}
}

// String draws the values.
func (l Line) String() string {
	bars := []rune("▁▂▃▄▅▆▇█")
	drawn := slices.Repeat([]rune{' '}, Length)
	for i, height := range l.Heights {
		drawn[i] = bars[int(height*float64(len(bars)-1))]
	}
	return string(drawn)
}
