package capacity

// stretch is some moves, and by how many records a second they differ from a pace. departure leaves out what a late move would explain.
type stretch struct{ difference, departure, seconds float64 }

// recurs reports whether the count has left a pace in the same direction more than once. The
// latest calm is then only the time between two bursts, and no sign that the pace has changed.
func (m *Meter) recurs(pace float64, t Times) bool {
	var memory [mostMoves]stretch
	stretches, largest := m.appendStretches(memory[:0], pace, t), 0.0
	for _, s := range stretches {
		largest = max(largest, s.departure, -s.departure)
	}
	var ups, downs, direction int
	var calm float64
	for _, s := range stretches {
		switch {
		case s.departure > largest/3:
			if direction <= 0 {
				ups++
			}
			direction, calm = 1, 0
		case s.departure < -largest/3:
			if direction >= 0 {
				downs++
			}
			direction, calm = -1, 0
		case s.difference*float64(direction) <= largest/3: // A short calm may be no more than a commit that was seen late.
			if calm += s.seconds; calm >= t.settle().Seconds()/2 {
				direction = 0
			}
		}
	}
	return max(ups, downs) > 1
}

func (m *Meter) appendStretches(stretches []stretch, pace float64, t Times) []stretch {
	least, chance := t.settle().Seconds()/4, pace*t.Round.Seconds()+1
	var records, seconds float64
	for i := len(m.moves) - 1; i > 0; i-- {
		records, seconds = records+float64(m.moves[i].records), seconds+float64(m.moves[i].seconds)
		if seconds >= least || i > 1 && float64(m.moves[i-1].rest) >= least { // A long rest begins a stretch of its own.
			off := records - pace*seconds
			stretches = append(stretches, stretch{off / seconds, (off - min(max(off, -chance), chance)) / seconds, seconds})
			records, seconds = 0, 0
		}
	}
	return stretches
}
