package grouplag

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// standing is how a group is known to exist. Some clusters, such as Azure Event Hubs,
// list only the groups that have members, and so drop a group just when it has died.
type standing uint8

const (
	standingListed  standing = iota
	standingInDoubt          // it had commits when its coordinator last listed it
	standingKept             // it is not listed, but has commits still
	standingGone
)

// unlist takes a good listing that lacks g.
func (g *group) unlist() {
	if g.standing != standingListed {
		return
	}
	if g.standing = standingGone; g.hasCommits() {
		g.standing, g.stateless, g.changed = standingInDoubt, true, true
		if g.members.Value > 0 {
			g.members = partition.Optional[int64]{}
		}
	}
}

func (g *group) hasCommits() bool {
	for _, s := range g.subscriptions {
		if len(s.commits) > 0 {
			return true
		}
	}
	return false
}

func (a *Commits) hasAny() bool {
	return slices.ContainsFunc(a.Topics, func(t TopicCommits) bool {
		return slices.ContainsFunc(t.Partitions, func(c Commit) bool { return c.Offset >= 0 })
	})
}

// unlisted is g for a request to a broker that has not listed it.
func (g *group) unlisted() Group { return Group{g.id, g.protocol, semconv.StateUnknown} }

// keep takes an unlisted group that has commits. It has no members, unless a description has shown some.
func (c *cluster) keep(g *group, askedAt time.Duration) {
	g.standing, g.listedAt, g.stateless = standingKept, askedAt, true
	if g.members.Value == 0 {
		c.setKind(g, g.protocol, semconv.StateEmpty)
		g.members = partition.Optional[int64]{OK: true}
	}
}

// toSeek returns the groups whose coordinator is not known: those that it has not answered for since
// a round began, and now and then those that an option names and no broker has listed.
func (c *cluster) toSeek(round int, began time.Duration) (sought []Group) {
	for _, g := range c.groups {
		b := c.brokers[g.coordinator]
		orphaned := b == nil && g.standing != standingGone && g.hasCommits()
		unanswered := b != nil && !b.failing && (g.standing == standingInDoubt || g.standing == standingKept) && g.readAt < began
		if orphaned || unanswered {
			sought = append(sought, g.unlisted())
		}
	}
	if round%describeRounds == 0 {
		for _, id := range c.named {
			if g := c.groups[id]; g == nil || g.standing == standingGone {
				sought = append(sought, Group{id, semconv.ProtocolClassic, semconv.StateUnknown})
			}
		}
	}
	return sought
}

// adopt makes a broker the coordinator of a sought group whose commits it has given. It reports whether it did.
func (c *cluster) adopt(broker int32, answer *Commits, askedAt, now time.Duration) bool {
	g := c.groups[answer.Group]
	if !answer.hasAny() || c.brokers[broker] == nil || g != nil && g.standing == standingListed && c.brokers[g.coordinator] != nil {
		return false
	}
	if g == nil {
		if !slices.Contains(c.named, answer.Group) {
			return false
		}
		g = c.newGroup(answer.Group, askedAt)
		g.protocol = semconv.ProtocolClassic
	}
	g.coordinator, g.standing, g.changed, g.members = broker, standingInDoubt, true, partition.Optional[int64]{}
	c.applyCommits(broker, answer, askedAt, now)
	return true
}

// seek asks every broker that answers for the commits of the groups that have no coordinator. It reports whether it found any.
func (r *round) seek() bool {
	var sought []Group
	r.locked(func(c *cluster, _ time.Duration) { sought = c.toSeek(r.number, r.began) })
	if len(sought) == 0 {
		return false
	}
	var all sync.WaitGroup
	var found atomic.Bool
	brokers, failing := r.brokers()
	for _, id := range brokers {
		if !slices.Contains(failing, id) {
			all.Go(func() {
				if adopted := r.seekAt(id, sought); len(adopted) > 0 {
					found.Store(true)
					r.describe(id, adopted)
				}
			})
		}
	}
	all.Wait()
	return found.Load()
}

func (r *round) seekAt(broker int32, sought []Group) (adopted []Group) {
	task := fmt.Sprintf("look for unlisted groups at broker %d", broker)
	if sought = r.allowed(task, sought); len(sought) == 0 {
		return nil
	}
	r.do(task, func(ctx context.Context) error {
		askedAt := r.set.Now()
		answers, err := r.source.Commits(ctx, broker, sought)
		for i := range answers {
			r.locked(func(c *cluster, now time.Duration) {
				if c.adopt(broker, &answers[i], askedAt, now) {
					adopted = append(adopted, c.groups[answers[i].Group].unlisted())
				}
			})
		}
		return err
	})
	return adopted
}
