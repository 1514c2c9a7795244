package fetch

import (
	"cmp"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/coarse"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// Poll is a poll in progress. The zero value records nothing.
type Poll struct {
	consumer *consumer
	id       uint64
	began    time.Duration
	timing   timing
}

// BeginPoll marks the start of a poll. Call End on the result.
func (t *Tracker) BeginPoll() Poll {
	c := t.consumer
	now := c.clock.Now()
	c.poller.Note(now)
	return c.beginPoll(now, timed)
}

func (c *consumer) beginPoll(now time.Duration, how timing) Poll {
	c.mu.Lock()
	id := c.activity.nextID()
	c.activity.beginPoll(id, now, c.set.Config.Window)
	c.mu.Unlock()
	return Poll{c, id, now, how}
}

// End marks the end of the poll, and records its result as [Tracker.Polled]
// does. Only the first End counts.
func (p Poll) End(progress ...Progress) { p.Fail(nil, progress...) }

// Fail is End for a poll that has returned err, which gives its sample of
// messaging.client.operation.duration an error.type. A poll whose context has ended has not failed.
func (p Poll) Fail(err error, progress ...Progress) {
	c := p.consumer
	if c == nil {
		return
	}
	now, quick := p.began, p.timing == estimated && c.clock.Shares(p.began)
	if !quick {
		// The time since a shared reading was mostly spent on earlier records, unless it is long.
		if now = c.clock.Now(); p.timing == estimated && now-p.began < coarse.Hold {
			now, quick = p.began, true
		}
	} else if len(progress) == 1 && c.endInRun(p.id, &progress[0]) {
		return
	}
	c.mu.Lock()
	first := c.activity.endPoll(p.id, now, c.set.Config.Window)
	if first {
		if quick {
			c.activity.estimatePolls(1)
		} else if p.timing == sampled {
			c.activity.samplePoll(now - p.began)
		}
		c.record(progress, 1, now)
		if p.timing != timed && len(progress) == 1 {
			c.startRun(&progress[0], now)
		}
	}
	c.mu.Unlock()
	if first && c.messaging != nil {
		c.timePoll(progress, now-p.began, err)
		c.countConsumed(progress)
	}
}

// Polled records what the application was handed, where there is no poll to
// time. It takes a sample of lag and lead for each partition, and allocates
// nothing for one that it has seen.
func (t *Tracker) Polled(progress ...Progress) {
	c := t.consumer
	now := c.set.Now()
	c.mu.Lock()
	c.record(progress, 1, now)
	c.mu.Unlock()
	if c.messaging != nil {
		c.countConsumed(progress)
	}
}

// record is called under the lock. It is every poll's cost, so it makes few calls.
// polls is 1, or the number of a [run]'s polls.
func (c *consumer) record(progress []Progress, polls int64, now time.Duration) {
	if c.closed {
		return
	}
	c.serial++
	for i := range progress {
		share := &progress[i]
		if !share.wellFormed() {
			continue
		}
		topic := c.assignment.topic(share.Topic)
		records, bytes := int64(max(share.Records, 0)), int64(max(share.Bytes, 0))
		topic.records += records
		topic.bytes += bytes
		c.activity.records += records
		c.activity.bytes += bytes
		if records > 0 || share.Position.offset.Known() {
			c.activity.deliveredAt = now
		}

		p := topic.partition(share.Partition)
		if p == nil {
			if p = c.ownPolled(share); p == nil {
				continue
			}
		}
		p.touched = c.serial
		p.state.Counted(records, bytes)
		var delivery partition.Delivery // A literal would be built apart and then copied.
		delivery.First, delivery.Position, delivery.Timestamp = share.First.offset, share.Position.offset, partition.TimestampOf(share.Timestamp)
		delivery.Start, delivery.End = share.Start.offset, share.End.offset
		if p.firstTimestamp == 0 {
			p.firstTimestamp = cmp.Or(partition.TimestampOf(share.FirstTimestamp), delivery.Timestamp)
		}
		lost, sample := p.state.Delivered(&delivery, c.serial, now)
		if lost != (partition.Lost{}) { // It spares each poll a call.
			c.countLost(p, lost)
		}
		if p.restore != nil {
			p.restore.Counted(records)
			if delivery.Position.Known() {
				p.followRestore(now)
			}
		}
		if sample {
			p.sample(polls, now, c.set.Config.Window)
		}
	}
}

// ownPolled adds a partition that a poll is the first to show, if polls can tell that it is owned.
func (c *consumer) ownPolled(share *Progress) *ownedPartition {
	hasOffsets := share.Position.offset.Known() || share.Start.offset.Known() || share.End.offset.Known()
	if !hasOffsets || c.explicit && c.claims == nil {
		return nil
	}
	c.wake()
	return c.own(share.TopicPartition)
}
