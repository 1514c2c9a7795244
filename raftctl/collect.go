package raftctl

import (
	"math"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// loops reports all the Loops of a provider together, so that they wait for their statuses side by side.
var loops = instrument.Shared[*Loop]{
	Scope:       identity.Raft,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*Loop) { return newGauges(set).collect },
}

type gauges struct {
	idleRatio, activeTime             metric.Float64ObservableGauge
	active, epoch, committed, applied metric.Int64ObservableGauge
	started, newLeaders               metric.Int64ObservableCounter
}

func newGauges(set *instrument.Set) *gauges {
	return &gauges{
		idleRatio:  set.Float64Gauge(semconv.AvgIdleRatio),
		activeTime: set.Float64Gauge(semconv.EventActiveTime),
		started:    set.Counter(semconv.EventQueueOperationsStartedCount),
		newLeaders: set.Counter(semconv.NewActiveControllersCount),
		active:     set.Int64Gauge(semconv.ActiveControllerCount),
		epoch:      set.Int64Gauge(semconv.CurrentEpoch),
		committed:  set.Int64Gauge(semconv.LastCommittedRecordOffset),
		applied:    set.Int64Gauge(semconv.LastAppliedRecordOffset),
	}
}

func (g *gauges) collect(o metric.Observer, open, closed []*Loop) {
	statuses := make([]report.Call[Status], len(open))
	for i, l := range open {
		statuses[i] = g.observeLoop(o, l)
		g.observeTotals(o, l)
	}
	for _, l := range closed {
		g.observeTotals(o, l)
	}
	for i, l := range open {
		if status, ok := statuses[i].Wait(); ok {
			g.observeStatus(o, status, l.observing)
		}
	}
}

// observeLoop also starts to read the node's status.
func (g *gauges) observeLoop(o metric.Observer, l *Loop) report.Call[Status] {
	l.mu.Lock()
	now := l.set.Now()
	var age time.Duration
	if l.running() {
		age = now - l.beganAt
	}
	ratio, readStatus := l.ratio, l.status
	l.mu.Unlock()

	o.ObserveFloat64(g.idleRatio, ratio.Idle(now, l.set.Config.Window), l.observing...)
	o.ObserveFloat64(g.activeTime, instrument.Milliseconds(age), l.observing...)
	if readStatus == nil {
		return report.Call[Status]{}
	}
	return l.statusCaller.Start(readStatus)
}

func (g *gauges) observeTotals(o metric.Observer, l *Loop) {
	started, newLeaders := l.totals()
	o.ObserveInt64(g.started, started, l.observing...)
	if newLeaders > 0 {
		o.ObserveInt64(g.newLeaders, newLeaders, l.observing...)
	}
}

func (g *gauges) observeStatus(o metric.Observer, status Status, tags []metric.ObserveOption) {
	var active int64
	if status.Active {
		active = 1
	}
	o.ObserveInt64(g.active, active, tags...)
	ifKnown := func(gauge metric.Int64Observable, n uint64) {
		if n > 0 && n <= math.MaxInt64 {
			o.ObserveInt64(gauge, int64(n), tags...)
		}
	}
	ifKnown(g.epoch, status.Epoch)
	ifKnown(g.committed, status.Committed)
	ifKnown(g.applied, status.Applied)
}
