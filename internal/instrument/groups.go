package instrument

import (
	"iter"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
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

// Member is one of a watched group, as a description has given it. Nothing changes it afterwards.
type Member struct{ ID, Client, Host string }

// Tags returns those that name m.
func (m *Member) Tags() [3]attribute.KeyValue {
	return [...]attribute.KeyValue{
		semconv.MemberClientIDKey.String(semconv.Text(m.Client)), semconv.MemberHostKey.String(semconv.Text(m.Host)), semconv.MemberIDKey.String(semconv.Text(m.ID)),
	}
}

// GroupOffsets is a watched group's commits as the brokers gave them. It has no topics if those are out of date.
type GroupOffsets struct {
	Group   string
	Members partition.Optional[int64]
	Topics  []TopicOffsets
}

// TopicOffsets has every partition of a topic on which a group has some commit, in order.
type TopicOffsets struct {
	Topic      string
	Partitions []PartitionOffsets
}

// PartitionOffsets is a commit, and the end of its log as it was just after that was read. Either may be unknown.
type PartitionOffsets struct {
	Partition   int32
	Assigned    bool // a member has it
	Commit, End partition.Offset
}

// Offsets gives those of the groups that a provider's watchers see, but for share groups, which have no
// commits. It leaves out answers that are older than maxAge. The next group uses the same memory again.
func Offsets(provider metric.MeterProvider, maxAge time.Duration) iter.Seq[*GroupOffsets] {
	return func(yield func(*GroupOffsets) bool) {
		h, _, release := hold(config.Config{Provider: provider}, false)
		defer release()
		h.mu.Lock()
		clients := slices.Collect(maps.Values(h.clients))
		h.mu.Unlock()
		for _, c := range clients {
			for _, w := range c.witnesses {
				if w.Offsets != nil && !w.Offsets(maxAge, yield) {
					return
				}
			}
		}
	}
}
