package fetch

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// keptAssignments is how many of the latest are remembered, beside the first.
const keptAssignments = 15

// past is what outlives a consumer's partitions. It is guarded by the consumer's lock.
type past struct {
	assignments []time.Duration
	committedAt optional[time.Duration]
	wrapped     bool // the application polls through [Wrap]
}

func (p *past) assigned(now time.Duration) {
	if last := len(p.assignments) - 1; last >= 0 && now-p.assignments[last] < 10*time.Millisecond {
		return // It is another partition of the same one.
	}
	if len(p.assignments) > keptAssignments {
		p.assignments = slices.Delete(p.assignments, 1, 2)
	}
	p.assignments = append(p.assignments, now)
}

// description is a consumer's facts as they are being gathered.
type description struct {
	*consumer
	facts    *verdict.Consumer
	time     time.Time
	now      time.Duration
	pause    time.Duration // the longest in the commits of a partition that moves steadily
	finished instrument.Finished
}

// describe goes by the state that the refresher has left, so a decision never calls the client.
func (c *consumer) describe(client *verdict.Client, now time.Time) {
	d := description{consumer: c, facts: &client.Consumer, time: now, now: c.set.Elapsed(now), pause: client.Notice() / 2, finished: c.set.Finished(nil)}
	client.Used, d.facts.Present = true, true
	c.locked(func() { d.facts.Partitions = slices.Grow(d.facts.Partitions, len(c.assignment.all)) })
	c.eachPartition(func(p *ownedPartition) {
		if !c.unconfirmed(p) && !p.inDoubt {
			d.addPartition(p)
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	client.Cluster = c.contact.clusterID
	d.addClient()
	for _, t := range c.assignment.topics {
		if t != nil {
			d.addTopic(t)
		}
	}
	for i := range client.Handler.Active {
		d.addToWork(&client.Handler.Active[i])
	}
	if c.settings.Refresh == 0 && c.claims != nil { // Nothing else would read the claims.
		c.wake()
	}
}

func (d *description) at(t optional[time.Duration]) time.Time {
	if !t.OK {
		return time.Time{}
	}
	return d.set.At(t.Value)
}

// ago returns when a wait began, and the zero time if there is none.
func (d *description) ago(wait optional[time.Duration]) time.Time {
	if !wait.OK || wait.Value <= 0 {
		return time.Time{}
	}
	return d.time.Add(-wait.Value)
}

func placeOf(tp TopicPartition, offset partition.Offset) verdict.Place {
	at := verdict.Place{Topic: tp.Topic, Partition: tp.Partition, Offset: -1}
	if offset.Known() {
		at.Offset = offset.Value()
	}
	return at
}

func (d *description) addPartition(p *ownedPartition) {
	state := p.state
	done, anyDone := d.finished[instrument.Partition(p.TopicPartition)]
	if anyDone {
		state.Finished(d.set.Elapsed(done.At))
	}
	r := state.LastKnown(d.now, partition.TimestampOf(d.time))
	if p.restore != nil {
		p.restore.Read(&state, &r, d.now)
	}
	w := state.Waits(&r, d.now)
	raise(&d.past.committedAt, w.CommittedAt)
	d.facts.HandedAt = verdict.Latest(d.facts.HandedAt, d.at(w.HandedAt))

	d.facts.Partitions = append(d.facts.Partitions, verdict.Partition{
		Place: placeOf(p.TopicPartition, w.Next), Lag: r.Lag.Value, Uncommitted: r.Uncommitted.Value, RestoreLeft: r.RestoreLeft.Value,
		UnreadSince: d.ago(r.StalledTime), UncommittedSince: d.at(w.Uncommitted), TransactionSince: d.ago(r.TransactionTime),
		HandedAt: d.at(w.HandedAt), WorkedAt: verdict.Latest(done.At, d.at(w.CommittedAt)), OldestUnread: d.ago(r.LagTime),
		Lost: max(-r.Lead.Value, 0), HasCommit: r.CommitStalledTime.OK, Paused: w.Paused, Drained: w.Drained, Ahead: w.Ahead,
		Finished: anyDone && !w.Handed.After(partition.At(done.Highest+1)),
	})
	facts := &d.facts.Partitions[len(d.facts.Partitions)-1]
	if w.Rereading {
		facts.RereadSince, facts.UnreadSince = facts.UnreadSince, time.Time{}
	}
	if r.LeadTime.OK {
		facts.LossAt = d.time.Add(r.LeadTime.Value)
	}
	if d.settings.LookUps {
		facts.AnsweredAt = d.time.Add(-r.Age)
		d.facts.AnsweredAt, d.facts.FreshestAt = verdict.Earliest(d.facts.AnsweredAt, facts.AnsweredAt), verdict.Latest(d.facts.FreshestAt, facts.AnsweredAt)
	}
	if unknown, sure := p.topic.settings.Unknown(); unknown && sure {
		d.facts.RetentionUnknown++
	}
	d.addQueue(p, &w, facts)
}

func (d *description) addQueue(p *ownedPartition, w *partition.Waits, facts *verdict.Partition) {
	queue := p.queue
	if queue == nil {
		if !w.Uncommitted.OK { // Most partitions never need one.
			facts.ClearedAt = d.at(w.Cleared())
			return
		}
		queue = new(partition.Queue)
		p.queue = queue
	}
	queue.Follow(&p.state, w, p.firstTimestamp, d.now)
	facts.SteadySince = d.at(queue.Steady(w, d.pause))
	handedAt, written := queue.Oldest()
	facts.QueuedAt, facts.ClearedAt, facts.OldestUncommitted = d.at(handedAt), d.at(queue.Cleared), d.at(handedAt)
	if written > 0 {
		facts.OldestUncommitted = verdict.Earliest(facts.QueuedAt, time.UnixMilli(int64(written)))
	}
}

func (d *description) addClient() {
	f, a := d.facts, &d.activity
	f.Forecast = d.forecast.read(d.now)
	f.Polls = f.Polls || a.polled || d.past.wrapped
	f.PolledAt = d.at(some(a.ended, a.polled))
	if len(a.open) > 0 {
		f.PolledAt = d.time
	}
	f.HandedAt = verdict.Latest(f.HandedAt, d.at(some(a.deliveredAt, a.records > 0)))
	f.CommittedAt, f.Unfound = d.at(d.past.committedAt), d.contact.unfound()
	f.SilentSince = verdict.Earliest(d.at(some(d.silence.since, d.silence.waiting)), d.at(d.contact.unansweredSince))
	f.Unanswered = !d.contact.answered && d.contact.unansweredSince.OK
	if !d.asksTopics { // Then the answers about offsets are all that the cluster gives.
		f.SilentSince = f.FreshestAt
	}
	for _, at := range d.past.assignments {
		f.Assignments = append(f.Assignments, d.set.At(at))
	}
}

func (d *description) addTopic(t *topic) {
	if jumped := t.expired - t.inheritedExpired; jumped > 0 {
		d.facts.Jumps = append(d.facts.Jumps, verdict.Jump{Topic: t.name, Offsets: jumped, Partitions: int64(t.owned + len(t.memories))})
	}
	for number, memory := range t.memories {
		if from, since := memory.Rereading(d.settings.Refresh, d.now); since.OK {
			d.facts.Partitions = append(d.facts.Partitions, verdict.Partition{Place: placeOf(TopicPartition{t.name, number}, from), RereadSince: d.at(since)})
		}
	}
}

// addToWork says whether the commit has passed a record in process, also if its partition has been revoked since.
func (d *description) addToWork(w *verdict.Work) {
	t := d.assignment.byName[w.Topic]
	if t == nil {
		return
	}
	memory := t.memories[w.Partition]
	if p := t.partition(w.Partition); p != nil {
		if memory = p.state.Memory(); !p.state.TrustsTimestamps() {
			w.Written = time.Time{}
		}
	}
	w.Passed = memory.Commit().After(partition.At(w.Lowest))
}

// explain adds why look-ups fail, or how to find a loop that has stopped polling.
func (c *consumer) explain(p *verdict.Problem, leads *journal.Leads) {
	switch {
	case p.Kind == verdict.Cluster || p.Kind == verdict.OffsetsStale:
		leads.Failure = c.set.Report.Latest()
	case p.Kind == verdict.Poll || p.Kind == verdict.Restore && p.Blocked:
		leads.Clue = c.poller.Returned("that last polled")
	}
}

// leavesTraces reports whether a consumer that is about to close knows something that the verdict must go on telling.
func (c *consumer) leavesTraces() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	limits := c.set.Config.Limits
	return limits.StuckAfter != nil || limits.MaxDelay != nil ||
		slices.ContainsFunc(c.assignment.topics, func(t *topic) bool { return t != nil && t.expired > t.inheritedExpired })
}
