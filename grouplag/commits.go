package grouplag

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// subscription is a topic that a group has commits on, or whose members read it.
type subscription struct {
	topic  *topic
	tags   tags
	answer uint32 // the last that had the topic

	// commits are in the order of their partitions, and so is their state in memory. A round
	// visits every one, and in any other order most of its time is spent waiting for memory.
	commits []commit

	// uncommitted has the owners of the partitions that had no commit at the last description.
	uncommitted map[int32]*member
}

type commit struct {
	partition int32
	answer    uint32 // the last that had it
	offset    int64  // as that answer gave it
	shareLag  int64
	state     *partition.GroupCommit
	log       *log
	tags      tags
	owner     *member       // nil until a description has named one
	movedAt   time.Duration // when it last went forward, and 0 if it has not
}

func (s *subscription) find(partition int32) (index int, found bool) {
	if i := int(partition); 0 <= i && i < len(s.commits) && s.commits[i].partition == partition {
		return i, true // as it is when every partition has a commit
	}
	return slices.BinarySearchFunc(s.commits, partition, func(c commit, partition int32) int { return cmp.Compare(c.partition, partition) })
}

// applyCommits replaces a group's commits, unless it has moved to another broker meanwhile.
func (c *cluster) applyCommits(broker int32, answer *Commits, askedAt, now time.Duration) {
	g := c.groups[answer.Group]
	if g == nil || g.coordinator != broker {
		return
	}
	g.answers++
	g.readAt, g.denied, g.ended = askedAt, false, false
	for _, told := range answer.Topics {
		if s := c.subscribe(g, told.Topic); s != nil {
			s.answer = g.answers
			c.replaceCommits(g, s, told.Partitions, now)
		}
	}
	for name, s := range g.subscriptions {
		if s.answer == g.answers {
			continue
		}
		if slices.Contains(g.reads, name) {
			c.replaceCommits(g, s, nil, now)
		} else {
			c.unsubscribe(g, name)
		}
	}
}

// applyDenials takes a denial as the answer for a listed group that has never had another.
func (c *cluster) applyDenials(listed []Group, denied map[string]bool) {
	for _, entry := range listed {
		if g := c.groups[entry.ID]; g != nil && g.answers == 0 && denied[g.id] {
			g.denied, g.ended = true, false
		}
	}
}

func (c *cluster) replaceCommits(g *group, s *subscription, told []Commit, now time.Duration) {
	if len(s.commits) == 0 {
		told = slices.SortedFunc(slices.Values(told), func(a, b Commit) int { return cmp.Compare(a.Partition, b.Partition) })
		s.commits = make([]commit, 0, len(told))
	}
	for _, t := range told {
		if t.Offset < 0 || g.protocol == semconv.ProtocolShare && t.ShareLag < 0 {
			continue
		}
		if g.protocol != semconv.ProtocolShare {
			t.ShareLag = -1
		}
		i, found := s.find(t.Partition)
		if !found {
			s.commits = slices.Insert(s.commits, i, c.newCommit(g, s.topic, t.Partition, now))
			s.commits[i].owner = s.uncommitted[t.Partition]
			delete(s.uncommitted, t.Partition)
		}
		entry := &s.commits[i]
		if found && t.Offset > entry.offset || !found && g.answers > 1 {
			entry.movedAt, g.movedAt = now, partition.Optional[time.Duration]{Value: now, OK: true}
		}
		entry.answer, entry.offset, entry.shareLag = g.answers, t.Offset, t.ShareLag
	}
	dropped := false
	for i := range s.commits {
		if entry := &s.commits[i]; entry.answer == g.answers {
			entry.state.Told(partition.At(entry.offset), entry.shareLag, now)
		} else {
			c.dropCommit(s.topic, *entry)
			dropped = true
		}
	}
	if dropped {
		s.commits = slices.DeleteFunc(s.commits, func(entry commit) bool { return entry.answer != g.answers })
	}
}

// subscribe returns nil for a topic that is not watched.
func (c *cluster) subscribe(g *group, name string) *subscription {
	if s := g.subscriptions[name]; s != nil {
		return s
	}
	t := c.topics[name]
	if t == nil {
		if !c.topicFilter.takes(name) {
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

func (c *cluster) newCommit(g *group, t *topic, number int32, now time.Duration) commit {
	l := t.logs[number]
	if l == nil {
		l = &log{TopicPartition: TopicPartition{t.name, number}, state: partition.NewWatched(&c.settings, now), leader: noBroker, lastLeader: noBroker}
		l.state.Configured(t.settings.Config)
		t.logs[number] = l
	}
	if c.commits++; c.commits > c.maxSeries {
		c.overflowed = true
	}
	entry := commit{partition: number, state: new(partition.GroupCommit), log: l, tags: c.partitionTags(g, l)}
	l.state.Add(entry.state)
	return entry
}

func (c *cluster) dropCommit(t *topic, entry commit) {
	c.commits--
	if entry.log.state.Remove(entry.state) == 0 {
		delete(t.logs, entry.partition)
	}
}
