package fetch

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// assignment is the set of owned partitions, guarded by the consumer's lock.
type assignment struct {
	config   *config.Config
	settings *partition.Settings
	all      []*ownedPartition

	// Topics stay when their partitions go, for the sake of their totals.
	byName map[string]*topic
	topics []*topic
	recent *topic // saves hashing the name when one topic is asked for repeatedly
}

type topic struct {
	name  string
	index int // in assignment.topics
	tags  []metric.ObserveOption

	// Partitions have small numbers, and a slice is several times faster.
	low  []*ownedPartition
	high map[int32]*ownedPartition

	// memories are what revoked partitions have left to their next assignment.
	memories map[int32]partition.Memory

	totals
	topicConfig
}

const lowPartitions = 256

type totals struct{ records, bytes, expired, skipped int64 }

func (t *totals) countLost(lost partition.Lost) {
	t.expired += lost.Expired.Len()
	t.skipped += lost.Skipped.Len()
}

// topic returns the state of a topic, adding it if need be.
func (a *assignment) topic(name string) *topic {
	if a.recent != nil && a.recent.name == name {
		return a.recent
	}
	a.recent = a.byName[name]
	if a.recent == nil {
		tags := instrument.Observing(a.config.ClientTags(semconv.Topic(name)))
		a.recent = &topic{name: name, index: len(a.topics), tags: tags, high: map[int32]*ownedPartition{}, memories: map[int32]partition.Memory{}}
		a.byName[name], a.topics = a.recent, append(a.topics, a.recent)
	}
	return a.recent
}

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
	default:
		t.high[number] = p
	}
}

// find changes nothing that a collection could see.
func (a *assignment) find(tp TopicPartition) *ownedPartition {
	if a.recent == nil || a.recent.name != tp.Topic {
		a.recent = a.byName[tp.Topic]
		if a.recent == nil {
			return nil
		}
	}
	return a.recent.partition(tp.Partition)
}

func (a *assignment) add(tp TopicPartition, now time.Duration) *ownedPartition {
	t := a.topic(tp.Topic)
	p := &ownedPartition{
		state:          partition.New(a.settings, t.memories[tp.Partition], now),
		TopicPartition: tp, topic: t, index: len(a.all), schedule: schedule{due: true},
	}
	p.state.Configured(t.config)
	delete(t.memories, tp.Partition)
	if a.config.PartitionTag {
		p.tags = instrument.Observing(a.config.ClientTags(semconv.Topic(tp.Topic), semconv.Partition(tp.Partition)))
	}
	p.topic.put(tp.Partition, p)
	a.all = append(a.all, p)
	return p
}

// remove moves the last partition of all into the place of p.
func (a *assignment) remove(p *ownedPartition) {
	last := len(a.all) - 1
	a.all[p.index] = a.all[last]
	a.all[p.index].index = p.index
	a.all[last], a.all, p.index = nil, a.all[:last], -1
	p.topic.put(p.Partition, nil)
	p.topic.memories[p.Partition] = p.state.Memory()
}
