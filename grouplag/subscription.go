package grouplag

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// subscription is a topic that a group has commits on, or whose members read it.
type subscription struct {
	topic  *topic
	tags   tags
	answer uint32 // the last that had the topic

	// commits are in the order of their partitions, and so is their state in memory. A round
	// visits every one, and in any other order most of its time is spent waiting for memory.
	commits []commit

	done capacity.Meter // its commits

	// fromStart says that one of its commits was first seen in the older half of its log. The group then reads from
	// the earliest offset, and has all to do where it has no commit.
	fromStart bool

	// uncommitted has the owners of the partitions that had no commit at the last description.
	uncommitted map[int32]*member

	// series has the tags of each partition, once a reader has needed them.
	series map[int32]*partitionSeries

	// named is the most partitions that an answer about the group has had, for a topic that may not be described.
	named int

	// uncounted says that a share group has a start offset for which the broker gives no lag.
	uncounted bool

	// vanishedAt is when its commits were first left out of an answer. Kafka does that both to those that are
	// deleted and to those of a topic that a right hides, and only a later answer about the topic tells which.
	vanishedAt partition.Optional[time.Duration]
}

func (s *subscription) find(partition int32) (index int, found bool) {
	if i := int(partition); 0 <= i && i < len(s.commits) && s.commits[i].partition == partition {
		return i, true // as it is when every partition has a commit
	}
	return slices.BinarySearchFunc(s.commits, partition, func(c commit, partition int32) int { return cmp.Compare(c.partition, partition) })
}

// ownerOf returns the member that last had a partition, or nil.
func (s *subscription) ownerOf(partition int32) *member {
	if i, committed := s.find(partition); committed {
		return s.commits[i].owner
	}
	return s.uncommitted[partition]
}

// takeOwner is for a partition's first commit.
func (s *subscription) takeOwner(partition int32) *member {
	owner := s.uncommitted[partition]
	if delete(s.uncommitted, partition); len(s.uncommitted) == 0 {
		s.uncommitted = nil // A map never shrinks, and a new group's has had every partition.
	}
	return owner
}

// shown reports whether the topic is one of the group's.
func (s *subscription) shown() bool { return !s.topic.missing && (!s.vanishedAt.OK || s.topic.hidden) }

// deleted reports whether the commits have vanished, and no right is the reason.
func (s *subscription) deleted() bool {
	return s.vanishedAt.OK && (s.topic.missing || s.topic.describedAt > s.vanishedAt.Value)
}

// partitions is how many the topic is known to have.
func (s *subscription) partitions() int {
	switch t := s.topic; {
	case t.partitions > 0:
		return t.partitions
	case t.hidden:
		return max(s.named, len(s.uncommitted), len(s.commits), 1)
	default:
		return max(s.named, len(s.uncommitted), len(s.commits))
	}
}

// read gives no values for a partition that no longer exists.
func (s *subscription) read(entry *commit, now time.Duration, wall partition.Timestamp) partition.GroupReading {
	if !s.topic.mayHave(entry.partition) {
		return partition.GroupReading{}
	}
	return entry.log.state.Read(entry.state, now, wall)
}

// recordsWithoutCommit is what the partitions hold on which the group has no commit. It is absent if there are none.
func (s *subscription) recordsWithoutCommit() (sum partition.Optional[int64]) {
	if s.uncounted || s.topic.hidden {
		return sum
	}
	for number := range int32(s.topic.partitions) {
		if _, committed := s.find(number); committed || s.topic.logs[number] == nil {
			continue
		}
		if length := s.topic.logs[number].state.Length(); length.OK {
			sum = partition.Optional[int64]{Value: sum.Value + length.Value, OK: true}
		}
	}
	return sum
}
