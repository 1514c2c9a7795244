package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// gauges are those of a collector.
type gauges struct {
	lag, lagSum, lagMax, lead, leadMin, assigned       metric.Int64ObservableGauge
	lagAvg, leadAvg, offsetsAge                        metric.Float64ObservableGauge
	lagTime, leadTime, stalled, transaction, sizeRatio metric.Float64ObservableGauge
	uncommitted, restoreLeft, retentionUnknown         metric.Int64ObservableGauge
	commitStalled, restoreTime, catchUp                metric.Float64ObservableGauge
	records, bytes, expired, skipped, restored         metric.Int64ObservableCounter
}

func newGauges(set *instrument.Set) gauges {
	return gauges{
		lag:         set.Int64Gauge(semconv.RecordsLag),
		lagSum:      set.Int64Gauge(semconv.RecordsLagSum),
		lagAvg:      set.Float64Gauge(semconv.RecordsLagAvg),
		lagMax:      set.Int64Gauge(semconv.RecordsLagMax),
		lead:        set.Int64Gauge(semconv.RecordsLead),
		leadAvg:     set.Float64Gauge(semconv.RecordsLeadAvg),
		leadMin:     set.Int64Gauge(semconv.RecordsLeadMin),
		assigned:    set.Int64Gauge(semconv.AssignedPartitions),
		offsetsAge:  set.Float64Gauge(semconv.OffsetsAge),
		lagTime:     set.Float64Gauge(semconv.RecordsLagTime),
		leadTime:    set.Float64Gauge(semconv.RecordsLeadTime),
		catchUp:     set.Float64Gauge(semconv.RecordsCatchUpTime),
		stalled:     set.Float64Gauge(semconv.PartitionStalledTime),
		transaction: set.Float64Gauge(semconv.TransactionStalledTime),
		sizeRatio:   set.Float64Gauge(semconv.RetentionSizeRatio),
		skipped:     set.Counter(semconv.RecordsSkippedTotal),
		records:     set.Counter(semconv.RecordsConsumedTotal),
		bytes:       set.Counter(semconv.BytesConsumedTotal),
		expired:     set.Counter(semconv.RecordsExpiredTotal),

		uncommitted:   set.Int64Gauge(semconv.RecordsUncommitted),
		commitStalled: set.Float64Gauge(semconv.CommitStalledTime),
		restored:      set.Counter(semconv.RestoreTotal),
		restoreLeft:   set.Int64Gauge(semconv.RestoreRemainingRecordsTotal),
		restoreTime:   set.Float64Gauge(semconv.RestoreRemainingTime),

		retentionUnknown: set.Int64Gauge(semconv.RetentionUnknownPartitions),
	}
}

// series observes the values that are present, under one set of tags.
type series struct {
	metric.Observer
	tags []metric.ObserveOption
}

func (s series) int(to metric.Int64Observable, n optional[int64]) {
	if n.OK {
		s.ObserveInt64(to, n.Value, s.tags...)
	}
}

func (s series) float(to metric.Float64Observable, n optional[float64]) {
	if n.OK {
		s.ObserveFloat64(to, n.Value, s.tags...)
	}
}

func (s series) seconds(to metric.Float64Observable, d optional[time.Duration]) {
	s.float(to, inSeconds(d))
}

func (g *gauges) observeClient(o metric.Observer, s *snapshot) {
	client := series{o, s.consumer.tags}
	client.int(g.assigned, s.client.assigned)
	if !s.client.stale {
		client.int(g.lagMax, s.client.lagMax)
		client.int(g.leadMin, s.client.leadMin)
	}
	client.int(g.retentionUnknown, s.client.retentionUnknown)
	client.seconds(g.offsetsAge, s.client.age)
	client.seconds(g.catchUp, s.client.catchUp)
}

func (g *gauges) observeTotals(o metric.Observer, t *totals) {
	topic := series{o, t.tags}
	topic.int(g.records, some(t.records, t.records > 0))
	topic.int(g.bytes, some(t.bytes, t.bytes > 0))
	lossKnown := t.expired > 0 || t.skipped > 0 || t.records > 0 && t.watched
	topic.int(g.expired, some(t.expired, lossKnown))
	topic.int(g.skipped, some(t.skipped, lossKnown))
	topic.int(g.restored, some(t.restored, t.changelog && t.records > 0))
}
