package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

var (
	errNoTopic     = errors.New("the topic does not exist")
	errNoPartition = errors.New("the topic has no such partition")
	errNoLeader    = errors.New("the partition has no leader")
)

// askLeaders looks up the leaders. The ones last known are used meanwhile.
func (r *refresher) askLeaders(denied map[string]bool, retry func()) {
	const task = "find partition leaders"
	if r.runner.Busy(task, retry) {
		return
	}
	c, asked := r.consumer, map[string][]*ownedPartition{}
	c.eachPartition(func(p *ownedPartition) {
		p.located = true
		if !denied[p.Topic] {
			asked[p.Topic] = append(asked[p.Topic], p)
		}
	})
	names, last := c.topicsToAsk(slices.Sorted(maps.Keys(asked)), denied)
	if len(names) == 0 {
		return
	}
	r.runner.Go(task, func(ctx context.Context) error {
		began := c.set.Now()
		topics, err := r.source.Topics(ctx, names)
		if err == nil || len(topics) > 0 {
			c.locked(func() { c.silence.answered(last) })
			r.heard()
		}
		anyDue := false
		for _, answer := range topics {
			partitions := asked[answer.Name]
			c.inStrides(len(partitions), func(i int) {
				due, trouble := r.applyTopic(partitions[i], &answer, began)
				anyDue, err = anyDue || due, cmp.Or(err, trouble)
			})
		}
		if anyDue {
			c.wake()
		}
		return err
	})
}

// applyTopic takes the answer about p's topic, and reports whether that calls
// for a look-up of its offsets, or why there can be none.
func (r *refresher) applyTopic(p *ownedPartition, answer *Topic, began time.Duration) (due bool, trouble error) {
	var effects partition.Effects
	leader, listed := answer.Leaders[p.Partition]
	// An answer with no partitions at all is an error's, and says nothing of them.
	missing := answer.Missing || !listed && len(answer.Leaders) > 0
	switch {
	case answer.Missing:
		effects, trouble = p.state.Missing(), lookup.Routine(fmt.Errorf("%q: %w", p.Topic, errNoTopic))
	case missing: // The topic has been made again with fewer.
		effects, trouble = p.state.Unlisted(began), lookup.Routine(fmt.Errorf("%s: %w", p.quoted(), errNoPartition))
	case listed || answer.ID != [16]byte{}:
		effects = p.state.TopicFound(answer.ID, began)
	}
	gone := missing && effects.DropSamples
	if effects.DropSamples {
		if p.hasLeader { // It is news.
			p.topic.settings = lookup.TopicSettings{} // A new topic has settings of its own.
			r.consumer.forgetLosses(p)
		}
		if p.restore != nil {
			*p.restore = partition.Restore{}
		}
	}
	switch {
	case gone:
		p.hasLeader = false
	case !listed || missing:
	case leader < 0:
		trouble = lookup.Routine(fmt.Errorf("%s: %w", p.quoted(), errNoLeader))
	case !p.hasLeader || leader != p.leader:
		p.leader, p.hasLeader, effects.LookUp = leader, true, true
	}
	r.consumer.carryOut(p, effects, began)
	if gone && !r.consumer.explicit && !p.revoked() {
		r.consumer.assignment.remove(p) // Only a poll said that it was owned, and nothing else would ever end it.
	}
	return effects.LookUp, trouble
}
