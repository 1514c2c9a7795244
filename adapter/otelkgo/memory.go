package otelkgo

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
)

type offsetMap = map[string]map[int32]kgo.EpochOffset

// commitMemory reads the client's offset maps, and knows when what they call
// committed is not the group's commit. That is then looked up.
type commitMemory struct {
	// A commit in a transaction reaches the maps only if a GroupTransactSession made it.
	transactional, inSession atomic.Bool

	// placeholders are what the maps have before v1.22.3 for a partition with no commit,
	// even if one is a time. They are the start offset, and offset 0 without an epoch.
	placeholders []kgo.EpochOffset

	// mu guards the rest. It keeps a reading from falling between a seek and its entry in sought.
	mu     sync.Mutex
	sought map[fetch.TopicPartition]kgo.EpochOffset // Older versions take a seek for a commit.

	// lookalikes are the real commits that could pass for a placeholder. It is nil
	// until we have seen the client fetch any, which we may never do.
	lookalikes map[fetch.TopicPartition]bool
}

func placeholdersOf(cl *kgo.Client) []kgo.EpochOffset {
	return []kgo.EpochOffset{option[kgo.Offset](cl, kgo.ConsumeStartOffset).EpochOffset(), {Epoch: -1}}
}

// fetched takes the commits that the client has fetched for partitions that it has gained.
func (m *commitMemory) fetched(resp *kmsg.OffsetFetchResponse) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lookalikes == nil {
		m.lookalikes = map[fetch.TopicPartition]bool{}
	}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			delete(m.lookalikes, tp)
			if p.Offset >= 0 && slices.ContainsFunc(m.placeholders, func(o kgo.EpochOffset) bool { return o.Offset == p.Offset }) {
				m.lookalikes[tp] = true
			}
		}
	}
}

func (m *commitMemory) seek(cl *kgo.Client, offsets offsetMap) {
	m.mu.Lock()
	defer m.mu.Unlock()
	cl.SetOffsets(offsets)
	if m.sought == nil {
		m.sought = map[fetch.TopicPartition]kgo.EpochOffset{}
	}
	for topic, partitions := range offsets {
		for partition, to := range partitions {
			m.sought[fetch.TopicPartition{Topic: topic, Partition: partition}] = to
		}
	}
}

// read leaves out the placeholders, and says which commits cannot be trusted.
func (m *commitMemory) read(cl *kgo.Client) (uncommitted, committed offsetMap, doubtful func(fetch.TopicPartition) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// In this order, a partition that is committed meanwhile is in one of the two.
	uncommitted, committed = cl.UncommittedOffsets(), cl.CommittedOffsets()
	unsure := map[fetch.TopicPartition]bool{}
	for tp, to := range m.sought {
		if commit, listed := committed[tp.Topic][tp.Partition]; listed && commit == to {
			unsure[tp] = true
		} else {
			delete(m.sought, tp)
		}
	}
	for topic, partitions := range committed {
		for partition, commit := range partitions {
			tp := fetch.TopicPartition{Topic: topic, Partition: partition}
			switch {
			case !slices.Contains(m.placeholders, commit) || unsure[tp] || m.lookalikes[tp]:
			case m.lookalikes == nil && commit.Offset >= 0:
				unsure[tp] = true
			default:
				delete(partitions, partition)
			}
		}
	}
	all := m.transactional.Load() && !m.inSession.Load()
	return uncommitted, committed, func(tp fetch.TopicPartition) bool { return all || unsure[tp] }
}
