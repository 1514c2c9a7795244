package grouplag

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// limitsOf also reports whether a pattern names the group.
func (c *cluster) limitsOf(group string) (limits verdict.Limits, named bool) {
	limits = c.limits
	for _, g := range c.groupLimits {
		if g.pattern.MatchString(group) {
			limits, named = instrument.Limits(g.limits, limits), true
		}
	}
	return limits, named
}

// describe gives the facts of the watcher and of each group. It takes the lock for a group at a time, so that rounds go on.
func (w *Watcher) describe(client *verdict.Client, now time.Time) {
	var groups []*group
	d := description{set: w.set, time: now, now: w.set.Elapsed(now), wall: partition.TimestampOf(now)}
	w.locked(func(c *cluster, _ time.Duration) {
		groups, d.restedBefore = c.groupsInOrder(), c.restingGroups
		stalest := slices.Max(slices.Collect(maps.Values(c.ages(w.set.Elapsed(now)))))
		client.Used, client.Cluster = true, c.id
		client.Consumer.Present, client.Consumer.SilentSince, client.Consumer.AnsweredAt = true, w.set.At(c.answeredAt), now.Add(-stalest)
		client.Consumer.Unanswered = len(c.brokers) == 0
	})
	client.Groups = slices.Grow(client.Groups, len(groups))
	for _, g := range groups {
		w.locked(func(*cluster, time.Duration) {
			if !g.ended {
				client.Groups = client.Groups[:len(client.Groups)+1] // The place keeps the memory of its last list.
				d.describe(g, &client.Groups[len(client.Groups)-1])
			}
		})
	}
	w.locked(func(c *cluster, _ time.Duration) { c.restingGroups = d.resting })
}

// explain adds why look-ups fail, which is all that a watcher itself can have wrong.
func (w *Watcher) explain(_ *verdict.Problem, leads *journal.Leads) {
	leads.Failure = w.set.Report.Latest()
}

// description is the moment of a decision.
type description struct {
	set  *instrument.Set
	time time.Time
	now  time.Duration
	wall partition.Timestamp

	// resting counts the groups so far with a commit that rests, and restedBefore those of the last decision.
	resting, restedBefore int

	// These are one group's, whose memory the next uses again.
	subscriptions []*subscription
	listed        []reading
}

// reading is a group's values on one partition.
type reading struct {
	partition.GroupReading
	commit *commit
	worst  bool // of its topic, by some measure

	ownerMovedAt time.Time // only if the group has too many to list
}

func (d *description) describe(g *group, facts *verdict.Group) {
	*facts = verdict.Group{ID: g.id, Limits: g.limits, Named: g.named, Partitions: facts.Partitions[:0]}
	facts.Forecast = g.reader.Forecast(d.now, timesOf(g.limits))
	facts.OtherTool = g.protocol == semconv.ProtocolShare || g.protocol == semconv.ProtocolStreams
	facts.Empty = g.state == semconv.StateEmpty || g.members.OK && g.members.Value == 0
	if g.movedAt.OK {
		facts.MovedAt = d.set.At(g.movedAt.Value)
	}
	listed := d.listed[:0]
	d.subscriptions = g.inOrder(d.subscriptions)
	for _, s := range d.subscriptions {
		if s.shown() && g.waitsFor(s.topic.name) {
			listed = d.appendWorst(listed, s, facts)
		}
	}
	if d.listed = listed; len(listed) == 0 {
		return
	}
	owners := d.owners(g, listed)
	listed = d.ration(listed, owners, facts)
	slices.SortFunc(listed, func(a, b reading) int {
		return cmp.Or(cmp.Compare(a.commit.log.Topic, b.commit.log.Topic), cmp.Compare(a.commit.partition, b.commit.partition))
	})
	facts.Partitions = slices.Grow(facts.Partitions, len(listed))
	for i := range listed {
		facts.Partitions = append(facts.Partitions, d.partition(&listed[i], owners))
	}
}

// appendWorst appends the partitions of a topic that a decision may name. Those of a group with no
// members all rest for the same reason, so the worst will do. Otherwise each has its own owner and cause.
func (d *description) appendWorst(listed []reading, s *subscription, facts *verdict.Group) []reading {
	var oldest, lowest, soonest, stalled reading
	first, longRest := len(listed), facts.Notice()/4
	for i := range s.commits {
		entry := &s.commits[i]
		r := reading{GroupReading: s.read(entry, d.now, d.wall), commit: entry}
		if r.Lag.Value == 0 && r.Lead.Value >= 0 {
			continue
		}
		facts.Lag += r.Lag.Value
		if r.LagTime.Value > oldest.LagTime.Value {
			oldest = r
		}
		if r.Lead.Value < lowest.Lead.Value {
			lowest = r
		}
		if r.LeadTime.OK && (soonest.commit == nil || r.LeadTime.Value < soonest.LeadTime.Value) {
			soonest = r
		}
		if r.StalledTime.OK && (stalled.commit == nil || r.StalledTime.Value > stalled.StalledTime.Value ||
			r.StalledTime.Value == stalled.StalledTime.Value && r.LagTime.Value > stalled.LagTime.Value) {
			stalled = r
		}
		if !facts.Empty && r.StalledTime.Value >= longRest {
			listed = append(listed, r)
		}
	}
	return markWorst(listed, first, &oldest, &lowest, &soonest, &stalled)
}

// markWorst appends those that listed does not have from first on.
func markWorst(listed []reading, first int, worst ...*reading) []reading {
	for _, r := range worst {
		if r.commit == nil {
			continue
		}
		i := slices.IndexFunc(listed[first:], func(other reading) bool { return other.commit == r.commit })
		if i < 0 {
			i, listed = len(listed)-first, append(listed, *r)
		}
		listed[first+i].worst = true
	}
	return listed
}

// owners returns those of the listed partitions. Only a commit that rests needs to know how its owner's others are doing.
func (d *description) owners(g *group, listed []reading) map[instrument.Member]*verdict.Owner {
	owners, rests := map[instrument.Member]*verdict.Owner{}, false
	for i := range listed {
		if m := listed[i].commit.owner; m != nil && owners[m.Member] == nil {
			owners[m.Member] = m.asOwner()
		}
		rests = rests || listed[i].StalledTime.Value >= g.limits.Notice()/4
	}
	if !rests {
		return owners
	}
	for _, s := range g.subscriptions {
		for i := range s.commits {
			if entry := &s.commits[i]; entry.owner != nil && entry.movedAt > 0 && owners[entry.owner.Member] != nil {
				owner := owners[entry.owner.Member]
				owner.MovedAt = verdict.Latest(owner.MovedAt, d.set.At(entry.movedAt))
			}
		}
	}
	return owners
}

func (d *description) partition(r *reading, owners map[instrument.Member]*verdict.Owner) verdict.Partition {
	entry := r.commit
	p := verdict.Partition{
		Place: verdict.Place{Topic: entry.log.Topic, Partition: entry.partition, Offset: entry.state.Offset().Value()},
		Lag:   r.Lag.Value, Lost: max(-r.Lead.Value, 0), HasCommit: true,
	}
	if r.StalledTime.OK && r.Lag.Value > 0 {
		p.UnreadSince = d.time.Add(-r.StalledTime.Value)
	}
	if r.LagTime.Value > 0 {
		p.OldestUnread = d.time.Add(-r.LagTime.Value)
	}
	if r.LeadTime.OK {
		p.LossAt = d.time.Add(r.LeadTime.Value)
	}
	if entry.owner != nil {
		p.Owner = owners[entry.owner.Member]
	}
	return p
}
