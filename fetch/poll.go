package fetch

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

// Poll is a poll in progress. The zero value records nothing.
type Poll struct{ tracker *Tracker }

// BeginPoll marks the start of a poll. Call End on the result, once.
func (t *Tracker) BeginPoll() Poll {
	now, width := t.set.Now(), t.set.Config.Window
	t.mu.Lock()
	a := &t.activity
	if a.polled {
		a.pollGap.Record(instrument.Milliseconds(max(now-a.began, 0)), now, width)
	}
	a.polled, a.began = true, now
	a.inPoll++
	a.polling.Set(true, now, width)
	t.mu.Unlock()
	return Poll{t}
}

// End marks the end of the poll, and records its result as [Tracker.Polled] does.
func (p Poll) End(progress ...Progress) {
	t := p.tracker
	if t == nil {
		return
	}
	now := t.set.Now()
	t.mu.Lock()
	a := &t.activity
	a.inPoll, a.ended = max(a.inPoll-1, 0), now
	a.polling.Set(a.inPoll > 0, now, t.set.Config.Window)
	t.record(progress, now)
	t.mu.Unlock()
}

// Polled records what the application was handed, where there is no poll to
// time. It takes a sample of lag and lead for each partition, and allocates
// nothing for one that it has seen.
func (t *Tracker) Polled(progress ...Progress) {
	now := t.set.Now()
	t.mu.Lock()
	t.record(progress, now)
	t.mu.Unlock()
}

// record is called under the lock.
func (t *Tracker) record(progress []Progress, now time.Duration) {
	if t.set.Closed() {
		return
	}
	t.polls++
	width := t.set.Config.Window
	for i := range progress {
		share := &progress[i]
		if !share.wellFormed() {
			continue
		}
		topic := t.owned.topic(share.Topic)
		topic.records += int64(max(share.Records, 0))
		topic.bytes += int64(max(share.Bytes, 0))
		if !share.Position.known() && !share.Start.known() && !share.End.known() {
			continue
		}
		p := topic.partition(share.Partition)
		if p == nil && (t.claims != nil || !t.explicit) {
			p = t.own(share.TopicPartition)
			t.Refresh()
		}
		if p != nil {
			p.poll = t.polls
			p.polled(share, now, width)
		}
	}
}
