// Package messaging makes spans and the messaging.* metrics, as OpenTelemetry's
// conventions describe them, for the wrappers that have asked for either.
package messaging

import (
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of all that this package makes.
const ScopeName = instrument.ScopePrefix + "messaging"

// Client is one wrapper's spans and messaging metrics. It is nil if the wrapper has
// asked for neither, and its methods then do nothing. It needs no closing.
type Client struct {
	// These never change.
	cfg     config.Config
	report  *report.Reporter
	tracer  trace.Tracer // nil without spans
	metrics *metrics     // nil without the metrics

	mu        sync.RWMutex
	subjects  map[subjectKey]*subject
	clearedAt time.Time
}

// metrics are synchronous. They have no client id, so the SDK has to add up those of all clients.
type metrics struct {
	sent, consumed     metric.Int64Counter
	operation, process metric.Float64Histogram
	room               *instrument.Room
}

// New returns the Client that cfg asks for.
func New(cfg config.Config) (*Client, error) {
	if cfg.TracerProvider == nil && !cfg.MessagingMetrics {
		return nil, nil
	}
	c := &Client{cfg: cfg, report: report.New(cfg.Client(), cfg.GroupID), subjects: map[subjectKey]*subject{}, clearedAt: time.Now()}
	if cfg.TracerProvider != nil {
		c.tracer = cfg.TracerProvider.Tracer(ScopeName, trace.WithInstrumentationVersion(instrument.Version), trace.WithSchemaURL(conventions.SchemaURL))
	}
	if !cfg.MessagingMetrics {
		return c, nil
	}
	meter := cfg.Provider.Meter(ScopeName, metric.WithInstrumentationVersion(instrument.Version), metric.WithSchemaURL(conventions.SchemaURL))
	var errs [4]error
	c.metrics = &metrics{room: &instrument.RoomsOf(cfg.Provider).Messaging}
	c.metrics.sent, errs[0] = instrument.NewCounter(meter, semconv.MessagingSentMessages)
	c.metrics.consumed, errs[1] = instrument.NewCounter(meter, semconv.MessagingConsumedMessages)
	c.metrics.operation, errs[2] = instrument.NewHistogram(meter, semconv.MessagingOperationDuration)
	c.metrics.process, errs[3] = instrument.NewHistogram(meter, semconv.MessagingProcessDuration)
	return c, errors.Join(errs[:]...)
}

// Traces reports whether there are spans, and so any use for a record's headers.
func (c *Client) Traces() bool { return c != nil && c.tracer != nil }

// Measures reports whether there are messaging metrics.
func (c *Client) Measures() bool { return c != nil && c.metrics != nil }

// propagator looks the global one up each time, since a program may set it after it has made its clients.
func (c *Client) propagator() propagation.TextMapPropagator {
	if c.cfg.Propagator != nil {
		return c.cfg.Propagator
	}
	return otel.GetTextMapPropagator()
}
