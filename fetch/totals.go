package fetch

import "time"

// remains returns what a closed tracker leaves behind: a consumer with only the
// totals, which keeps neither the Source nor its client alive. It is nil if there are none.
func (c *consumer) remains() *consumer {
	remains := newConsumer(c.set, Source{})
	remains.settings.LookUps = c.settings.LookUps
	remains.inherit(c)
	if len(remains.assignment.topics) == 0 {
		return nil
	}
	return remains
}

// inherit goes on from the totals of a consumer that has closed. No one else uses c yet.
func (c *consumer) inherit(closed *consumer) {
	for _, t := range closed.appendTotals(nil) {
		if !t.expiry.Running() {
			t.expiry = c.set.Expiry()
		}
		c.assignment.addTopic(t)
	}
}

// appendTotals appends those that are to be reported, and forgets those that have expired.
func (c *consumer) appendTotals(to []totals) []totals {
	a, now, places := &c.assignment, time.Now(), 0
	c.locked(func() { places = len(a.topics) })
	c.inStrides(places, func(i int) {
		if !a.dropIfExpired(i, now) && a.topics[i].any() {
			to = append(to, a.topics[i].totals)
		}
	})
	return to
}
