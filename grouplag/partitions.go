package grouplag

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// partitionsOf returns every partition of the topics that a group reads, in order, also those on which it has no commit.
func (w *Watcher) partitionsOf(id string) (all []instrument.GroupPartition) {
	w.locked(func(c *cluster, now time.Duration) {
		g, wall := c.groups[id], wallClock()
		if g == nil || g.ended {
			return
		}
		for name, s := range g.subscriptions {
			if !s.shown() {
				continue
			}
			_, read := slices.BinarySearch(g.reads, name)
			add := func(p instrument.GroupPartition, owner *member) {
				if owner != nil {
					p.Owner, p.Left = owner.asOwner(), !read || g.state == semconv.StateEmpty
				}
				all = append(all, p)
			}
			for i := range s.commits {
				entry := &s.commits[i]
				if !s.topic.mayHave(entry.partition) {
					continue
				}
				p := instrument.GroupPartition{Partition: instrument.Partition(entry.log.TopicPartition), GroupReading: entry.log.state.Read(entry.state, now, wall)}
				p.Commit, p.End = entry.log.state.Offsets(entry.state)
				p.Moved = entry.movedAt > 0
				add(p, entry.owner)
			}
			for number := range int32(s.partitions()) {
				if _, committed := s.find(number); committed || s.topic.partitions == 0 && len(s.commits) > 0 {
					continue
				}
				p := instrument.GroupPartition{Partition: instrument.Partition{Topic: name, Partition: number}}
				if l := s.topic.logs[number]; l != nil && !s.topic.hidden {
					p.End = l.state.End()
				}
				add(p, s.uncommitted[number])
			}
		}
	})
	slices.SortFunc(all, func(a, b instrument.GroupPartition) int { return a.Compare(b.Partition) })
	return all
}
