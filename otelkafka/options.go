// Package otelkafka holds the options that every kafka-otel wrapper takes.
//
// The wrappers are in the packages under adapter, one per client library, and
// in fetch, rebalance, process, produce, groupcoord and raftctl for an
// application's own code.
package otelkafka

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Version returns the version of kafka-otel, which every instrumentation scope carries.
func Version() string { return instrument.Version }

// Option configures a wrapper. The wrapper's constructor rejects a bad value.
type Option interface{ config.Option }

// WithMeterProvider sets where the metrics go. The default, also for nil, is
// the global provider.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return config.OptionFunc(func(c *config.Config) { c.Provider = provider })
}

// WithClientID sets the client-id tag. The default is the wrapped client's id,
// or else the program's name. If a live wrapper already reports the same series
// to the same provider, the id gets the lowest free suffix: kgo-2, kgo-3.
func WithClientID(id string) Option {
	return config.OptionFunc(func(c *config.Config) { c.ClientID = id })
}

// WithThreadID sets the thread-id tag. The default is the client id.
func WithThreadID(id string) Option {
	return config.OptionFunc(func(c *config.Config) { c.ThreadID = id })
}

// WithGroupID sets the group-id tag. The default is the wrapped client's
// group. Without a group the tag is left out.
func WithGroupID(id string) Option {
	return config.OptionFunc(func(c *config.Config) { c.GroupID = id })
}

// WithBrokerID sets the broker-id tag of an application's own group
// coordinator. Other wrappers ignore it.
func WithBrokerID(id int32) Option {
	return config.OptionFunc(func(c *config.Config) { c.Broker = []attribute.KeyValue{semconv.BrokerID(id)} })
}

// WithAttributes adds attributes to every series, such as the cluster's name.
// It may be given more than once. A key must not shadow one of our tags, even
// as client.id or client_id, which Prometheus cannot tell from client-id.
func WithAttributes(attributes ...attribute.KeyValue) Option {
	return config.OptionFunc(func(c *config.Config) { c.Attributes = append(c.Attributes, attributes...) })
}

// WithWindow sets the length of one sample window of the -avg, -max and -min
// gauges. A sample counts for two to three windows. The default is 30 seconds.
func WithWindow(window time.Duration) Option {
	return config.OptionFunc(func(c *config.Config) { c.Window = window })
}

// WithRefreshInterval sets the time between the background look-ups that keep
// values true while the application is stuck. The default is 5 seconds. With 0
// there are no look-ups, and lag and lead move only when the application polls.
//
// Any other interval below 10 ms counts as that, and is reported once to
// [otel.Handle]: it is most likely a number that lacks its unit.
func WithRefreshInterval(interval time.Duration) Option {
	const floor = 10 * time.Millisecond
	warn := sync.OnceFunc(func() {
		otel.Handle(fmt.Errorf("kafka-otel: WithRefreshInterval: %v is too short, so %v is used: did you leave out a unit, such as time.Second?", interval, floor))
	})
	return config.OptionFunc(func(c *config.Config) {
		c.RefreshInterval = interval
		if 0 < interval && interval < floor {
			c.RefreshInterval = floor
			warn()
		}
	})
}

// WithStuckAfter sets for how long a step, such as a handler, a rebalance or a send, may make
// no progress. It is a warning after a fifth of that time, and critical after the whole. The
// default is 5 minutes. On a watcher it applies to every group.
func WithStuckAfter(limit time.Duration) Option {
	return config.OptionFunc(func(c *config.Config) { c.Limits.StuckAfter = &limit })
}

// WithMaxDelay sets how old the oldest unread or unfinished record may be before that is
// critical. A group that has no members, such as a nightly job's, is then down only once that time
// has passed. The default, 0, is no such limit. On a watcher it applies to every group.
func WithMaxDelay(delay time.Duration) Option {
	return config.OptionFunc(func(c *config.Config) { c.Limits.MaxDelay = &delay })
}

// WithLogger sets where problems are written: when one begins, turns critical or ends, with its record, its
// error and the stack that is blocked. A healthy service writes nothing. The default, also for nil, is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return config.OptionFunc(func(c *config.Config) { c.Logger = logger })
}

// WithPartitionTag sets whether series are per partition, which is the default.
// With false they are per topic: records-lag is the sum over the topic's owned
// partitions, and every other gauge is that of the worst one.
func WithPartitionTag(keep bool) Option {
	return config.OptionFunc(func(c *config.Config) { c.PartitionTag = keep })
}

// WithRecordLookups sets whether look-ups may read records, which counts
// toward the client's fetch quota. The default is true. Without them,
// transaction markers and aborted records at the end of a log count as lag.
func WithRecordLookups(allowed bool) Option {
	return config.OptionFunc(func(c *config.Config) { c.RecordLookups = allowed })
}

// WithChangelog says that a consumer rebuilds state from its topics. A partition is
// then restoring from its assignment until it has been read to the end that its log
// had at that time. Meanwhile it has the restore metrics, and no records-lag-time
// or records-lead-time, since old rows are no backlog. Other wrappers ignore it.
func WithChangelog(changelog bool) Option {
	return config.OptionFunc(func(c *config.Config) { c.Changelog = changelog })
}

// WithTracerProvider turns spans on: one for each record that is sent, whose context
// goes into the record's headers; one for each record or batch that is processed; and
// one for each rebalance callback. With nil, the default, there is no span and no trace
// header is touched, whatever the global provider is.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return config.OptionFunc(func(c *config.Config) { c.TracerProvider = provider })
}

// WithPropagator sets how a span's context is written to headers and read from them. The
// default, also for nil, is the global propagator, which does nothing until a program sets one.
func WithPropagator(propagator propagation.TextMapPropagator) Option {
	return config.OptionFunc(func(c *config.Config) { c.Propagator = propagator })
}

// WithMessagingMetrics sets whether consumers and producers also report OpenTelemetry's
// four messaging.* metrics, as of [semconv.MessagingSchemaURL]. The default is false.
func WithMessagingMetrics(report bool) Option {
	return config.OptionFunc(func(c *config.Config) { c.MessagingMetrics = report })
}

// WithPipelineLatency sets whether a record's first timestamp is carried on from service to service,
// in the header pipeline-start-ms. The default is false. It needs no spans.
//
// A consumer then reports pipeline-latency for each record that it processes, and puts that record's
// first timestamp, or a batch's oldest, into the handler's context. A producer adds the header to each
// record that is sent with such a context. So a service in the middle gives the option to both.
func WithPipelineLatency(carry bool) Option {
	return config.OptionFunc(func(c *config.Config) { c.PipelineLatency = carry })
}
