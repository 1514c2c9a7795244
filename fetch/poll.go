package fetch

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// Poll is a poll in progress. The zero value records nothing.
type Poll struct {
	consumer *consumer
	id       uint64
}

// BeginPoll marks the start of a poll. Call End on the result.
func (t *Tracker) BeginPoll() Poll {
	c := t.consumer
	now := c.set.Now()
	c.mu.Lock()
	id := c.activity.beginPoll(now, c.set.Config.Window)
	c.mu.Unlock()
	return Poll{c, id}
}

// End marks the end of the poll, and records its result as [Tracker.Polled]
// does. Only the first End counts.
func (p Poll) End(progress ...Progress) {
	c := p.consumer
	if c == nil {
		return
	}
	now := c.set.Now()
	c.mu.Lock()
	if c.activity.endPoll(p.id, now, c.set.Config.Window) {
		c.record(progress, now)
	}
	c.mu.Unlock()
}

// Polled records what the application was handed, where there is no poll to
// time. It takes a sample of lag and lead for each partition, and allocates
// nothing for one that it has seen.
func (t *Tracker) Polled(progress ...Progress) {
	c := t.consumer
	now := c.set.Now()
	c.mu.Lock()
	c.record(progress, now)
	c.mu.Unlock()
}

// record is called under the lock.
func (c *consumer) record(progress []Progress, now time.Duration) {
	if c.set.Closed() {
		return
	}
	c.serial++
	for i := range progress {
		if progress[i].wellFormed() {
			c.recordPartition(&progress[i], now)
		}
	}
}

func (c *consumer) recordPartition(share *Progress, now time.Duration) {
	records, bytes := int64(max(share.Records, 0)), int64(max(share.Bytes, 0))
	topic := c.assignment.topic(share.Topic)
	topic.records += records
	topic.bytes += bytes
	moved := share.Position.offset.Known()
	if moved || records > 0 {
		c.activity.deliveredAt = now
	}

	p := topic.partition(share.Partition)
	if p == nil {
		hasOffsets := moved || share.Start.offset.Known() || share.End.offset.Known()
		if !hasOffsets || c.explicit && c.claims == nil {
			return
		}
		p = c.own(share.TopicPartition)
		c.wake()
	}
	p.touched = c.serial
	p.state.Counted(records, bytes)
	c.carryOut(p, p.state.Delivered(&partition.Delivery{
		First: share.First.offset, Position: share.Position.offset, Start: share.Start.offset, End: share.End.offset,
		Timestamp: partition.TimestampOf(share.Timestamp),
	}, c.serial, now), now)
}
