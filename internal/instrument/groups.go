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

// GroupPartitions returns those of a group, as the watcher of that name sees them.
func (h *Hub) GroupPartitions(watcher verdict.Name, group string) (all []GroupPartition) {
	h.mu.Lock()
	c := h.clients[watcher]
	h.mu.Unlock()
	if c == nil {
		return nil
	}
	for _, w := range c.witnesses {
		if w.Group != nil {
			all = append(all, w.Group(group)...)
		}
	}
	return all
}
