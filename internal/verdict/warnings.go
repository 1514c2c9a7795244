package verdict

import (
	"fmt"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// warn adds the problems of a client that are never critical.
func (t *trial) warn() {
	c, s := t.client, &t.subject
	t.warnOfLookUps()
	t.warnOfPartitions()
	if c.Consumer.RetentionUnknown > 0 {
		p := timed(RetentionUnknown, Warning, Place{}, c.Started, t.now, "{who}: the retention of {count} cannot be read, so the time until loss is unknown")
		p.count = words.Count(c.Consumer.RetentionUnknown, "partition")
		s.add(p)
	}
	switch m := &c.Membership; {
	case c.Consumer.Unfound != "":
		s.add(timed(NothingAssigned, Warning, inTopic(c.Consumer.Unfound), c.Started, t.now, "{who}: the topic {place} does not exist, or may not be read"))
	case m.Rebalances == 0 && age(m.RebalanceSince, t.now) >= c.lookedUp().warning && !s.stuck(Warning):
		s.add(timed(NothingAssigned, Warning, Place{}, m.RebalanceSince, t.now, "{who}: it has not joined its group in {time}, so check its settings"))
	}
	if since := c.Past.stormSince; age(since, t.now) >= 3*c.StuckAfter {
		s.add(timed(RebalanceStorm, Warning, Place{}, since, t.now, "{who}: its group has kept rebalancing for {time}"))
	}
	for _, l := range c.Loops {
		p := timed(Saturated, Warning, Place{}, l.EventSince, t.now, "{who}: the event loop has been in one event for {time}")
		if p.Thread, p.Blocked = l.Thread, p.time >= c.Notice(); !p.Blocked {
			p.sentence, p.count = "{who}: the event loop is idle for only {count} of the time", fmt.Sprintf("%.0f%%", 100*l.Idle)
		}
		if p.Blocked || l.Idle < 0.2 {
			s.add(p)
		}
	}
}

func (t *trial) warnOfLookUps() {
	c, s := t.client, &t.subject
	if age(c.Consumer.AnsweredAt, t.now) >= c.lookedUp().warning && !s.has(Warning, Cluster) {
		s.add(timed(OffsetsStale, Warning, Place{}, c.Consumer.AnsweredAt, t.now, "{who}: a look-up has had no answer for {time}, so lag is not known"))
	}
}

func (t *trial) warnOfPartitions() {
	c, s := t.client, &t.subject
	stuck := s.stuck(Warning) || s.has(Critical, Failing)
	for i := range c.Consumer.Partitions {
		p := &c.Consumer.Partitions[i]
		if age(p.TransactionSince, t.now) >= c.lookedUp().critical {
			s.add(timed(TransactionOpen, Warning, p.Place, p.TransactionSince, t.now,
				"{place}: a producer has left a transaction open for {time}, and records wait behind it"))
		}
		none := !p.HasCommit && c.Consumer.CommittedAt.IsZero() || t.offsetsElsewhere
		if none && !stuck && age(p.UncommittedSince, t.now) >= c.lookedUp().critical && !t.commitWaitsForPoll(p) {
			s.add(timed(NotCommitting, Warning, p.Place, p.UncommittedSince, t.now, "{place}: records were handed over {time} ago, and nothing has been committed"))
		}
	}
}
