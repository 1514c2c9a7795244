package fetch

import (
	"slices"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// topic is guarded by the consumer's lock. It outlives its last partition
// until its totals expire.
type topic struct {
	totals
	index int // in assignment.topics

	// Partitions have small numbers, and a slice is several times faster.
	low   []*ownedPartition
	high  map[int32]*ownedPartition
	owned int

	// memories are what revoked partitions have left to their next assignment.
	memories map[int32]partition.Memory

	settings lookup.TopicSettings

	// inheritedExpired is the part of expired that an earlier tracker has counted.
	inheritedExpired int64

	// member is the consumer's number in losses, and 0 until it has needed one.
	member int
}

const lowPartitions = 256

// totals are a topic's counters. They pass on to the next tracker of the same identity.
type totals struct {
	name                                       string
	records, bytes, expired, skipped, restored int64
	tags                                       []metric.ObserveOption
	expiry                                     instrument.Expiry // runs while no partition is owned

	// watched says that there are look-ups. Without them a loss can go unseen, so 0 is not known.
	watched bool

	// changelog says that restored is reported.
	changelog bool

	// losses is kept with the totals, so that the next member finds it after this one has closed.
	losses *groupLosses
}

func (t *totals) any() bool { return t.records > 0 || t.bytes > 0 || t.expired > 0 || t.skipped > 0 }

func (t *topic) partition(number int32) *ownedPartition {
	if uint(number) < uint(len(t.low)) {
		return t.low[number]
	}
	return t.high[number]
}

func (t *topic) put(number int32, p *ownedPartition) {
	switch {
	case number < lowPartitions:
		t.low = append(t.low, slices.Repeat([]*ownedPartition{nil}, max(int(number)+1-len(t.low), 0))...)
		t.low[number] = p
	case p == nil:
		delete(t.high, number)
	case t.high == nil:
		t.high = map[int32]*ownedPartition{number: p}
	default:
		t.high[number] = p
	}
}

func (t *topic) remember(number int32, memory partition.Memory) {
	if t.memories == nil {
		t.memories = map[int32]partition.Memory{}
	}
	t.memories[number] = memory
}
