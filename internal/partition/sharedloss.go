package partition

// SharedLoss is the offsets of one partition that the members of a group have counted as lost.
// Until one of them commits, each that is given the partition makes the same jump. The zero value is none.
type SharedLoss struct {
	counted Range
	by      int // the member that counted last
}

// Uncounted takes what a member has jumped over, and returns the part that no other has counted.
func (s *SharedLoss) Uncounted(lost Lost, member int) Lost {
	all := Range{lost.Expired.From, max(lost.Expired.To, lost.Skipped.To)}
	if lost.Expired.Len() == 0 {
		all.From = lost.Skipped.From
	}
	// A member's own State leaves out what it has counted, so a lower offset from it is of another log.
	if s.counted.Len() == 0 || all.To <= s.counted.From || member == s.by && all.From < s.counted.To {
		*s = SharedLoss{all, member}
		return lost
	}
	lost = Lost{lost.Expired.from(s.counted.To), lost.Skipped.from(s.counted.To)}
	if all.To > s.counted.To {
		s.counted.To, s.by = all.To, member
	}
	return lost
}

// from returns the part of r from an offset on.
func (r Range) from(offset int64) Range {
	if r.To <= offset {
		return Range{}
	}
	return Range{max(r.From, offset), r.To}
}
