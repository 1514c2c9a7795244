package partition

import "time"

const (
	// The speed of a restore is that of the last one to two spans of this many refreshes.
	speedRefreshes = 6

	// stillRefreshes is after how many refreshes without a record nothing moves.
	stillRefreshes = 2

	// usualRefresh stands in for the refresh interval where there is none.
	usualRefresh = 5 * time.Second
)

// Restore is the rebuilding of state from one assignment of a changelog partition.
// It only reads the partition's [State]. The zero value has just begun.
type Restore struct {
	target Offset // the first end that the log was known to have
	done   bool   // the client has reached it

	// counted says that no record of the restore is still to be counted. A claim can
	// show the client at the target before the poll that took it there is recorded.
	counted bool

	// unplaced counts the records that are yet to be compared with the target.
	unplaced int64

	older, newer milestone
}

type milestone struct {
	position Offset
	at       time.Duration
}

func (s *State) pace() time.Duration {
	if s.settings.Refresh == 0 {
		return usualRefresh
	}
	return s.settings.Refresh
}

// Counted notes records that were handed over, before the event that says where they end.
func (r *Restore) Counted(records int64) {
	if !r.counted {
		r.unplaced += records
	}
}

// Follow is called after an event of s that may have moved its position or its log's
// end. It returns how many more records have been restored.
func (r *Restore) Follow(s *State, now time.Duration) (restored int64) {
	next, end := s.cursor.next, s.log.end
	if r.counted {
		return 0
	}
	if end.Known() && !r.done && (!r.target.Known() || r.target.After(s.log.top())) {
		r.target = end
	}
	if !r.target.Known() && !s.settings.LookUps {
		return 0 // There may never be an end to restore to.
	}
	// Those beyond the target are too new to have been compacted, so they are about as many as their offsets.
	beyond := s.commits.handed.minus(r.target)
	restored, r.unplaced = max(r.unplaced-max(beyond.Value, 0), 0), 0
	reached := r.target.Known() && next.Known() && !r.target.After(next)
	r.done = r.done || reached && s.inLog()
	// A log that ends in a marker has no record up to the target, and a later replay is no restore.
	wentBack := !reached && !s.cursor.reading
	r.counted = r.done && (beyond.OK && beyond.Value >= 0 || wentBack)

	here := milestone{next, now}
	switch {
	case !r.newer.position.Known() || !s.cursor.reading: // A seek is no speed.
		r.older, r.newer = here, here
	case now-r.newer.at >= speedRefreshes*s.pace():
		r.older, r.newer = r.newer, here
	}
	return restored
}

// Read adds the restore to a reading of s, from which it takes the times that old rows would distort.
func (r Restore) Read(s *State, into *Reading, now time.Duration) {
	r.Follow(s, now) // On this copy, since s may have been told of a claim that r has not.
	if r.done {
		into.RestoreLeft, into.RestoreTime = optional(int64(0), true), optional(time.Duration(0), true)
		return
	}
	into.LagTime, into.LeadTime = Optional[time.Duration]{}, Optional[time.Duration]{}
	// What retention or compaction has removed from the log's start takes no reading.
	left := r.target.minus(higher(s.cursor.next, s.log.start))
	if !s.cursor.next.Known() || !s.inLog() || !left.OK {
		return
	}
	into.RestoreLeft = optional(max(left.Value, 0), true)
	covered, took := s.cursor.next.minus(higher(r.older.position, s.log.start)).Value, now-r.older.at
	if moving := now-s.cursor.movedAt <= stillRefreshes*s.pace(); moving && covered > 0 && took > 0 {
		const century = float64(100 * 365 * 24 * time.Hour) // keeps the conversion from overflowing
		into.RestoreTime = optional(time.Duration(min(float64(took)*float64(into.RestoreLeft.Value)/float64(covered), century)), true)
	}
}
