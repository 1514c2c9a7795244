package fetch

import (
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type gauges struct {
	client []metric.ObserveOption

	lag, lagMax, lead, leadMin, assigned metric.Int64ObservableGauge
	lagAvg, leadAvg, offsetsAge          metric.Float64ObservableGauge
}

func newGauges(set *instrument.Set) gauges {
	return gauges{
		client:     instrument.Observing(set.Config.ClientTags()),
		lag:        set.Int64Gauge(semconv.RecordsLag),
		lagAvg:     set.Float64Gauge(semconv.RecordsLagAvg),
		lagMax:     set.Int64Gauge(semconv.RecordsLagMax),
		lead:       set.Int64Gauge(semconv.RecordsLead),
		leadAvg:    set.Float64Gauge(semconv.RecordsLeadAvg),
		leadMin:    set.Int64Gauge(semconv.RecordsLeadMin),
		assigned:   set.Int64Gauge(semconv.AssignedPartitions),
		offsetsAge: set.Float64Gauge(semconv.OffsetsAge),
	}
}

// maybe is a value that is absent unless ok.
type maybe[N int64 | time.Duration] struct {
	value N
	ok    bool
}

func some[N int64 | time.Duration](value N, ok bool) maybe[N] { return maybe[N]{value, ok} }

// reading is one partition's values at one collection.
type reading struct {
	tags              []metric.ObserveOption
	lag, lead         maybe[int64]
	lagStat, leadStat window.Summary[int64]
	endAge            time.Duration
}

// snapshot is a Tracker's values at one collection.
type snapshot struct {
	readings []reading
	assigned maybe[int64]

	// Buffers, kept so that a collection's allocations do not grow with partitions.
	claims     []Claim
	partitions []*partition
}

var snapshots = sync.Pool{New: func() any { return new(snapshot) }}

func (t *Tracker) collect(o metric.Observer) {
	s, _ := snapshots.Get().(*snapshot)
	defer snapshots.Put(s)
	s.readings, s.assigned = s.readings[:0], maybe[int64]{}
	if t.claims == nil {
		t.readAssigned(s)
	} else {
		t.readClaimed(s)
	}
	t.gauges.observeClient(o, s)
	for i := range s.readings {
		t.gauges.observePartition(o, &s.readings[i])
	}
}

func (t *Tracker) readAssigned(s *snapshot) {
	t.mu.Lock()
	now, certain := t.set.Now(), t.explicit
	t.mu.Unlock()
	s.partitions = t.eachPartitionWith(s.partitions, func(p *partition) {
		if certain = certain && !p.inDoubt; !p.inDoubt {
			s.readings = append(s.readings, p.read(p.offsets, now, t.set.Config.Window))
		}
	})
	s.assigned = some(int64(len(s.readings)), certain)
}

// readClaimed goes by the client's assignment of this moment, so that a
// revoked partition is gone before the refresher hears of it.
func (t *Tracker) readClaimed(s *snapshot) {
	list, ok := t.readClaims(s.claims)
	if s.claims = list.claims; !ok {
		return
	}
	now, certain, unknown := t.set.Now(), list.complete, false
	t.inStrides(len(list.claims), func(i int) {
		claim := &list.claims[i]
		p := t.owned.find(claim.TopicPartition)
		switch {
		case claim.InDoubt:
			certain = false
		case p == nil:
			unknown = true
		default:
			s.readings = append(s.readings, p.read(p.live(claim), now, t.set.Config.Window))
		}
	})
	s.assigned = some(int64(len(list.claims)), certain)
	if unknown {
		t.Refresh()
	}
}

// live returns p's offsets as they would be after adopting claim.
func (p *partition) live(claim *Claim) offsets {
	o := p.offsets
	if claim.End.known() && claim.Position.known() && claim.Position != p.handed {
		o.position, o.foreign = claim.Position, false
	}
	if claim.End != p.claimedEnd {
		o.end = higher(o.end, claim.End)
	}
	return o
}

func (p *partition) read(o offsets, now, width time.Duration) reading {
	r := reading{
		tags: p.tags, lag: some(o.lag()), lead: some(o.lead()),
		lagStat: p.lagStat.Read(now, width), leadStat: p.leadStat.Read(now, width),
	}
	if r.lag.ok && o.end == p.end {
		r.endAge = max(now-p.endAt, 0)
	}
	return r
}

func (g *gauges) observeClient(o metric.Observer, s *snapshot) {
	var lag, lead window.Summary[int64]
	var endAge maybe[time.Duration]
	for i := range s.readings {
		r := &s.readings[i]
		lag.Merge(r.lagStat)
		lead.Merge(r.leadStat)
		endAge = some(max(endAge.value, r.endAge), endAge.ok || r.lag.ok)
	}
	g.observe(o, g.assigned, s.assigned, g.client)
	g.observe(o, g.lagMax, some(lag.Max, lag.Count > 0), g.client)
	g.observe(o, g.leadMin, some(lead.Min, lead.Count > 0), g.client)
	if endAge.ok {
		o.ObserveFloat64(g.offsetsAge, endAge.value.Seconds(), g.client...)
	}
}

func (g *gauges) observePartition(o metric.Observer, r *reading) {
	g.observe(o, g.lag, r.lag, r.tags)
	g.observe(o, g.lead, r.lead, r.tags)
	if r.lagStat.Count > 0 {
		o.ObserveFloat64(g.lagAvg, r.lagStat.Avg(), r.tags...)
		o.ObserveInt64(g.lagMax, r.lagStat.Max, r.tags...)
	}
	if r.leadStat.Count > 0 {
		o.ObserveFloat64(g.leadAvg, r.leadStat.Avg(), r.tags...)
		o.ObserveInt64(g.leadMin, r.leadStat.Min, r.tags...)
	}
}

func (*gauges) observe(o metric.Observer, gauge metric.Int64Observable, n maybe[int64], tags []metric.ObserveOption) {
	if n.ok {
		o.ObserveInt64(gauge, n.value, tags...)
	}
}
