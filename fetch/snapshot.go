package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/window"
)

type number interface {
	int64 | float64 | time.Duration
}

// maybe is a value that is absent unless ok.
type maybe[N number] struct {
	value N
	ok    bool
}

func some[N number](value N, ok bool) maybe[N] { return maybe[N]{value, ok} }

// merge replaces m with combined, unless either value is absent.
func (m *maybe[N]) merge(other maybe[N], combined N) {
	switch {
	case m.ok && other.ok:
		m.value = combined
	case other.ok:
		*m = other
	}
}

func (m *maybe[N]) add(other maybe[N])   { m.merge(other, m.value+other.value) }
func (m *maybe[N]) raise(other maybe[N]) { m.merge(other, max(m.value, other.value)) }
func (m *maybe[N]) lower(other maybe[N]) { m.merge(other, min(m.value, other.value)) }

// reading is the values of a partition at one collection, or the worst of several.
type reading struct {
	tags                               []metric.ObserveOption
	lag, lagMax, lead, leadMin         maybe[int64]
	lagAvg, leadAvg                    maybe[float64]
	lagTime, leadTime, stalled, endAge maybe[time.Duration]
}

func (r *reading) merge(other *reading) {
	r.lag.add(other.lag)
	r.lagAvg.raise(other.lagAvg)
	r.lagMax.raise(other.lagMax)
	r.lead.lower(other.lead)
	r.leadAvg.lower(other.leadAvg)
	r.leadMin.lower(other.leadMin)
	r.lagTime.raise(other.lagTime)
	r.leadTime.lower(other.leadTime)
	r.stalled.raise(other.stalled)
	r.endAge.raise(other.endAge)
}

type topicReading struct {
	tags []metric.ObserveOption
	totals
}

// snapshot is a Tracker's values at one collection. Its slices are reused, so
// that a collection's allocations do not grow with partitions.
type snapshot struct {
	tracker  *Tracker
	at       moment
	readings []reading // by partition, or by topic without the partition tag
	client   reading
	assigned maybe[int64]
	topics   []topicReading

	claims     []Claim
	partitions []*partition
}

func (s *snapshot) take(t *Tracker) {
	now := time.Now()
	s.tracker, s.at = t, moment{t.set.Elapsed(now), stampOf(now)}
	s.readings, s.topics = s.readings[:0], s.topics[:0]
	s.client, s.assigned = reading{tags: t.observing}, maybe[int64]{}
	if t.claims == nil {
		s.readAssigned()
	} else {
		s.readClaimed()
	}
	t.mu.Lock()
	topics := t.owned.topics
	t.mu.Unlock()
	t.inStrides(len(topics), func(i int) { s.topics = append(s.topics, topicReading{topics[i].tags, topics[i].totals}) })
}

func (s *snapshot) readAssigned() {
	t := s.tracker
	t.mu.Lock()
	s.assigned.ok = t.explicit
	t.mu.Unlock()
	s.partitions = t.eachPartitionWith(s.partitions, func(p *partition) {
		s.assigned.value++
		if p.inDoubt {
			s.assigned.ok = false
			return
		}
		s.read(p, p.offsets, p.lastStamp, p.paused)
	})
}

// readClaimed goes by the client's assignment of this moment, so that a
// revoked partition is gone before the refresher hears of it.
func (s *snapshot) readClaimed() {
	t := s.tracker
	list, ok := t.readClaims(s.claims)
	if s.claims = list.claims; !ok {
		return
	}
	s.assigned = some(int64(len(list.claims)), list.complete)
	unknown := false
	t.inStrides(len(list.claims), func(i int) {
		claim := &list.claims[i]
		switch p := t.owned.find(claim.TopicPartition); {
		case claim.InDoubt:
			s.assigned.ok = false
		case p == nil:
			unknown = true
		default:
			s.read(p, p.live(claim), max(p.lastStamp, stampOf(claim.Timestamp)), claim.Paused)
		}
	})
	if unknown {
		t.Refresh()
	}
}

// live returns p's offsets as they would be after adopting claim.
func (p *partition) live(claim *Claim) offsets {
	o := p.offsets
	moved := claim.End.known() && claim.Position.known() && claim.Position != p.handed
	if moved {
		o.position, o.foreign = claim.Position, false
	}
	if moved || claim.End != p.claimedEnd {
		o.end = higher(o.end, claim.End)
	}
	return o
}

func (s *snapshot) read(p *partition, o offsets, lastStamp stamp, paused bool) {
	cfg, now := &s.tracker.set.Config, s.at.now
	lag, lead := p.lagStat.Read(now, cfg.Window), p.leadStat.Read(now, cfg.Window)
	r := reading{
		tags: p.tags,
		lag:  some(o.lag()), lagMax: some(lag.Max, lag.Count > 0), lagAvg: average(lag),
		lead: some(o.lead()), leadMin: some(lead.Min, lead.Count > 0), leadAvg: average(lead),
		lagTime: some(p.lagTime(o, lastStamp, s.at)),
		stalled: some(p.stalledTime(o, paused, now, cfg.RefreshInterval)),
	}
	r.leadTime = some(leadTime(p.topic.retention, r.lead, r.lagTime))
	if r.endAge.ok = r.lag.ok; o.end == p.end {
		r.endAge.value = max(now-p.endAt, 0)
	}
	s.client.lagMax.raise(r.lagMax)
	s.client.leadMin.lower(r.leadMin)
	s.client.endAge.raise(r.endAge)

	if cfg.PartitionTag {
		// Claims may come in any order, and the SDK is faster if its series do not.
		slot := s.slot(p.index)
		if slot.tags != nil { // A revoke has moved p since the collection began.
			slot = s.slot(len(s.readings))
		}
		*slot = r
		return
	}
	slot := s.slot(p.topic.index)
	slot.tags = p.topic.tags
	slot.merge(&r)
}

// slot returns a place among the readings. One that stays empty gives no series.
func (s *snapshot) slot(i int) *reading {
	for len(s.readings) <= i {
		s.readings = append(s.readings, reading{})
	}
	return &s.readings[i]
}

func average[N window.Number](s window.Summary[N]) maybe[float64] { return some(s.Avg(), s.Count > 0) }
