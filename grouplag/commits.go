package grouplag

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type commit struct {
	partition int32
	answer    uint32 // the last that had it
	state     *partition.GroupCommit
	log       *log
	measured  capacity.Cursor
	owner     *member       // nil until a description has named one
	movedAt   time.Duration // when it last went forward, and 0 if it has not
}

// applyCommits replaces a group's commits, unless it has moved to another broker meanwhile.
func (c *cluster) applyCommits(broker int32, answer *Commits, askedAt, now time.Duration) {
	g := c.groups[answer.Group]
	if g == nil || g.coordinator != broker {
		return
	}
	if g.standing != standingListed {
		if !answer.hasAny() {
			g.standing = standingGone
			return
		}
		c.keep(g, askedAt)
	}
	g.answers++
	g.readAt, g.denied, g.ended = askedAt, false, false
	for _, told := range answer.Topics {
		known := g.subscriptions[told.Topic] != nil
		if s := c.subscribe(g, told.Topic); s != nil {
			s.answer, s.named, s.vanishedAt = g.answers, max(s.named, len(told.Partitions)), partition.Optional[time.Duration]{}
			had := len(s.commits)
			if c.replaceCommits(g, s, told.Partitions, now); had == 0 && len(s.commits) > 0 && s.topic.hidden {
				s.topic.hidden, s.topic.granted = false, true
			}
			g.hidesTopic = g.hidesTopic && (known || g.answers == 1) // The new one may be the one that was hidden.
		}
	}
	for name, s := range g.subscriptions {
		if s.answer == g.answers {
			continue
		}
		had := len(s.commits)
		c.replaceCommits(g, s, nil, now)
		switch {
		case slices.Contains(g.reads, name):
			s.vanishedAt = partition.Optional[time.Duration]{}
		case had > 0:
			s.vanishedAt = partition.Optional[time.Duration]{Value: now, OK: true}
		case s.vanishedAt.OK:
			if s.deleted() {
				c.unsubscribe(g, name)
			}
		// Records still wait on a topic that its members read until they died, before their first commit there.
		case !slices.Contains(g.lastReads, name) || !answer.hasAny():
			c.unsubscribe(g, name)
		}
	}
}

// applyDenials takes a denial as the answer for a listed group that has never had another, and as the end of an unlisted one.
func (c *cluster) applyDenials(asked []Group, denied map[string]bool) {
	for _, entry := range asked {
		switch g := c.groups[entry.ID]; {
		case g == nil || !denied[g.id]:
		case g.standing != standingListed:
			g.standing = standingGone
		case g.answers == 0:
			g.denied, g.ended = true, false
		}
	}
}

func (c *cluster) replaceCommits(g *group, s *subscription, told []Commit, now time.Duration) {
	var states []partition.GroupCommit // for new commits
	if len(s.commits) == 0 {
		states = make([]partition.GroupCommit, len(told)) // The garbage collector then has one object to find, not one for each.
		told = slices.SortedFunc(slices.Values(told), func(a, b Commit) int { return cmp.Compare(a.Partition, b.Partition) })
		s.commits = make([]commit, 0, len(told))
		s.done.Restart()
	}
	s.uncounted = false
	for _, t := range told {
		if t.Offset < 0 {
			continue
		}
		if g.protocol != semconv.ProtocolShare {
			t.ShareLag = -1
		} else if t.ShareLag < 0 {
			s.uncounted = true
			continue
		}
		i, found := s.find(t.Partition)
		if !found {
			if len(states) == 0 {
				states = make([]partition.GroupCommit, 1)
			}
			s.commits, states = slices.Insert(s.commits, i, c.newCommit(s.topic, t.Partition, &states[0], now)), states[1:]
			s.commits[i].owner = s.takeOwner(t.Partition)
		}
		entry, offset := &s.commits[i], partition.At(t.Offset)
		if found && entry.state.Advances(offset, t.ShareLag) || !found && g.answers > 1 {
			entry.movedAt, g.movedAt = now, partition.Optional[time.Duration]{Value: now, OK: true}
		}
		entry.answer = g.answers
		entry.state.Told(offset, t.ShareLag, now)
	}
	s.commits = slices.DeleteFunc(s.commits, func(entry commit) bool {
		if entry.answer != g.answers {
			c.dropCommit(s.topic, entry)
		}
		return entry.answer != g.answers
	})
}

// subscribe returns nil for a topic that is not watched.
func (c *cluster) subscribe(g *group, name string) *subscription {
	if s := g.subscriptions[name]; s != nil {
		return s
	}
	t := c.topics[name]
	if t == nil {
		if !c.topicFilter.Takes(name) {
			return nil
		}
		t = &topic{name: name, logs: map[int32]*log{}}
		c.topics[name] = t
	}
	t.readers++
	s := &subscription{topic: t, tags: c.tags(semconv.GroupID(g.id), semconv.Topic(t.name))}
	g.subscriptions[t.name] = s
	return s
}

func (c *cluster) unsubscribe(g *group, name string) {
	s := g.subscriptions[name]
	for _, entry := range s.commits {
		c.dropCommit(s.topic, entry)
	}
	delete(g.subscriptions, name)
	if s.topic.readers--; s.topic.readers == 0 {
		delete(c.topics, name)
	}
}

func (c *cluster) newCommit(t *topic, number int32, state *partition.GroupCommit, now time.Duration) commit {
	l := c.logOf(t, number, now)
	c.commits++
	entry := commit{partition: number, state: state, log: l}
	l.state.Add(entry.state)
	return entry
}

func (c *cluster) dropCommit(t *topic, entry commit) {
	c.commits--
	if entry.log.state.Remove(entry.state) == 0 && (entry.log.lastLeader == noBroker || !t.mayHave(entry.partition)) {
		delete(t.logs, entry.partition)
	}
}
