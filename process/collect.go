package process

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// trackers reports a provider's Trackers, and their totals also after they have closed.
var trackers = instrument.Shared[*Tracker]{
	Scope: identity.Process,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*Tracker) {
		g := &gauges{
			total: set.Counter(semconv.ProcessTotal), failed: set.Counter(semconv.FailedProcessTotal),
			latency: set.AvgMax(semconv.ProcessLatencyAvg, semconv.ProcessLatencyMax),
			e2eAvg:  set.Float64Gauge(semconv.RecordE2ELatencyAvg), e2eMax: set.Float64Gauge(semconv.RecordE2ELatencyMax),
			e2eMin:      set.Float64Gauge(semconv.RecordE2ELatencyMin),
			ratio:       set.Float64Gauge(semconv.ProcessRatio),
			activeCount: set.Int64Gauge(semconv.ProcessActiveCount), activeTime: set.Float64Gauge(semconv.ProcessActiveTime),
		}
		return g.collect
	},
}

type gauges struct {
	total, failed          metric.Int64ObservableCounter
	latency                instrument.AvgMax
	e2eAvg, e2eMax, e2eMin metric.Float64ObservableGauge
	ratio, activeTime      metric.Float64ObservableGauge
	activeCount            metric.Int64ObservableGauge
}

// reading is a Tracker's values at one collection.
type reading struct {
	used    bool
	ratio   float64
	latency window.Summary[float64]
	active  int
	ages    map[instrument.Partition]time.Duration // without the partition tag, under partition 0
	topics  []topicReading
}

type topicReading struct {
	totals
	tags []metric.ObserveOption
	e2e  window.Summary[float64]
}

func (t *Tracker) read() reading {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, cfg := t.set.Now(), &t.set.Config
	r := reading{
		used: t.used, ratio: t.busy.Busy(now, cfg.Window), latency: t.samples.Read(now, cfg.Window),
		active: t.active.Len(), ages: map[instrument.Partition]time.Duration{},
	}
	for record := range t.active.All() {
		key := instrument.Partition{Topic: record.topic}
		if cfg.PartitionTag {
			key.Partition = record.partition
		}
		r.ages[key] = max(r.ages[key], now-record.began)
	}
	for _, topic := range t.topics.All() {
		r.topics = append(r.topics, topicReading{topic.totals, topic.observing, topic.e2e.Read(now, cfg.Window)})
	}
	return r
}

// rankings order the series of which there can be more than the SDK keeps.
type rankings struct{ e2eAvg, e2eMax, e2eMin, activeTime instrument.Ranking[float64] }

func (g *gauges) collect(o metric.Observer, open, closed []*Tracker) {
	var ranked rankings
	for _, t := range open {
		r := t.read()
		g.observeTotals(o, &r)
		if r.used {
			g.observeGauges(o, t, &r, &ranked)
		}
	}
	for _, t := range closed {
		g.observeTotals(o, new(t.read()))
	}
	observeWorstFirst(o, g.e2eAvg, &ranked.e2eAvg)
	observeWorstFirst(o, g.e2eMax, &ranked.e2eMax)
	observeWorstFirst(o, g.e2eMin, &ranked.e2eMin)
	observeWorstFirst(o, g.activeTime, &ranked.activeTime)
}

func observeWorstFirst(o metric.Observer, gauge metric.Float64ObservableGauge, ranking *instrument.Ranking[float64]) {
	for value, tags := range ranking.Take(instrument.Highest) {
		o.ObserveFloat64(gauge, value, tags...)
	}
}

func (g *gauges) observeTotals(o metric.Observer, r *reading) {
	for _, topic := range r.topics {
		o.ObserveInt64(g.total, topic.finished, topic.tags...)
		o.ObserveInt64(g.failed, topic.failed, topic.tags...)
	}
}

func (g *gauges) observeGauges(o metric.Observer, t *Tracker, r *reading, ranked *rankings) {
	g.latency.Observe(o, r.latency, t.observing)
	o.ObserveFloat64(g.ratio, r.ratio, t.observing...)
	o.ObserveInt64(g.activeCount, int64(r.active), t.observing...)
	for _, topic := range r.topics {
		if topic.e2e.Count > 0 {
			ranked.e2eAvg.Add(topic.e2e.Avg(), topic.tags)
			ranked.e2eMax.Add(topic.e2e.Max, topic.tags)
			ranked.e2eMin.Add(topic.e2e.Min, topic.tags)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(r.ages), instrument.Partition.Compare) {
		tags := []attribute.KeyValue{semconv.Topic(p.Topic)}
		if t.set.Config.PartitionTag {
			tags = append(tags, semconv.Partition(p.Partition))
		}
		ranked.activeTime.Add(instrument.Milliseconds(r.ages[p]), instrument.Observing(t.set.Config.ThreadTags(tags...)))
	}
	if r.active > active.Limit {
		go t.set.Report.Error("follow records", errTooMany) // The handler is application code.
	}
}
