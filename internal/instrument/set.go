// Package instrument builds a wrapper's instruments from the catalogue and keeps them
// registered until the wrapper closes. The wrappers of one provider meet in its [Hub].
//
// Each tracker gives the Hub a [Witness], which fills in facts from state that the tracker keeps anyway, so a decision
// never calls a client or a broker. The Hub decides on a timer, at the pace of [verdict.Limits.Pace], and again for a
// collection or a health check.
//
// The SDK shapes the rest:
//
//   - One error from a callback drops the provider's whole export, so a collection returns none.
//   - It never forgets a synchronous series. So the series of partitions are observable, and histograms take their
//     tags from a [Room], which bounds them for the provider's life.
//   - It keeps the first series of a metric up to its limit, so gauges are observed worst first, through a [Ranking].
//   - It runs callbacks in turn, so wrappers of one kind report from one [Shared] callback. A wrapper that closes
//     leaves its totals there, and the next with the same tags takes them over.
package instrument

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Version is the module's version.
const Version = "0.3.0"

const (
	// ScopePrefix starts the name of every instrumentation scope.
	ScopePrefix = "github.com/kafkaotel/kafka-otel/"

	// Unregistering waits for the collection in progress, which another
	// library's callback can hold up for ever, and which may be Close's caller.
	unregisterTimeout = 250 * time.Millisecond
)

// Set is the instruments of one wrapper. Make them all, then call Register,
// which returns any error that making them met.
type Set struct {
	// Config has the client id that the wrapper holds.
	Config config.Config
	Report *report.Reporter

	hub               *Hub
	scope             identity.Scope
	name              verdict.Name
	origin            time.Time
	meter             metric.Meter
	observables       []metric.Observable
	err               error
	registration      metric.Registration
	withdraw, release func() // its facts, and its client id
	closed            atomic.Bool
	panics            journal.Panics
	seat              seat

	readers *readers // of its own callback, or of the shared one that it has joined
	probe   metric.Int64Gauge
}

// NewSet applies opts and claims a client id in scope.
func NewSet[O config.Option](scope identity.Scope, opts []O) (*Set, error) {
	cfg, err := config.New(opts)
	if err != nil {
		return nil, err
	}
	hub, cfg, release := hold(cfg, false, scope)
	return newSet(hub, scope, cfg, release), nil
}

func newSet(hub *Hub, scope identity.Scope, cfg config.Config, release func()) *Set {
	s := &Set{
		hub:      hub,
		scope:    scope,
		name:     nameOf(&cfg, scope),
		withdraw: func() {},
		Config:   cfg,
		Report:   report.New(cfg.Client(), cfg.GroupID),
		origin:   time.Now(),
		meter:    cfg.Provider.Meter(ScopePrefix+string(scope), metric.WithInstrumentationVersion(Version)),
		release:  release,
		readers:  new(readers),
	}
	s.probe, _ = s.meter.Int64Gauge(probeName) // Without it, the provider is taken to record.
	return s
}

// Now returns the time since the Set was made, which reads only the monotonic clock.
func (s *Set) Now() time.Duration { return time.Since(s.origin) }

// Elapsed converts t to the time since the Set was made.
func (s *Set) Elapsed(t time.Time) time.Duration { return t.Sub(s.origin) }

// At is the reverse of Elapsed.
func (s *Set) At(elapsed time.Duration) time.Time { return s.origin.Add(elapsed) }

// Int64Gauge makes the catalogue's gauge of that name.
func (s *Set) Int64Gauge(name string) metric.Int64ObservableGauge {
	m := s.define(name, semconv.Gauge)
	gauge, err := s.meter.Int64ObservableGauge(name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description))
	s.observables, s.err = append(s.observables, gauge), errors.Join(s.err, err)
	return gauge
}

// Float64Gauge makes the catalogue's gauge of that name.
func (s *Set) Float64Gauge(name string) metric.Float64ObservableGauge {
	m := s.define(name, semconv.Gauge)
	gauge, err := s.meter.Float64ObservableGauge(name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description))
	s.observables, s.err = append(s.observables, gauge), errors.Join(s.err, err)
	return gauge
}

// AvgMax is the two gauges of a windowed statistic.
type AvgMax struct{ avg, max metric.Float64ObservableGauge }

// AvgMax makes the catalogue's gauges of those names.
func (s *Set) AvgMax(avg, highest string) AvgMax {
	return AvgMax{s.Float64Gauge(avg), s.Float64Gauge(highest)}
}

// Observe reports samples, if there are any.
func (g AvgMax) Observe(o metric.Observer, samples window.Summary[float64], tags []metric.ObserveOption) {
	if samples.Count > 0 {
		o.ObserveFloat64(g.avg, samples.Avg(), tags...)
		o.ObserveFloat64(g.max, samples.Max, tags...)
	}
}

// Counter makes the catalogue's counter of that name. It is observable, so
// that it can end, and recording it costs no call to the SDK. Only a [Shared]
// callback can report it for as long as a total must last.
func (s *Set) Counter(name string) metric.Int64ObservableCounter {
	m := s.define(name, semconv.Counter)
	counter, err := s.meter.Int64ObservableCounter(name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description))
	s.observables, s.err = append(s.observables, counter), errors.Join(s.err, err)
	return counter
}

// Histogram makes the catalogue's histogram of that name.
func (s *Set) Histogram(name string) metric.Float64Histogram {
	histogram, err := NewHistogram(s.meter, name)
	s.err = errors.Join(s.err, err)
	return histogram
}

func (s *Set) define(name string, kind semconv.Kind) semconv.Metric {
	m, err := define(name, kind)
	s.err = errors.Join(s.err, err)
	return m
}

// Register has collect called at each collection. On an error it closes the Set.
func (s *Set) Register(collect func(o metric.Observer)) error {
	if s.err == nil {
		s.registration, s.err = s.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
			s.collect(collect, s.hub.introduce(ctx, o))
			return nil // An error would drop the provider's whole export.
		}, s.observables...)
	}
	return s.Check()
}

// Check is Register for a Set that has only histograms.
func (s *Set) Check() error {
	if s.err != nil {
		return errors.Join(fmt.Errorf("create instruments: %w", s.err), s.Close())
	}
	return nil
}

func (s *Set) collect(collect func(o metric.Observer), o metric.Observer) {
	if s.Closed() {
		return
	}
	s.readers.collectedAt.Store(new(time.Now()))
	if err := report.Guard(func() error { collect(o); return nil }); err != nil {
		go s.Report.Error("collect", err) // The handler is application code.
	}
}

// Closed reports whether Close has been called.
func (s *Set) Closed() bool { return s.closed.Load() }

// Close ends the gauges and frees the client id. The caller must hold no lock
// that collection takes.
func (s *Set) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	defer s.release()
	s.seat.leave()
	s.withdraw()
	// Totals keep the Set for a while, and these two would keep the wrapper and its client.
	registration := s.registration
	s.registration, s.withdraw = nil, nil
	if registration == nil {
		return nil
	}
	done := make(chan error, 1)
	go func() { done <- registration.Unregister() }()
	select {
	case err := <-done:
		return err
	case <-time.After(unregisterTimeout):
		return nil
	}
}
