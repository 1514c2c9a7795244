package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// gauges are those of a board.
type gauges struct {
	lag, lagMax, lead, leadMin, assigned metric.Int64ObservableGauge
	lagAvg, leadAvg, offsetsAge          metric.Float64ObservableGauge
	lagTime, leadTime, stalled           metric.Float64ObservableGauge
	records, bytes, expired              metric.Int64ObservableCounter
}

func newGauges(set *instrument.Set) gauges {
	return gauges{
		lag:        set.Int64Gauge(semconv.RecordsLag),
		lagAvg:     set.Float64Gauge(semconv.RecordsLagAvg),
		lagMax:     set.Int64Gauge(semconv.RecordsLagMax),
		lead:       set.Int64Gauge(semconv.RecordsLead),
		leadAvg:    set.Float64Gauge(semconv.RecordsLeadAvg),
		leadMin:    set.Int64Gauge(semconv.RecordsLeadMin),
		assigned:   set.Int64Gauge(semconv.AssignedPartitions),
		offsetsAge: set.Float64Gauge(semconv.OffsetsAge),
		lagTime:    set.Float64Gauge(semconv.RecordsLagTime),
		leadTime:   set.Float64Gauge(semconv.RecordsLeadTime),
		stalled:    set.Float64Gauge(semconv.PartitionStalledTime),
		records:    set.Counter(semconv.RecordsConsumedTotal),
		bytes:      set.Counter(semconv.BytesConsumedTotal),
		expired:    set.Counter(semconv.RecordsExpiredTotal),
	}
}

// series observes the values that are present, under one set of tags.
type series struct {
	metric.Observer
	tags []metric.ObserveOption
}

func (s series) int(to metric.Int64Observable, n maybe[int64]) {
	if n.ok {
		s.ObserveInt64(to, n.value, s.tags...)
	}
}

func (s series) float(to metric.Float64Observable, n maybe[float64]) {
	if n.ok {
		s.ObserveFloat64(to, n.value, s.tags...)
	}
}

func (s series) seconds(to metric.Float64Observable, d maybe[time.Duration]) {
	s.float(to, some(d.value.Seconds(), d.ok))
}

func (g *gauges) observeClient(o metric.Observer, s *snapshot) {
	client := series{o, s.client.tags}
	client.int(g.assigned, s.assigned)
	client.int(g.lagMax, s.client.lagMax)
	client.int(g.leadMin, s.client.leadMin)
	client.seconds(g.offsetsAge, s.client.endAge)

	for _, t := range s.topics {
		topic := series{o, t.tags}
		topic.int(g.records, some(t.records, t.records > 0))
		topic.int(g.bytes, some(t.bytes, t.bytes > 0))
		topic.int(g.expired, some(t.expired, t.expired > 0 || t.records > 0 && s.tracker.refresher.interval > 0))
	}
}

func (g *gauges) observeReading(o metric.Observer, r *reading) {
	s := series{o, r.tags}
	s.int(g.lag, r.lag)
	s.float(g.lagAvg, r.lagAvg)
	s.int(g.lagMax, r.lagMax)
	s.int(g.lead, r.lead)
	s.float(g.leadAvg, r.leadAvg)
	s.int(g.leadMin, r.leadMin)
	s.seconds(g.lagTime, r.lagTime)
	s.seconds(g.leadTime, r.leadTime)
	s.seconds(g.stalled, r.stalled)
}
