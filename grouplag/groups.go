package grouplag

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

const (
	// describeRounds is how many rounds lie between descriptions of a stable group.
	describeRounds = 6

	// movingRounds is for how many rounds a group that its coordinator no longer
	// lists is remembered, since another may be loading it.
	movingRounds = 12

	// orphanRounds is the same for a group whose coordinator has left the cluster.
	orphanRounds = 120
)

// protocols are in the order in which their groups are described, a round apart.
var protocols = []semconv.GroupProtocol{semconv.ProtocolClassic, semconv.ProtocolConsumer, semconv.ProtocolShare, semconv.ProtocolStreams}

type group struct {
	id          string
	protocol    semconv.GroupProtocol
	state       semconv.GroupState
	coordinator int32

	tags, stateTags tags

	members   partition.Optional[int64]
	changed   bool     // since it was last described
	stateless bool     // its broker is too old to list a state, so only descriptions give one
	reads     []string // the topics of its members
	lastReads []string // the same, kept while it has none

	// hidesTopic says that it may not be described, since its members read a topic that may not be. Kafka does not say which.
	hidesTopic bool

	limits  verdict.Limits
	named   bool                              // by the pattern of a limit
	movedAt partition.Optional[time.Duration] // when a commit last went forward

	reader capacity.Reader

	subscriptions map[string]*subscription
	answers       uint32 // counts those about its commits, to find what the latest has left out
	descriptions  uint32 // the same for those about its members, also if they have failed

	listedAt, readAt time.Duration // when the last good listing began, and the last good look-up of its commits
	denied           bool          // from the first, so that there is nothing to go stale
	listing          uint64        // the last that had it
	standing         standing
	ended            bool // it has no series, and is kept only in case it comes back
}

type member struct {
	instrument.Member
	description uint32 // the one that gave it
}

func (m *member) asOwner() *verdict.Owner {
	return &verdict.Owner{Member: m.ID, Client: m.Client, Host: m.Host}
}

// has reports whether a partition's last owner still has it. It takes nil for none.
func (g *group) has(owner *member) bool {
	return owner != nil && owner.description == g.descriptions
}

// listedEmpty reports whether the listing has said all that a description could.
func (g *group) listedEmpty() bool { return g.state == semconv.StateEmpty && !g.stateless }

// inOrder returns the group's subscriptions by their topics' names, in the memory of an earlier result.
func (g *group) inOrder(earlier []*subscription) []*subscription {
	all := slices.AppendSeq(earlier[:0], maps.Values(g.subscriptions))
	slices.SortFunc(all, func(a, b *subscription) int { return cmp.Compare(a.topic.name, b.topic.name) })
	return all
}

// waitsFor reports whether a topic's lag is the group's backlog. Commits outlive a subscription, and nobody waits for a topic that the members have given up.
func (g *group) waitsFor(topic string) bool {
	_, read := slices.BinarySearch(g.lastReads, topic)
	return read || len(g.lastReads) == 0
}

// applyListing returns the watched groups to ask the broker about, listed or not. complete says that the broker has no others.
func (c *cluster) applyListing(id int32, listed []Group, complete bool, askedAt time.Duration) (watched []Group) {
	b := c.brokers[id]
	if b == nil {
		return nil // It has left the cluster.
	}
	if b.failing = !complete; complete {
		b.listedAt, c.answeredAt = askedAt, max(c.answeredAt, askedAt)
	}
	c.listings++
	for _, entry := range listed {
		g, protocol := c.groups[entry.ID], semconv.ParseGroupProtocol(string(entry.Protocol))
		if protocol == semconv.ProtocolUnknown || entry.State == semconv.StateDead || g == nil && !c.groupFilter.Takes(entry.ID) {
			continue
		}
		if g == nil {
			g = c.newGroup(entry.ID, askedAt)
		}
		g.coordinator, g.listedAt, g.listing, g.standing = id, askedAt, c.listings, standingListed
		state := g.state
		if g.stateless = entry.State == ""; !g.stateless {
			state = semconv.ParseGroupState(string(entry.State))
		}
		c.setKind(g, protocol, state)
		watched = append(watched, Group{g.id, g.protocol, g.state})
	}
	for _, g := range c.groups {
		if complete && g.coordinator == id && g.listing != c.listings {
			if g.unlist(); g.standing != standingGone {
				watched = append(watched, g.unlisted())
			}
		}
	}
	return watched
}

