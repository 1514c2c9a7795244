package grouplag

import (
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// snapshot is a copy of the values of one collection, so that no lock is held while the SDK takes them.
type snapshot struct {
	// ranked says that the provider may have a limit on series. They are then added in the order of their names.
	ranked bool

	// partitions takes each one's lag and owner. It is nil if tables want only the worst lag of each topic.
	partitions partitionSink

	lags, owners                        []point // by partition, unless that is turned off
	lagSums, noCommits, leads, unknowns []point // by topic
	lagTimes, leadTimes, stalledTimes   []point // by topic
	members, states                     []point // by group
	ages                                []point // by broker

	inputRates, commitRates []rate  // by topic
	catchUps, needs         []point // by group
}

// point is one series. A time is in nanoseconds.
type point struct {
	tags  tags
	value int64
	rank  int64 // higher is worse
}

// rate is one series of records a second, ranked by its topic's lag.
type rate struct {
	point
	perSecond float64
}

func appendRate(rates []rate, tags tags, r capacity.Rate, lag int64) []rate {
	if !r.Known {
		return rates
	}
	return append(rates, rate{point{tags: tags, rank: lag}, r.PerSecond})
}

// appendKnown appends a value that is known, with its rank.
func appendKnown[N int64 | time.Duration](points []point, tags tags, n partition.Optional[N], rank N) []point {
	if !n.OK {
		return points
	}
	return append(points, point{tags, int64(n.Value), int64(rank)})
}

// makeRoom is for the series that nearly every group has. Lists that grew one by one would leave several times their size as garbage.
func (s *snapshot) makeRoom(groups int) {
	for _, points := range []*[]point{&s.lagSums, &s.leads, &s.unknowns, &s.lagTimes, &s.leadTimes, &s.stalledTimes, &s.members, &s.states} {
		*points = slices.Grow(*points, groups)
	}
	s.inputRates, s.commitRates = slices.Grow(s.inputRates, groups), slices.Grow(s.commitRates, groups)
}

func (s *snapshot) add(c *cluster, now time.Duration, wall partition.Timestamp) {
	ages := c.ages(now)
	for _, broker := range slices.Sorted(maps.Keys(ages)) {
		tags := c.tags()
		if broker != noBroker {
			tags = c.tags(semconv.BrokerID(broker))
		}
		s.ages = append(s.ages, point{tags, int64(ages[broker]), int64(ages[broker].Truncate(c.settings.Refresh))})
	}
	s.makeRoom(len(c.groups))
	var subscriptions []*subscription
	for _, g := range c.groupsInOrder() {
		if g.ended {
			continue
		}
		var lag int64
		namesHidden := false
		subscriptions = g.inOrder(subscriptions)
		for _, subscription := range subscriptions {
			if subscription.shown() {
				topicLag := s.addTopic(c, g, subscription, now, wall)
				s.addRates(c, g, subscription, topicLag, now)
				lag += topicLag
				namesHidden = namesHidden || subscription.topic.hidden
			}
		}
		if g.hidesTopic && g.answers > 0 && !namesHidden {
			s.unknowns = append(s.unknowns, point{c.tags(semconv.GroupID(g.id), semconv.Topic("")), 1, 1})
		}
		// Neither value is bad by itself, so those of the groups with the most lag are kept.
		s.members = appendKnown(s.members, g.tags, g.members, lag)
		s.states = appendKnown(s.states, g.stateTags, partition.Optional[int64]{Value: 1, OK: g.state != ""}, lag)
		s.addForecast(c, g, now)
	}
}

func (s *snapshot) addRates(c *cluster, g *group, subscription *subscription, lag int64, now time.Duration) {
	s.inputRates = appendRate(s.inputRates, subscription.tags, subscription.topic.input.Rate(now, timesOf(c.limits)), lag)
	if len(subscription.commits) > 0 {
		s.commitRates = appendRate(s.commitRates, subscription.tags, subscription.done.Rate(now, timesOf(g.limits)), lag)
	}
}

func (s *snapshot) addForecast(c *cluster, g *group, now time.Duration) {
	f := g.reader.Forecast(now, timesOf(g.limits))
	if f.CatchUp == 0 && f.Needed == 0 {
		return
	}
	tags := c.tags(semconv.GroupID(g.id))
	s.catchUps = appendKnown(s.catchUps, tags, partition.Optional[time.Duration]{Value: f.CatchUp, OK: f.CatchUp > 0}, f.CatchUp)
	s.needs = appendKnown(s.needs, tags, partition.Optional[int64]{Value: int64(f.Needed), OK: f.Needed > 0}, int64(f.Needed-f.Consumers))
}

// topicReading has the sum of a group's lags on a topic, and the worst of the other values.
type topicReading struct {
	partition.GroupReading
	leadUnsure bool
}

func (t *topicReading) add(r *partition.GroupReading) {
	t.Lag = partition.Optional[int64]{Value: t.Lag.Value + r.Lag.Value, OK: true}
	keepWorst(&t.Lead, r.Lead, r.Lead.Value < t.Lead.Value)
	keepWorst(&t.LagTime, r.LagTime, r.LagTime.Value > t.LagTime.Value)
	keepWorst(&t.LeadTime, r.LeadTime, r.LeadTime.Value < t.LeadTime.Value)
	keepWorst(&t.StalledTime, r.StalledTime, r.StalledTime.Value > t.StalledTime.Value)
	t.LagTimePending, t.LeadTimePending = t.LagTimePending || r.LagTimePending, t.LeadTimePending || r.LeadTimePending
	t.leadUnsure = t.leadUnsure || !r.Lead.OK
}

func keepWorst[N partition.Number](worst *partition.Optional[N], next partition.Optional[N], worse bool) {
	if next.OK && (worse || !worst.OK) {
		*worst = next
	}
}

// addTopic returns the group's lag on the topic.
func (s *snapshot) addTopic(c *cluster, g *group, subscription *subscription, now time.Duration, wall partition.Timestamp) int64 {
	var t topicReading
	tags, unknown := subscription.tags, int64(subscription.partitions())
	if unknown == 0 {
		return 0 // The cluster has yet to say how many partitions there are.
	}
	var worst *commit
	var worstLag int64
	for i := range subscription.commits {
		entry := &subscription.commits[i]
		r := subscription.read(entry, now, wall)
		if !r.Lag.OK {
			continue
		}
		t.add(&r)
		unknown--
		if r.Lag.Value > worstLag {
			worst, worstLag = entry, r.Lag.Value
		}
		if s.partitions != nil && !c.summed() {
			s.partitions.lag(place{c, g, subscription, entry.partition}, r.Lag.Value)
		}
	}
	// The worst of some partitions would pass for that of all. A loss, and no time left, are the worst that there can be.
	t.Lead.OK = t.Lead.OK && (!t.leadUnsure || t.Lead.Value < 0)
	t.LagTime.OK = t.LagTime.OK && !t.LagTimePending
	t.LeadTime.OK = t.LeadTime.OK && (!t.LeadTimePending || t.LeadTime.Value == 0)

	switch {
	case c.summed():
		s.lags, subscription.series = appendKnown(s.lags, tags, t.Lag, t.Lag.Value), nil
	case s.partitions == nil && worst != nil:
		s.lags = append(s.lags, point{place{c, g, subscription, worst.partition}.tags(), worstLag, worstLag})
	case s.partitions != nil && c.config.Owners:
		s.addOwners(c, g, subscription, t.Lag.Value)
	}
	noCommit := subscription.recordsWithoutCommit()
	s.lagSums = appendKnown(s.lagSums, tags, t.Lag, t.Lag.Value)
	s.noCommits = appendKnown(s.noCommits, tags, noCommit, noCommit.Value)
	s.unknowns = append(s.unknowns, point{tags, unknown, unknown})
	s.leads = appendKnown(s.leads, tags, t.Lead, -t.Lead.Value)
	s.lagTimes = appendKnown(s.lagTimes, tags, t.LagTime, t.LagTime.Value)
	s.leadTimes = appendKnown(s.leadTimes, tags, t.LeadTime, -t.LeadTime.Value)
	// In whole rounds, since stalls that began together differ by a little, and by another in each round.
	s.stalledTimes = appendKnown(s.stalledTimes, tags, t.StalledTime, t.StalledTime.Value.Round(c.settings.Refresh))
	return t.Lag.Value
}

// addOwners ranks them by their topic's lag.
func (s *snapshot) addOwners(c *cluster, g *group, subscription *subscription, lag int64) {
	if g.listedEmpty() {
		return
	}
	for number := range int32(subscription.partitions()) {
		if owner := subscription.ownerOf(number); g.has(owner) {
			s.partitions.owner(place{c, g, subscription, number}, &owner.Member, lag)
		}
	}
}

// ages returns the age of each broker's stalest answer. Before any broker is known, it is the watcher's own.
func (c *cluster) ages(now time.Duration) map[int32]time.Duration {
	ages := make(map[int32]time.Duration, len(c.brokers))
	if len(c.brokers) == 0 {
		ages[noBroker] = now
	}
	for id, b := range c.brokers {
		ages[id] = now - b.listedAt
	}
	for _, g := range c.groups {
		if g.standing != standingGone && !g.denied {
			ages[g.coordinator] = max(ages[g.coordinator], now-g.readAt)
		}
	}
	for _, t := range c.topics {
		for number, l := range t.logs {
			shown := t.mayHave(number) && (l.state.HasCommits() || l.state.End().Known() && !t.hidden)
			// A new partition is no one's until its leader is found, which is worth a series only if that takes long.
			if age := l.state.Age(now); shown && (l.lastLeader != noBroker || age > c.settings.Refresh) {
				ages[l.lastLeader] = max(ages[l.lastLeader], age)
			}
		}
	}
	return ages
}
