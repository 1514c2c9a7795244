package process

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// topic is what the finished records of one topic add up to, guarded by the Tracker's lock.
type topic struct {
	observing []metric.ObserveOption
	recording []metric.RecordOption

	totals     totals
	e2e        window.Stat[float64]
	partitions map[int32]*progress
}

// totals pass on to the next Tracker of the same identity.
type totals struct{ finished, failed int64 }

// progress is when a partition last had a record finished that was no retry.
type progress struct {
	at            time.Duration
	last, highest int64 // offsets
}

func newTopic(cfg *config.Config, name string) topic {
	tags := cfg.ThreadTags(semconv.Topic(name))
	return topic{observing: instrument.Observing(tags), recording: instrument.Recording(tags), partitions: map[int32]*progress{}}
}

func (t *topic) finish(partition int32, offset int64, failed bool, now time.Duration) {
	t.totals.finished++
	if failed {
		t.totals.failed++
	}
	p := t.partitions[partition]
	if p == nil {
		p = &progress{last: -1, highest: -1}
		t.partitions[partition] = p
	}
	if p.advances(offset, failed) {
		p.at = now
	}
}

// advances tells progress from a retry. Workers finish out of order, so a success
// below the highest offset counts, unless it is the same record again: a runtime
// repeats a handler whose output has failed.
func (p *progress) advances(offset int64, failed bool) bool {
	if offset < 0 {
		return !failed
	}
	advances := offset > p.highest || !failed && offset != p.last
	p.last, p.highest = offset, max(p.highest, offset)
	return advances
}