func (c *cluster) newGroup(id string, now time.Duration) *group {
	g := &group{id: id, subscriptions: map[string]*subscription{}, readAt: now, changed: true}
	g.limits, g.named = c.limitsOf(id)
	c.groups[id], c.ordered = g, nil
	return g
}

func (c *cluster) setKind(g *group, protocol semconv.GroupProtocol, state semconv.GroupState) {
	if protocol == g.protocol && state == g.state {
		return
	}
	if g.state == semconv.StateEmpty {
		g.members = partition.Optional[int64]{}
	}
	g.protocol, g.state, g.changed = protocol, state, true
	g.tags = c.tags(semconv.GroupID(g.id), semconv.Protocol(protocol))
	g.stateTags = c.tags(semconv.GroupID(g.id), semconv.Protocol(protocol), semconv.State(state))
	if state == semconv.StateEmpty {
		g.members, g.reads = partition.Optional[int64]{OK: true}, nil
		g.descriptions++ // The listing has said all that one would.
	}
}

// sweep ends the groups that no broker lists any more, and that have no commits.
func (c *cluster) sweep(now time.Duration) {
	mayBeLoading := false
	for _, b := range c.brokers {
		mayBeLoading = mayBeLoading || b.failing
	}
	for _, g := range c.groups {
		rounds := (now - g.listedAt) / c.settings.Refresh
		switch {
		case (g.standing == standingInDoubt || g.standing == standingGone) && rounds >= movingRounds || c.brokers[g.coordinator] == nil && rounds >= orphanRounds:
			for name := range g.subscriptions {
				c.unsubscribe(g, name)
			}
			delete(c.groups, g.id)
			c.ordered = nil
		case g.standing == standingGone && !mayBeLoading:
			g.ended = true
		}
	}
}

// toDescribe returns those of a broker's groups whose members may have changed.
func (c *cluster) toDescribe(listed []Group, round int) []Group {
	return slices.DeleteFunc(slices.Clone(listed), func(entry Group) bool {
		g := c.groups[entry.ID]
		if g == nil {
			return true
		}
		hasTurn := round%describeRounds == slices.Index(protocols, g.protocol)
		return !g.changed && !hasTurn || g.listedEmpty()
	})
}

// applyDescriptions passes over a group that has emptied meanwhile, since no later description would correct it.
func (c *cluster) applyDescriptions(asked []Group, answers []Description) {
	for _, entry := range asked {
		if g := c.groups[entry.ID]; g != nil && !g.listedEmpty() {
			g.changed = false
			g.descriptions++
			if g.standing != standingKept || g.members.Value > 0 { // A cluster that does not list a group may not describe it either.
				g.members = partition.Optional[int64]{}
			}
		}
	}
	for _, answer := range answers {
		g := c.groups[answer.Group]
		if g == nil || g.listedEmpty() {
			continue
		}
		if g.stateless && answer.State != "" {
			c.setKind(g, g.protocol, semconv.ParseGroupState(string(answer.State)))
			g.changed = false
		}
		g.members, g.hidesTopic = partition.Optional[int64]{Value: int64(answer.Members), OK: true}, false
		if len(answer.Topics) > 0 || answer.Members == 0 { // A rebalance hides the assignments for a moment.
			g.reads = slices.Compact(slices.Sorted(slices.Values(answer.Topics)))
		}
		for _, name := range g.reads {
			c.subscribe(g, name)
		}
		if len(g.reads) > 0 {
			g.lastReads = g.reads
		}
		g.applyAssignments(answer.Assignments)
	}
}

// denyDescriptions takes the groups that may not be described. If their commits may be read, the right that is missing is on a topic.
func (c *cluster) denyDescriptions(ids []string) {
	for _, id := range ids {
		if g := c.groups[id]; g != nil && g.protocol != semconv.ProtocolClassic {
			g.hidesTopic = true
		}
	}
}

// applyAssignments leaves a partition that no member has to its last owner, who may have crashed on it.
func (g *group) applyAssignments(assignments []Assignment) {
	for _, a := range assignments {
		s := g.subscriptions[a.Topic]
		if s == nil {
			continue
		}
		owner := &member{instrument.Member{ID: a.MemberID, Client: a.ClientID, Host: a.Host}, g.descriptions}
		for _, number := range a.Partitions {
			if i, found := s.find(number); found {
				s.commits[i].owner = owner
				continue
			}
			if s.uncommitted == nil {
				s.uncommitted = map[int32]*member{}
			}
			s.uncommitted[number] = owner
		}
	}
}
