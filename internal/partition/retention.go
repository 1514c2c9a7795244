package partition

import (
	"math"
	"time"
)

const (
	// sizeMargin is the share of retention.bytes at which the time left is 0,
	// since the size of unread records is an estimate.
	sizeMargin = 0.9

	// never stands for a time that no limit will run out in.
	never = time.Duration(math.MaxInt64)
)

// unreadBytes is absent where no limit on size applies, or it cannot be estimated.
func (s *State) unreadBytes() Optional[float64] {
	unread := max(s.log.top().minus(higher(s.cursor.position, s.log.start)).Value, 0)
	perOffset := s.bytesPerOffset()
	return optional(float64(unread)*perOffset, s.log.config.measurable() && (perOffset > 0 || unread == 0))
}

// bytesPerOffset takes the larger of the oldest unread records and the newest, so as to err early.
func (s *State) bytesPerOffset() float64 { return max(s.size.perOffset(), s.peeked.bytesPerOffset) }

// leadTime is the earliest that either limit can delete the oldest unread record.
func (s *State) leadTime(r *Reading, unread Optional[float64], now time.Duration, wall Timestamp) Optional[time.Duration] {
	if r.Lead.Value < 0 {
		return optional(time.Duration(0), s.log.config.limited())
	}
	byAge, bySize := s.leadTimeByAge(now, wall), s.leadTimeBySize(unread, r.Age)
	left := min(byAge.Value, bySize.Value)
	return optional(max(left, 0), byAge.OK && bySize.OK && left != never)
}

func (s *State) leadTimeByAge(now time.Duration, wall Timestamp) Optional[time.Duration] {
	retention := s.log.config.RetentionTime
	switch {
	case retention <= 0:
		return optional(never, true)
	case !s.log.top().After(s.cursor.position):
		return optional(retention, true)
	default:
		age := s.unreadAge(now, wall)
		return optional(retention-age.Value, age.OK)
	}
}

// leadTimeBySize is the time left if the consumer stopped now. A broker deletes
// only while retention.bytes would remain, so the steps of the log's start,
// which would make this saw up and down, do not matter.
func (s *State) leadTimeBySize(unread Optional[float64], age time.Duration) Optional[time.Duration] {
	limit, inflow := s.log.config.RetentionBytes, s.size.inflow
	if limit <= 0 {
		return optional(never, true)
	}
	room := sizeMargin*float64(limit) - unread.Value
	if !unread.OK || room <= 0 {
		return optional(time.Duration(0), unread.OK)
	}
	perOffset := s.bytesPerOffset()
	left := room / (inflow.Value * perOffset) * float64(time.Second)
	if left >= float64(never) {
		return optional(never, inflow.OK && inflow.Value == 0)
	}
	// What has arrived since the last answer is not in unread yet.
	return optional(time.Duration(left)-max(age, s.settings.Refresh), true)
}
