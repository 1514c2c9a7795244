package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

// rankings are a collection's buffers for observing each gauge's series worst first.
type rankings struct {
	ints   instrument.Ranking[int64]
	floats instrument.Ranking[float64]
}

// column observes one gauge after another for all the readings of a collection.
type column struct {
	metric.Observer
	*rankings
	snapshots []snapshot
	unlimited bool
}

func (c column) order(worst instrument.Worst) instrument.Worst {
	if c.unlimited {
		return instrument.Unranked
	}
	return worst
}

func rank[N int64 | float64](into *instrument.Ranking[N], snapshots []snapshot, value func(r *reading) optional[N]) {
	for i := range snapshots {
		for j := range snapshots[i].readings {
			r := &snapshots[i].readings[j]
			if n := value(r); n.OK && r.tags != nil {
				into.Add(n.Value, r.tags)
			}
		}
	}
}

func (c column) int(to metric.Int64Observable, worst instrument.Worst, value func(r *reading) optional[int64]) {
	rank(&c.ints, c.snapshots, value)
	for n, tags := range c.ints.Take(c.order(worst)) {
		c.ObserveInt64(to, n, tags...)
	}
}

func (c column) float(to metric.Float64Observable, worst instrument.Worst, value func(r *reading) optional[float64]) {
	rank(&c.floats, c.snapshots, value)
	for n, tags := range c.floats.Take(c.order(worst)) {
		c.ObserveFloat64(to, n, tags...)
	}
}

func inSeconds(d optional[time.Duration]) optional[float64] { return some(d.Value.Seconds(), d.OK) }

func (g *gauges) observeReadings(c column) {
	const highest, lowest = instrument.Highest, instrument.Lowest
	c.int(g.lag, highest, func(r *reading) optional[int64] { return r.Lag })
	c.float(g.lagAvg, highest, func(r *reading) optional[float64] { return r.lagAvg })
	c.int(g.lagMax, highest, func(r *reading) optional[int64] { return r.lagMax })
	c.int(g.lead, lowest, func(r *reading) optional[int64] { return r.Lead })
	c.float(g.leadAvg, lowest, func(r *reading) optional[float64] { return r.leadAvg })
	c.int(g.leadMin, lowest, func(r *reading) optional[int64] { return r.leadMin })
	c.float(g.lagTime, highest, func(r *reading) optional[float64] { return inSeconds(r.LagTime) })
	c.float(g.leadTime, lowest, func(r *reading) optional[float64] { return inSeconds(r.LeadTime) })
	c.float(g.stalled, highest, func(r *reading) optional[float64] { return inSeconds(r.StalledTime) })
	c.float(g.transaction, highest, func(r *reading) optional[float64] { return inSeconds(r.TransactionTime) })
	c.float(g.sizeRatio, highest, func(r *reading) optional[float64] { return r.SizeRatio })
	c.int(g.uncommitted, highest, func(r *reading) optional[int64] { return r.Uncommitted })
	c.float(g.commitStalled, highest, func(r *reading) optional[float64] { return inSeconds(r.CommitStalledTime) })
	c.int(g.restoreLeft, highest, func(r *reading) optional[int64] { return r.RestoreLeft })
	c.float(g.restoreTime, highest, func(r *reading) optional[float64] { return inSeconds(r.RestoreTime) })
}

func (g *gauges) observeSums(c column) {
	for i := range c.snapshots {
		for _, sum := range c.snapshots[i].lagSums {
			if sum.lag.OK && !sum.stale {
				c.ints.Add(sum.lag.Value, sum.tags)
			}
		}
	}
	for n, tags := range c.ints.Take(c.order(instrument.Highest)) {
		c.ObserveInt64(g.lagSum, n, tags...)
	}
}
