package window

import "time"

// Ratio keeps the share of time spent busy over the latest one to two
// windows, or since time 0. The zero value has been idle since then.
type Ratio struct {
	busy              bool
	counted           time.Duration // the time up to which the sums are complete
	start             time.Duration // of the current window
	current, previous time.Duration // busy time in each
}

// Set says whether the subject is busy from now on.
func (r *Ratio) Set(busy bool, now, width time.Duration) {
	now = max(now, r.counted)
	if now-r.start >= width {
		windows := (now - r.start) / width
		r.count(r.start + width)
		r.previous, r.current = r.current, 0
		if windows > 1 {
			r.previous = 0
			if r.busy {
				r.previous = width
			}
		}
		r.start += windows * width
		r.counted = r.start
	}
	r.count(now)
	r.busy = busy
}

func (r *Ratio) count(until time.Duration) {
	if r.busy {
		r.current += until - r.counted
	}
	r.counted = until
}

// Busy returns the share of time spent busy up to now. It changes nothing.
func (r Ratio) Busy(now, width time.Duration) float64 {
	busy, total := r.read(now, width)
	return float64(busy) / float64(total)
}

// Idle is the rest of the time.
func (r Ratio) Idle(now, width time.Duration) float64 {
	busy, total := r.read(now, width)
	return float64(total-busy) / float64(total)
}

func (r Ratio) read(now, width time.Duration) (busy, total time.Duration) {
	r.Set(r.busy, now, width)
	if total = r.counted - max(r.start-width, 0); total > 0 {
		return r.previous + r.current, total
	}
	if r.busy {
		return 1, 1
	}
	return 0, 1
}
