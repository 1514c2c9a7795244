package grouplag

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// offsets gives the groups' plain commits and ends. It takes the lock for a group at a time, so that rounds go on.
func (w *Watcher) offsets(maxAge time.Duration, yield func(*instrument.GroupOffsets) bool) bool {
	var groups []*group
	w.locked(func(c *cluster, _ time.Duration) { groups = c.groupsInOrder() })
	r := offsetsReader{maxAge: maxAge}
	for _, g := range groups {
		var shown bool
		w.locked(func(_ *cluster, now time.Duration) { shown = r.read(g, now) })
		if shown && !yield(&r.GroupOffsets) {
			return false
		}
	}
	return true
}

// offsetsReader has one group's offsets, in memory that the next uses again.
type offsetsReader struct {
	instrument.GroupOffsets
	maxAge        time.Duration
	subscriptions []*subscription
	partitions    []instrument.PartitionOffsets
}

func (r *offsetsReader) read(g *group, now time.Duration) (shown bool) {
	if g.ended || g.protocol == semconv.ProtocolShare || now-max(g.listedAt, g.readAt) > r.maxAge {
		return false
	}
	r.Group, r.Members, r.Topics, r.partitions = g.id, g.members, r.Topics[:0], r.partitions[:0]
	if now-g.readAt > r.maxAge {
		return true
	}
	r.subscriptions = g.inOrder(r.subscriptions)
	for _, s := range r.subscriptions {
		if s.shown() && len(s.commits) > 0 {
			first := len(r.partitions)
			r.readTopic(g, s, now)
			r.Topics = append(r.Topics, instrument.TopicOffsets{Topic: s.topic.name, Partitions: slices.Clip(r.partitions[first:])})
		}
	}
	return true
}

func (r *offsetsReader) readTopic(g *group, s *subscription, now time.Duration) {
	// Until the cluster has said how many partitions there are, only the commits are known to have one.
	for number := range max(int32(s.topic.partitions), s.commits[len(s.commits)-1].partition+1) {
		p := instrument.PartitionOffsets{Partition: number, Assigned: g.has(s.ownerOf(number))}
		var l *log
		switch i, committed := s.find(number); {
		case !s.topic.mayHave(number) || !committed && s.topic.partitions == 0:
			continue
		case committed:
			l = s.commits[i].log
			p.Commit, p.End = l.state.Compared(s.commits[i].state, now)
		default:
			if l = s.topic.logs[number]; l != nil {
				p.End = l.state.End()
			}
		}
		if l != nil && l.state.Age(now) > r.maxAge {
			p.End = partition.Offset{}
		}
		r.partitions = append(r.partitions, p)
	}
}
