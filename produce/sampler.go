package produce

import (
	"sync/atomic"
	"time"
)

// A record's id picks a row, and it is timed if that row has a free place.
const (
	rowBits   = 6
	rowPlaces = 4
)

// A place is one word, so that it is taken and read in one step. Its low bits are
// the millisecond at which it was last taken. Its high bits are a hash of the id, or 0 if it is free.
const (
	timeBits = 40 // 34 years
	timeMask = 1<<timeBits - 1
)

type clock interface{ Now() time.Duration }

// sampler counts pending records and times some of them: all while there are few,
// and an ever smaller share as they pile up. A record that is timed keeps its place
// until it has an outcome, so one that is stuck shows however many others pass it.
type sampler struct {
	rows     [1 << rowBits][rowPlaces]atomic.Uint64
	accepted atomic.Int64

	_ [64]byte // Senders write accepted, and another goroutine the fields after this one.
}

func (s *sampler) find(id uintptr) (row *[rowPlaces]atomic.Uint64, mark uint64) {
	hash := uint64(id) * 0x9e3779b97f4a7c15 // 2^64 over the golden ratio spreads addresses that are evenly spaced.
	return &s.rows[hash>>(64-rowBits)], hash<<rowBits&^timeMask | 1<<timeBits
}

func (s *sampler) add(id uintptr, c clock) {
	row, mark := s.find(id)
	for i := range row {
		if old := row[i].Load(); old <= timeMask && row[i].CompareAndSwap(old, mark|uint64(c.Now().Milliseconds())) {
			break
		}
	}
	s.accepted.Add(1)
}

// remove frees each place with that id. Records that share one cannot be told
// apart, and too low an age is better than one that grows while all is well.
func (s *sampler) remove(id uintptr) {
	row, mark := s.find(id)
	for i := range row {
		if old := row[i].Load(); old&^timeMask == mark {
			row[i].CompareAndSwap(old, old&timeMask)
		}
	}
}

// oldest returns when the oldest timed record was accepted. If none is timed, it is
// when the last one was: any that are pending met a full row at about that time, or before.
func (s *sampler) oldest() time.Duration {
	oldest, latest := uint64(timeMask), uint64(0)
	for i := range s.rows {
		for j := range s.rows[i] {
			place := s.rows[i][j].Load()
			if latest = max(latest, place&timeMask); place > timeMask {
				oldest = min(oldest, place&timeMask)
			}
		}
	}
	return time.Duration(min(oldest, latest)) * time.Millisecond
}
