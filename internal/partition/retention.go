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

// backlog is what retention's forecast needs to know of a reader's unread records.
type backlog struct {
	config TopicConfig

	lead, offsets int64                   // the position less the log's start, and the unread offsets in the log
	age           Optional[time.Duration] // of the oldest unread record, and 0 if there is none

	bytesPerOffset float64           // 0 if it is not known
	mostPerOffset  float64           // what it would be without batches and compression, or 0
	inflow         Optional[float64] // offsets per second

	// unseen is for how long records may have arrived that offsets does not count yet.
	unseen time.Duration
}

func (s *State) backlog(r *Reading, now time.Duration, wall Timestamp) backlog {
	b := backlog{
		config: s.log.config, lead: r.Lead.Value, age: optional(time.Duration(0), true),
		offsets: max(s.log.top().minus(higher(s.cursor.position, s.log.start)).Value, 0),
		// The larger of the oldest unread records and the newest, so as to err early.
		bytesPerOffset: max(s.size.perOffset(), s.peeked.bytesPerOffset),
		mostPerOffset:  s.size.delivered(),
		inflow:         s.size.inflow, unseen: max(r.Age, s.settings.Refresh),
	}
	if b.config.RetentionTime > 0 && s.log.top().After(s.cursor.position) {
		b.age = s.unreadAge(now, wall)
	}
	return b
}

// bytes is absent where no limit on size applies, or it cannot be estimated.
func (b *backlog) bytes() Optional[float64] {
	return optional(float64(b.offsets)*b.bytesPerOffset, b.config.measurable() && (b.bytesPerOffset > 0 || b.offsets == 0))
}

// leadTime is the earliest that either limit can delete the oldest unread record.
func (b *backlog) leadTime() Optional[time.Duration] {
	if b.lead < 0 {
		return optional(time.Duration(0), b.config.limited())
	}
	byAge, bySize := b.leadTimeByAge(), b.leadTimeBySize()
	if !bySize.OK && b.bytesPerOffset == 0 {
		// Age decides all the same, if it would even with the records at their largest.
		largest := *b
		largest.bytesPerOffset = b.mostPerOffset
		bySize = largest.leadTimeBySize()
		bySize.OK = bySize.OK && bySize.Value >= byAge.Value
	}
	left := min(byAge.Value, bySize.Value)
	return optional(max(left, 0), byAge.OK && bySize.OK && left != never)
}

func (b *backlog) leadTimeByAge() Optional[time.Duration] {
	if b.config.RetentionTime <= 0 {
		return optional(never, true)
	}
	return optional(b.config.RetentionTime-b.age.Value, b.age.OK)
}

// leadTimeBySize is the time left if the consumer stopped now. A broker deletes
// only while retention.bytes would remain, so the steps of the log's start,
// which would make this saw up and down, do not matter.
func (b *backlog) leadTimeBySize() Optional[time.Duration] {
	if b.config.RetentionBytes <= 0 {
		return optional(never, true)
	}
	unread := b.bytes()
	room := sizeMargin*float64(b.config.RetentionBytes) - unread.Value
	if !unread.OK || room <= 0 {
		return optional(time.Duration(0), unread.OK)
	}
	left := room / (b.inflow.Value * b.bytesPerOffset) * float64(time.Second)
	if left >= float64(never) {
		return optional(never, b.inflow.OK && b.inflow.Value == 0)
	}
	return optional(time.Duration(left)-b.unseen, true)
}
