package partition

const (
	// mostSteps bounds the memory of [Records]. Beyond it, timestamps are not kept.
	mostSteps = 64

	// stepWidth is by how many milliseconds the timestamps of one step may differ from its first.
	stepWidth = 100
)

// Records is what one peek has shown of the records for the application, so
// that the batch is not read again for each of them. It never changes once the peek has been applied.
type Records struct {
	from, to Offset // where the peek began, and the offset after its last record
	steps    []step

	bytesPerOffset float64
}

// step is a run of records with about the same timestamp.
type step struct {
	to        Offset
	timestamp Timestamp
}

// Add takes the next record.
func (r *Records) Add(offset Offset, timestamp Timestamp) {
	last, next := len(r.steps)-1, At(offset.Value()+1)
	switch {
	case last >= 0 && r.steps[last].to == r.to && max(timestamp-r.steps[last].timestamp, r.steps[last].timestamp-timestamp) <= stepWidth:
		r.steps[last].to = next
	case len(r.steps) < mostSteps:
		r.steps = append(r.steps, step{next, timestamp})
	}
	r.to = next
}

// cover reports whether one of the records is the next for a client at position.
func (r *Records) cover(position Offset) bool {
	return r != nil && !r.from.After(position) && r.to.After(position)
}

// timestampAt is that of the next record from a position that is covered.
func (r *Records) timestampAt(position Offset) (_ Timestamp, kept bool) {
	for _, s := range r.steps {
		if s.to.After(position) {
			return s.timestamp, true
		}
	}
	return 0, false
}
