package fetch

import (
	"context"
	"errors"
	"slices"
	"time"
)

// timePoll and countConsumed call the SDK, so the caller holds no lock.
func (c *consumer) timePoll(progress []Progress, took time.Duration, err error) {
	if c.set.Closed() {
		return
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = nil // That is how a poll of a quiet topic ends.
	}
	var topic string
	if len(progress) > 0 && !slices.ContainsFunc(progress, func(p Progress) bool { return p.Topic != progress[0].Topic }) {
		topic = progress[0].Topic
	}
	c.messaging.Polled(topic, took, err)
}

// countConsumed makes one call for each run of partitions of one topic.
func (c *consumer) countConsumed(progress []Progress) {
	if c.set.Closed() {
		return
	}
	records := 0
	for i := range progress {
		if progress[i].wellFormed() {
			records += max(progress[i].Records, 0)
		}
		if i+1 == len(progress) || progress[i+1].Topic != progress[i].Topic {
			c.messaging.Consumed(progress[i].Topic, records)
			records = 0
		}
	}
}
