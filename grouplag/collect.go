package grouplag

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// watchers share a callback on each provider, so that the worst series of them all come first.
var watchers = instrument.Shared[*Watcher]{
	Scope: identity.GroupLag,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*Watcher) {
		g := newGauges(set)
		return func(o metric.Observer, open, _ []*Watcher) { g.collect(o, open) }
	},
}

type gauges struct {
	set                                                           *instrument.Set
	lag, lagSum, noCommit, lead, unknown, members, states, needed metric.Int64ObservableGauge
	lagTime, leadTime, stalledTime, age, catchUp                  metric.Float64ObservableGauge
	inputRate, commitRate                                         metric.Float64ObservableGauge
	owner                                                         metric.Int64ObservableGauge
	warned                                                        sync.Once // of too many series
}

func newGauges(set *instrument.Set) *gauges {
	return &gauges{
		set: set, lag: set.Int64Gauge(semconv.GroupLag), lagSum: set.Int64Gauge(semconv.GroupLagSum), noCommit: set.Int64Gauge(semconv.GroupRecordsWithoutCommit),
		lead: set.Int64Gauge(semconv.GroupLead), unknown: set.Int64Gauge(semconv.GroupUnknownPartitions),
		members: set.Int64Gauge(semconv.GroupMembers), states: set.Int64Gauge(semconv.GroupInState),
		lagTime: set.Float64Gauge(semconv.GroupLagTime), leadTime: set.Float64Gauge(semconv.GroupLeadTime),
		stalledTime: set.Float64Gauge(semconv.GroupStalledTime), age: set.Float64Gauge(semconv.GroupOffsetsAge),
		inputRate: set.Float64Gauge(semconv.GroupInputRate), commitRate: set.Float64Gauge(semconv.GroupCommitRate),
		catchUp: set.Float64Gauge(semconv.GroupCatchUpTime), needed: set.Int64Gauge(semconv.GroupConsumersNeeded),
		owner: set.Int64Gauge(semconv.GroupPartitionOwner),
	}
}

// collect observes the worst series of each metric first, since an SDK with a limit on series keeps the first.
func (g *gauges) collect(o metric.Observer, open []*Watcher) {
	s := &snapshot{ranked: !g.set.IsUnlimited()}
	switch o := o.(type) {
	case instrument.TablesObserver:
	case instrument.PlainObserver:
		s.partitions = plainSink{g, o}
	default:
		s.partitions = tagSink{s}
	}
	for _, w := range open {
		w.locked(func(c *cluster, now time.Duration) { s.add(c, now, wallClock()) })
	}
	for _, m := range []struct {
		gauge  metric.Int64ObservableGauge
		points []point
	}{
		{g.members, s.members}, {g.states, s.states}, {g.unknown, s.unknowns}, {g.lead, s.leads}, {g.lagSum, s.lagSums}, {g.noCommit, s.noCommits}, {g.lag, s.lags},
		{g.needed, s.needs}, {g.owner, s.owners},
	} {
		for _, p := range s.inOrder(m.points) {
			o.ObserveInt64(m.gauge, p.value, p.tags...)
		}
	}
	for _, m := range []struct {
		gauge  metric.Float64ObservableGauge
		points []point
	}{
		{g.age, s.ages}, {g.lagTime, s.lagTimes}, {g.leadTime, s.leadTimes}, {g.stalledTime, s.stalledTimes}, {g.catchUp, s.catchUps},
	} {
		for _, p := range s.inOrder(m.points) {
			o.ObserveFloat64(m.gauge, time.Duration(p.value).Seconds(), p.tags...)
		}
	}
	s.observeRates(o, g.inputRate, s.inputRates)
	s.observeRates(o, g.commitRate, s.commitRates)
	if series := max(len(s.lags), len(s.owners), len(s.unknowns), len(s.members), len(s.states)); s.ranked && series >= instrument.DefaultSeriesLimit {
		g.warned.Do(func() { go otel.Handle(instrument.TooManySeries(series)) }) // The handler is application code.
	}
}

// inOrder keeps the order of names among series that are equally bad, so that the same are kept each time.
func (s *snapshot) inOrder(points []point) []point {
	if s.ranked {
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(b.rank, a.rank) })
	}
	return points
}

func (s *snapshot) observeRates(o metric.Observer, gauge metric.Float64ObservableGauge, rates []rate) {
	if s.ranked {
		slices.SortStableFunc(rates, func(a, b rate) int { return cmp.Compare(b.rank, a.rank) })
	}
	for _, r := range rates {
		o.ObserveFloat64(gauge, r.perSecond, r.tags...)
	}
}
