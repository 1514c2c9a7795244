// Package window keeps statistics over Kafka's sample windows.
//
// Times are durations since an origin of the caller's choice, so that one
// reading of the clock can serve many statistics. Nothing here locks.
package window

import "time"

// Number is the type of a sample.
type Number interface{ int64 | float64 }

// Summary describes the samples that still count. The other fields mean
// nothing when Count is 0.
type Summary[N Number] struct {
	Count    int64
	Sum      float64
	Min, Max N
}

// Avg returns the mean of the samples.
func (s Summary[N]) Avg() float64 { return s.Sum / float64(s.Count) }

// Merge adds the samples of other.
func (s *Summary[N]) Merge(other Summary[N]) {
	switch {
	case other.Count == 0:
	case s.Count == 0:
		*s = other
	default:
		s.Count += other.Count
		s.Sum += other.Sum
		s.Min = min(s.Min, other.Min)
		s.Max = max(s.Max, other.Max)
	}
}

type slot[N Number] struct {
	Summary[N]
	last time.Duration
}

// Stat keeps each sample for at least two windows and less than three. The
// zero value is empty.
type Stat[N Number] struct {
	started time.Duration
	slots   [3]slot[N] // newest first
}

// Record adds a sample taken at now.
func (s *Stat[N]) Record(sample N, now, width time.Duration) {
	s.RecordEvenly(sample, sample, 1, now, width)
}

// RecordEvenly adds count samples taken at now, which are evenly spaced from the lowest to the highest.
func (s *Stat[N]) RecordEvenly(lowest, highest N, count int64, now, width time.Duration) {
	current := &s.slots[0]
	if current.Count == 0 || now-s.started >= width {
		s.slots[2], s.slots[1] = s.slots[1], s.slots[0]
		*current = slot[N]{Summary[N]{Min: lowest, Max: highest}, now}
		s.started = now
	}
	current.Count += count
	current.Sum += (float64(lowest) + float64(highest)) / 2 * float64(count)
	// The built-in min and max look for NaN too, which is several times the work.
	if lowest < current.Min {
		current.Min = lowest
	}
	if highest > current.Max {
		current.Max = highest
	}
	current.last = max(current.last, now)
}

// Read summarises the samples that count at now. It changes nothing.
func (s *Stat[N]) Read(now, width time.Duration) Summary[N] {
	var total Summary[N]
	for i := range s.slots {
		// Halving the age cannot overflow, as doubling the width could.
		if (now-s.slots[i].last)/2 < width {
			total.Merge(s.slots[i].Summary)
		}
	}
	return total
}
