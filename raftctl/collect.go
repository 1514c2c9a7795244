package raftctl

import (
	"math"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type gauges struct {
	tags []metric.ObserveOption

	idleRatio, activeTime             metric.Float64ObservableGauge
	active, epoch, committed, applied metric.Int64ObservableGauge
	started, newLeaders               metric.Int64ObservableCounter
}

func newGauges(set *instrument.Set) gauges {
	return gauges{
		tags:       instrument.Observing(set.Config.ThreadTags()),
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

func (l *Loop) collect(o metric.Observer) {
	l.mu.Lock()
	now := l.set.Now()
	var age time.Duration
	if l.running() {
		age = now - l.beganAt
	}
	ratio, started, newLeaders, readStatus := l.ratio, l.started, l.newLeaders, l.status
	l.mu.Unlock()

	g := &l.gauges
	o.ObserveFloat64(g.idleRatio, ratio.Idle(now, l.set.Config.Window), g.tags...)
	o.ObserveFloat64(g.activeTime, instrument.Milliseconds(age), g.tags...)
	o.ObserveInt64(g.started, started, g.tags...)
	if newLeaders > 0 {
		o.ObserveInt64(g.newLeaders, newLeaders, g.tags...)
	}
	if readStatus == nil {
		return
	}
	if status, ok := l.patiently.Call(readStatus); ok {
		g.observeStatus(o, status)
	}
}

func (g *gauges) observeStatus(o metric.Observer, status Status) {
	var active int64
	if status.Active {
		active = 1
	}
	o.ObserveInt64(g.active, active, g.tags...)
	ifKnown := func(gauge metric.Int64Observable, n uint64) {
		if n > 0 && n <= math.MaxInt64 {
			o.ObserveInt64(gauge, int64(n), g.tags...)
		}
	}
	ifKnown(g.epoch, status.Epoch)
	ifKnown(g.committed, status.Committed)
	ifKnown(g.applied, status.Applied)
}
