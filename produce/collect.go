package produce

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// trackers reports a provider's Trackers, and their totals also after they have closed.
var trackers = instrument.Shared[*Tracker]{
	Scope: identity.Produce,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*Tracker) {
		g := &gauges{
			sent: set.Counter(semconv.RecordSendTotal), failed: set.Counter(semconv.RecordErrorTotal), bytes: set.Counter(semconv.BytesProducedTotal),
			committed: set.Counter(semconv.TxnCommitTotal), aborted: set.Counter(semconv.TxnAbortTotal),
			pending: set.Int64Gauge(semconv.RecordsPending), pendingTime: set.Float64Gauge(semconv.RecordPendingTime),
			request:     set.AvgMax(semconv.RequestLatencyAvg, semconv.RequestLatencyMax),
			throttle:    set.AvgMax(semconv.ProduceThrottleTimeAvg, semconv.ProduceThrottleTimeMax),
			batchSize:   set.AvgMax(semconv.BatchSizeAvg, semconv.BatchSizeMax),
			compression: set.Float64Gauge(semconv.CompressionRateAvg),
		}
		return g.collect
	},
}

type gauges struct {
	sent, failed, bytes, committed, aborted metric.Int64ObservableCounter
	pending                                 metric.Int64ObservableGauge
	pendingTime, compression                metric.Float64ObservableGauge
	request, throttle, batchSize            instrument.AvgMax
}

// reading is a Tracker's values at one collection.
type reading struct {
	now          time.Duration
	used         bool // it has been given a record
	passedOn     bool // its totals are from an earlier Tracker
	pending      int64
	pendingTime  time.Duration
	incomplete   bool // more records may be pending than those two know of
	topics       []topic
	transactions transactions
	windows      windows
}

func (t *Tracker) read() (r reading) {
	table, oldest := t.set.Config.Pending, time.Time{}
	if table != nil {
		oldest = table.Oldest() // It goes through every record, so outcomes do not wait for it.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r = reading{now: t.set.Now(), used: t.anyBegun, passedOn: t.passedOn, transactions: t.transactions, windows: t.windows}
	if table != nil {
		added := table.Added()
		r.used, r.pending, r.incomplete = r.used || added > 0, added-t.finished, !table.Complete()
	}
	if r.pending > 0 && !oldest.IsZero() {
		r.pendingTime = r.now - t.set.Elapsed(oldest)
	}
	r.pending, r.pendingTime = r.pending+int64(t.begun.len()), max(r.pendingTime, t.begun.age(r.now))
	for _, topic := range t.topics.All() {
		r.topics = append(r.topics, *topic)
	}
	return r
}

func (g *gauges) collect(o metric.Observer, open, closed []*Tracker) {
	for _, t := range open {
		r := t.read()
		g.observeTotals(o, t, &r)
		g.observeGauges(o, t, &r)
	}
	for _, t := range closed {
		g.observeTotals(o, t, new(t.read()))
	}
}

func (g *gauges) observeTotals(o metric.Observer, t *Tracker, r *reading) {
	for _, topic := range r.topics {
		o.ObserveInt64(g.sent, topic.sent, topic.tags...)
		if topic.acknowledged || topic.failed > 0 { // Otherwise a 0 would claim that all were written.
			o.ObserveInt64(g.failed, topic.failed, topic.tags...)
		}
		if topic.acknowledged {
			o.ObserveInt64(g.bytes, topic.bytes, topic.tags...)
		}
	}
	if r.transactions.seen {
		o.ObserveInt64(g.committed, r.transactions.committed, t.observing...)
		o.ObserveInt64(g.aborted, r.transactions.aborted, t.observing...)
	}
}

func (g *gauges) observeGauges(o metric.Observer, t *Tracker, r *reading) {
	cfg, w := &t.set.Config, &r.windows
	if (r.used || !cfg.MayBeUnused) && !r.incomplete {
		o.ObserveInt64(g.pending, r.pending, t.observing...)
		o.ObserveFloat64(g.pendingTime, instrument.Milliseconds(r.pendingTime), t.observing...)
	}
	g.request.Observe(o, w.request.Read(r.now, cfg.Window), t.observing)
	g.throttle.Observe(o, w.throttle.Read(r.now, cfg.Window), t.observing)
	g.batchSize.Observe(o, w.batchSize.Read(r.now, cfg.Window), t.observing)
	if rates := w.compression.Read(r.now, cfg.Window); rates.Count > 0 {
		o.ObserveFloat64(g.compression, rates.Avg(), t.observing...)
	}
}
