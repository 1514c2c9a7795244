package consumer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// ByTopic groups partitions, as Kafka's requests do.
func ByTopic(partitions []fetch.TopicPartition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, tp := range partitions {
		topics[tp.Topic] = append(topics[tp.Topic], tp.Partition)
	}
	return topics
}

// Offsets is one offset for each of some partitions.
type Offsets map[fetch.TopicPartition]fetch.Offset

// Partitions returns the keys of o.
func (o Offsets) Partitions() []fetch.TopicPartition { return slices.Collect(maps.Keys(o)) }

// The timestamps that ask ListOffsets for the two ends of a log.
const (
	earliest = -2
	latest   = -1
)

// Symbolic converts the offset that a client is told to start at, where -2 is
// the log's start and -1 its end.
func Symbolic(offset int64) fetch.Offset {
	switch offset {
	case earliest:
		return fetch.Earliest()
	case latest:
		return fetch.Latest()
	default:
		return fetch.At(offset)
	}
}

// Bounded is like [Symbolic], for a client that starts at the log's start if
// it is told an earlier offset.
func Bounded(offset int64) fetch.Offset {
	if offset >= 0 {
		return fetch.Near(offset)
	}
	return Symbolic(offset)
}

// OffsetList gathers the partitions of a response that gives each an offset.
type OffsetList struct {
	Offsets Offsets
	Failure
}

// Add takes a partition with its error code, and the client's error for that code.
func (l *OffsetList) Add(topic string, partition int32, offset int64, code int16, err error) {
	if l.Offsets == nil {
		l.Offsets = Offsets{}
	}
	if !l.Note(topic, code, err) {
		l.Offsets[fetch.TopicPartition{Topic: topic, Partition: partition}] = fetch.At(offset)
	}
}

// Bounds makes the requests for both ends of some logs, and pairs the results.
// list asks for a timestamp at an isolation level. The start comes first and the
// high watermark last, so that a log that grows meanwhile keeps them in order.
func Bounds(readCommitted bool, list func(timestamp int64, readCommitted bool) (Offsets, error)) ([]fetch.Bounds, error) {
	starts, err := list(earliest, readCommitted)
	if len(starts) == 0 {
		return nil, err
	}
	ends, endErr := list(latest, readCommitted)
	var highs Offsets
	var highErr error
	if readCommitted && len(ends) > 0 {
		highs, highErr = list(latest, false)
	}
	bounds := make([]fetch.Bounds, 0, len(ends))
	for tp, end := range ends {
		// Without its high watermark, an open transaction would pass for none.
		if high, answered := highs[tp]; answered || !readCommitted {
			bounds = append(bounds, fetch.Bounds{TopicPartition: tp, Start: starts[tp], End: end, HighWatermark: high})
		}
	}
	return bounds, cmp.Or(highErr, endErr, err)
}

// Isolation returns an isolation level as Kafka's requests have it.
func Isolation(readCommitted bool) int8 {
	if readCommitted {
		return 1
	}
	return 0
}
