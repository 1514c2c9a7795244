package capacity

import "time"

// Sample is a reader's partitions in one round. They keep their order from one sample to the next, those of a topic together.
type Sample struct {
	At time.Duration

	// Members is 1 for a client, and negative if it is not known.
	Members int

	// Pooled says that members share partitions, as in a share group.
	Pooled bool

	Topics     []Topic
	Partitions []Partition
}

// Topic is one that the reader reads.
type Topic struct {
	Name  string
	Input Rate

	// Done is the caller's to keep and read, and the Reader's to feed.
	Done *Meter
}

// Partition is the reader's place in one.
type Partition struct {
	Topic  int // among the sample's
	Number int32
	Owner  string // empty if it is not known

	End, Lag int64
	Step

	// Waiting says that the lag has records, and not only markers or an open transaction.
	Waiting bool

	// Unknown says that the partition has records, and that nothing tells how many of them are still to do.
	Unknown bool
}

// Step is how far an offset has gone since the last sample.
type Step struct {
	Records int64
	Back    bool // it has been reset, or its log made again
}

// Add makes s the step of a sum of offsets.
func (s *Step) Add(other Step) { s.Records, s.Back = s.Records+other.Records, s.Back || other.Back }

// Cursor turns the offsets of one partition into steps. The zero value has had none.
type Cursor struct{ next int64 } // one more than the offset

// slip is how far an offset may fall with nothing having been reset, as from after some markers to the commit before them.
const slip = 8

// Lose is Move for an offset that is no longer within its log.
func (c *Cursor) Lose() (s Step) {
	s.Back, c.next = c.next > 0, 0
	return s
}

// Move takes the offset of this sample. The offsets below start have been deleted, so passing them later is no work.
func (c *Cursor) Move(offset, start int64) (s Step) {
	from, to := c.next-1, max(offset, start)
	switch {
	case c.next == 0:
	case to < from-slip:
		s.Back = true
	default:
		s.Records, to = max(offset-from, 0), max(to, from)
	}
	c.next = to + 1
	return s
}

// fewRecords may have come in the moment between a commit and our look at the log.
const fewRecords = 2

// exceeds reports whether a lag, just after a step, is clearly more than another such step.
func exceeds(lag, step int64) bool { return lag > step+step/2 && lag > fewRecords }

// isLong reports whether it would take longer, at the pace of that step, than records spend in the hands of a consumer that keeps up.
func isLong(lag, step int64, took time.Duration, t Times) bool {
	const telling = 25 // Fewer may be a small burst on a quiet topic.
	return float64(lag)*took.Seconds() >= float64(step)*t.settle().Seconds()/6 && (lag > telling || exceeds(lag, step))
}
