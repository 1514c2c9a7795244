package instrument

import (
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// GroupPartition is a watched group's place in one partition, which has more than the metrics do.
type GroupPartition struct {
	Partition
	partition.GroupReading
	Commit, End partition.Offset
	Moved       bool // its commit, since the watcher first saw that

	// Owner is nil if no member has been seen to have it. Left says that the member no longer does.
	Owner *verdict.Owner
	Left  bool
}

// GroupPartitions returns those of a watched group, by its name in the verdict.
func (h *Hub) GroupPartitions(group verdict.Name) (all []GroupPartition) {
	for _, w := range h.witnessesOf(watcherOf(group)) {
		if w.Group != nil {
			all = append(all, w.Group(group.Group)...)
		}
	}
	return all
}

// watcherOf returns the name of the client that sees a watched group.
func watcherOf(group verdict.Name) verdict.Name {
	group.Group = ""
	return group
}
