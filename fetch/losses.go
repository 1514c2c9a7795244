package fetch

import (
	"slices"
	"strings"
	"sync"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// groupTopic names a topic as one group reads it. The cluster goes by its seeds, since a jump can come before its id does.
type groupTopic struct{ seeds, group, topic string }

// groupLosses is what the members of a group that report to one provider have counted as lost in a topic.
type groupLosses struct {
	mu         sync.Mutex // is taken under a consumer's
	members    int
	partitions map[int32]partition.SharedLoss
}

var lossesOfGroups instrument.Common[groupTopic, groupLosses]

// countLost adds to the totals what p has jumped over, unless another member of the group already has. The caller holds the lock.
func (c *consumer) countLost(p *ownedPartition, lost partition.Lost) {
	if lost == (partition.Lost{}) {
		return
	}
	t := p.topic
	c.withGroupLoss(p, func(shared *partition.SharedLoss) { lost = shared.Uncounted(lost, t.member) })
	t.expired += lost.Expired.Len()
	t.skipped += lost.Skipped.Len()
}

// forgetLosses is for a log that is gone. The caller holds the lock.
func (c *consumer) forgetLosses(p *ownedPartition) {
	c.withGroupLoss(p, func(shared *partition.SharedLoss) { *shared = partition.SharedLoss{} })
}

// withGroupLoss does nothing for a consumer without a group, whose losses are its own.
func (c *consumer) withGroupLoss(p *ownedPartition, change func(*partition.SharedLoss)) {
	cfg, t := &c.set.Config, p.topic
	if cfg.GroupID == "" {
		return
	}
	if t.member == 0 {
		t.losses = lossesOfGroups.Get(c.set, groupTopic{strings.Join(slices.Sorted(slices.Values(cfg.Brokers)), ","), cfg.GroupID, t.name})
	}
	g := t.losses
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.member == 0 {
		g.members++
		t.member = g.members
	}
	if g.partitions == nil {
		g.partitions = map[int32]partition.SharedLoss{}
	}
	shared := g.partitions[p.Partition]
	change(&shared)
	g.partitions[p.Partition] = shared
}
