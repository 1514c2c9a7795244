package process

import (
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// topic is what the finished records of one topic add up to, guarded by the Tracker's lock.
type topic struct {
	observing []metric.ObserveOption
	recording []metric.RecordOption // nil until its first sample, since a provider has room for only so many

	totals     totals
	e2e        window.Stat[float64]
	partitions map[int32]*progress
	low        []*progress // those of them that have low numbers, by number, which saves a record the map
}

// totals pass on to the next Tracker of the same identity.
type totals struct{ finished, failed int64 }

func newTopic(set *instrument.Set, name string) topic {
	return topic{observing: instrument.Observing(set.Config.ThreadTags(semconv.Topic(name))), partitions: map[int32]*progress{}}
}

// lowPartitions bounds topic.low, since a partition's number may be anything.
const lowPartitions = 1024

// partition returns the progress of one, adding it if need be.
func (t *topic) partition(number int32) *progress {
	if uint(number) < uint(len(t.low)) && t.low[number] != nil {
		return t.low[number]
	}
	return t.findPartition(number)
}

func (t *topic) findPartition(number int32) *progress {
	p := t.partitions[number]
	if p == nil {
		p = &progress{number: number, last: -1, highest: -1, leftBehind: -1}
		t.partitions[number] = p
	}
	if 0 <= number && number < lowPartitions {
		t.low = append(t.low, make([]*progress, max(int(number)+1-len(t.low), 0))...)
		t.low[number] = p
	}
	return p
}
