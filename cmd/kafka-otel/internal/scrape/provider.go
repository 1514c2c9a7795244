// Package scrape serves gauges in Prometheus's text format, under the names that
// OpenTelemetry's Prometheus exporter gives them.
//
// It calls the gauges' callbacks itself. The SDK keeps a set of tags and a map entry for each series, and its exporter
// checks a descriptor for each at every scrape. With a series for each group and partition, that would be most of the
// command's CPU and memory.
package scrape

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/metric"
)

// Provider passes everything on to another, for the readers of that, and notes the observable gauges for a [Handler].
type Provider struct {
	metric.MeterProvider

	mu        sync.Mutex
	gauges    map[metric.Observable]gauge
	callbacks []*registration
}

// gauge is a metric as Prometheus knows it.
type gauge struct{ name, help string }

// NewProvider returns a Provider around next.
func NewProvider(next metric.MeterProvider) *Provider {
	return &Provider{MeterProvider: next, gauges: map[metric.Observable]gauge{}}
}

// Meter implements [metric.MeterProvider].
func (p *Provider) Meter(name string, opts ...metric.MeterOption) metric.Meter {
	return meter{p.MeterProvider.Meter(name, opts...), p}
}

var namer = otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)

func (p *Provider) note(made metric.Observable, name, unit, description string) error {
	name, err := namer.Build(otlptranslator.Metric{Name: name, Unit: unit, Type: otlptranslator.MetricTypeGauge})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gauges[made] = gauge{name, description}
	return err
}

// collect adds what the callbacks observe to page.
func (p *Provider) collect(ctx context.Context, page *Page) (err error) {
	p.mu.Lock()
	o, callbacks := &observer{page: page, gauges: maps.Clone(p.gauges)}, slices.Clone(p.callbacks)
	p.mu.Unlock()
	for _, c := range callbacks {
		err = errors.Join(err, c.callback(ctx, o))
	}
	return errors.Join(err, o.err)
}

type meter struct {
	metric.Meter
	provider *Provider
}

func (m meter) Int64ObservableGauge(name string, opts ...metric.Int64ObservableGaugeOption) (metric.Int64ObservableGauge, error) {
	made, err := m.Meter.Int64ObservableGauge(name, opts...)
	config := metric.NewInt64ObservableGaugeConfig(opts...)
	return made, errors.Join(err, m.provider.note(made, name, config.Unit(), config.Description()))
}

func (m meter) Float64ObservableGauge(name string, opts ...metric.Float64ObservableGaugeOption) (metric.Float64ObservableGauge, error) {
	made, err := m.Meter.Float64ObservableGauge(name, opts...)
	config := metric.NewFloat64ObservableGaugeConfig(opts...)
	return made, errors.Join(err, m.provider.note(made, name, config.Unit(), config.Description()))
}

func (m meter) RegisterCallback(callback metric.Callback, instruments ...metric.Observable) (metric.Registration, error) {
	next, err := m.Meter.RegisterCallback(callback, instruments...)
	if err != nil {
		return next, err
	}
	r := &registration{next, m.provider, callback}
	m.provider.mu.Lock()
	defer m.provider.mu.Unlock()
	m.provider.callbacks = append(m.provider.callbacks, r)
	return r, nil
}

type registration struct {
	metric.Registration
	provider *Provider
	callback metric.Callback
}

func (r *registration) Unregister() error {
	r.provider.mu.Lock()
	r.provider.callbacks = slices.DeleteFunc(r.provider.callbacks, func(other *registration) bool { return other == r })
	r.provider.mu.Unlock()
	return r.Registration.Unregister()
}
