package trend

// kept is the most values that a Span holds. It is even, so that half of them stay evenly spaced.
const kept = 8 * Length

// Span follows a series from its first value to its last, however many there are. The zero value has none.
type Span struct {
	points []point // every stride-th value
	last   point
	added  int
	halved int // how often the stride has doubled
}

type point struct {
	value   float64
	present bool
}

// Add takes one more value, or a gap if that is not present. They should come at a steady pace.
func (s *Span) Add(value float64, present bool) {
	s.last = point{value, present}
	if s.added%(1<<s.halved) == 0 {
		if len(s.points) == kept {
			for i := range kept / 2 {
				s.points[i] = s.points[2*i]
			}
			s.points, s.halved = s.points[:kept/2], s.halved+1
		}
		s.points = append(s.points, s.last)
	}
	s.added++
}

// Line returns the first value, the last, and some that are evenly spaced between them.
func (s *Span) Line() (line Line) {
	places := min(len(s.points), Length)
	for i := range places {
		p := s.last
		if i < places-1 {
			p = s.points[i*(len(s.points)-1)/(places-1)]
		}
		line = line.Add(p.value, p.present)
	}
	return line
}
