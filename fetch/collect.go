package fetch

import (
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

// consumers reports all the consumers of one provider from one callback. They
// then wait for their claims side by side. And the SDK keeps the first series of
// a metric and folds the rest, so every client's records-lag-max must be
// observed before any partition's, and the worst partitions of all before the others.
var consumers = instrument.Shared[*consumer]{
	Scope: identity.Fetch,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*consumer) {
		return (&collector{set: set, gauges: newGauges(set)}).collect
	},
}

// collector is the callback of one provider, whose readers may call it at once.
type collector struct {
	set    *instrument.Set
	gauges gauges
	warned sync.Once

	mu    sync.Mutex
	spare []*buffers // one for each reader that has collected at once
}

// buffers are reused, so that a collection's allocations do not grow with partitions.
type buffers struct {
	snapshots []snapshot
	rankings  rankings
}

func (c *collector) borrow(consumers int) *buffers {
	c.mu.Lock()
	defer c.mu.Unlock()
	var b *buffers
	if last := len(c.spare) - 1; last >= 0 {
		b, c.spare = c.spare[last], c.spare[:last]
	}
	if b == nil || len(b.snapshots) != consumers {
		return &buffers{snapshots: make([]snapshot, consumers)}
	}
	return b
}

func (c *collector) giveBack(b *buffers) {
	for i := range b.snapshots {
		b.snapshots[i].release()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spare = append(c.spare, b)
}

func (c *collector) collect(o metric.Observer, open, closed []*consumer) {
	b := c.borrow(len(open))
	defer c.giveBack(b)
	snapshots, series := b.snapshots, len(open)
	for i, consumer := range open {
		snapshots[i].begin(consumer)
	}
	for i := range snapshots {
		snapshots[i].finish()
		c.gauges.observeClient(o, &snapshots[i])
		for j := range snapshots[i].readings {
			if snapshots[i].readings[j].tags != nil {
				series++
			}
		}
	}
	all := column{Observer: o, rankings: &b.rankings, snapshots: snapshots, unlimited: c.set.IsUnlimited()}
	c.gauges.observeSums(all)
	c.gauges.observeReadings(all)
	series = max(series, c.observeTotals(o, snapshots, closed))
	if series >= instrument.DefaultSeriesLimit && !all.unlimited {
		c.warned.Do(func() { go otel.Handle(instrument.TooManySeries(series)) }) // The handler is application code.
	}
}

// observeTotals begins with the topics that are owned, so that those are not the ones folded.
func (c *collector) observeTotals(o metric.Observer, open []snapshot, closed []*consumer) (series int) {
	var ended []totals
	for i := range open {
		for j := range open[i].totals {
			if t := &open[i].totals[j]; t.expiry.Running() {
				ended = append(ended, *t)
			} else {
				c.gauges.observeTotals(o, t)
				series++
			}
		}
	}
	for _, consumer := range closed {
		ended = consumer.appendTotals(ended)
	}
	for i := range ended {
		c.gauges.observeTotals(o, &ended[i])
	}
	return series + len(ended)
}
