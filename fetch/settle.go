package fetch

import (
	"context"
	"time"
)

const (
	longestSettle = time.Second
	settleStep    = 5 * time.Millisecond
)

// Settle is for just before the consumer is closed. If it has jumped over offsets
// since the last look-up, Settle waits up to a second for the one that says whether
// they were lost. Otherwise a job that ends between two refreshes would not count them.
func (t *Tracker) Settle() {
	c := t.consumer
	if !c.settings.LookUps || t.closing.Err() != nil || !c.set.Recording() {
		return
	}
	ctx, done := context.WithTimeout(t.closing, longestSettle)
	go func() { // Claims may want a lock that the caller holds.
		defer done()
		asked, rounds := map[*ownedPartition]bool{}, c.rounds.Load()
		for t.unsettled(asked, rounds) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(settleStep):
			}
		}
	}()
	<-ctx.Done()
}

// unsettled reports whether a loss may be about to show, and asks once for each look-up that could show it.
func (t *Tracker) unsettled(asked map[*ownedPartition]bool, roundsBefore uint64) (waits bool) {
	c := t.consumer
	// The refresher may be yet to hear of the assignment. Its second round from then on began afterwards.
	unheard := c.rounds.Load() < roundsBefore+2
	discovering := unheard || t.runner.Busy(discoverTask, nil)
	c.syncClaims()
	c.eachPartition(func(p *ownedPartition) {
		lacksOrigin, lacksStart := p.state.JumpUnexplained()
		if lacksStart && !asked[p] {
			asked[p], p.due = true, true
			c.wake()
		}
		if lacksOrigin && unheard {
			c.wake()
		}
		waits = waits || lacksStart || lacksOrigin && discovering
	})
	return waits
}
