package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/window"
)

type optional[N partition.Number] = partition.Optional[N]

func some[N partition.Number](value N, ok bool) optional[N] { return optional[N]{Value: value, OK: ok} }

// merge replaces into with combined, unless either value is absent.
func merge[N partition.Number](into *optional[N], other optional[N], combined N) {
	switch {
	case into.OK && other.OK:
		into.Value = combined
	case other.OK:
		*into = other
	}
}

func add[N partition.Number](into *optional[N], other optional[N]) {
	merge(into, other, into.Value+other.Value)
}

func raise[N partition.Number](into *optional[N], other optional[N]) {
	merge(into, other, max(into.Value, other.Value))
}

func lower[N partition.Number](into *optional[N], other optional[N]) {
	merge(into, other, min(into.Value, other.Value))
}

// reading is the values of a partition at one collection, or the worst of several.
type reading struct {
	partition.Reading
	tags            []metric.ObserveOption
	lagMax, leadMin optional[int64]
	lagAvg, leadAvg optional[float64]
}

func (r *reading) readWindows(s *samples, now, width time.Duration) {
	if r.Stale {
		return // The samples that are missing may be the worst.
	}
	lag, lead := s.lag.Read(now, width), s.lead.Read(now, width)
	r.lagMax, r.lagAvg = some(lag.Max, lag.Count > 0), average(lag)
	r.leadMin, r.leadAvg = some(lead.Min, lead.Count > 0), average(lead)
}

func average(s window.Summary[int64]) optional[float64] { return some(s.Avg(), s.Count > 0) }

func (r *reading) merge(other *reading) {
	add(&r.Lag, other.Lag)
	if r.Stale = r.Stale || other.Stale; r.Stale {
		r.Lag = optional[int64]{}
	}
	raise(&r.lagAvg, other.lagAvg)
	raise(&r.lagMax, other.lagMax)
	lower(&r.Lead, other.Lead)
	lower(&r.leadAvg, other.leadAvg)
	lower(&r.leadMin, other.leadMin)
	raise(&r.LagTime, other.LagTime)
	lower(&r.LeadTime, other.LeadTime)
	raise(&r.StalledTime, other.StalledTime)
	raise(&r.TransactionTime, other.TransactionTime)
	raise(&r.SizeRatio, other.SizeRatio)
	add(&r.Uncommitted, other.Uncommitted)
	raise(&r.CommitStalledTime, other.CommitStalledTime)
	add(&r.RestoreLeft, other.RestoreLeft)
	raise(&r.RestoreTime, other.RestoreTime)
}
