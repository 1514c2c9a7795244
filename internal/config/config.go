// Package config holds the settings behind the options of package otelkafka.
package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// Config is the result of a wrapper's options. An empty id was not given.
type Config struct {
	Provider        metric.MeterProvider
	ClientID        string
	ThreadID        string
	GroupID         string
	Broker          []attribute.KeyValue // the broker-id tag, if given
	Attributes      []attribute.KeyValue
	Window          time.Duration
	RefreshInterval time.Duration
	RecordLookups   bool
	PartitionTag    bool
	Changelog       bool
	Limits          Limits
	Logger          *slog.Logger // nil for the default

	// Brokers and PropertiesFile are how the client reaches its cluster, where that is known.
	// They are shown in a command, and Brokers tell two clusters apart. Nothing connects by them.
	Brokers        []string
	PropertiesFile string

	TracerProvider   trace.TracerProvider          // nil for no spans
	Propagator       propagation.TextMapPropagator // nil for the global one
	MessagingMetrics bool
	PipelineLatency  bool

	// ErrorCode returns the code in Kafka's protocol of one of the client's errors, or 0. It may be nil.
	ErrorCode func(err error) int16

	// Groups and Topics are the patterns that choose what a lag watcher reports.
	Groups, Topics Patterns

	// Owners says that a lag watcher reports the member that has each partition.
	Owners bool

	// GroupLimits replace Limits for some of a lag watcher's groups. A later one wins.
	GroupLimits []GroupLimits

	// Reservation is set if ClientID is being held for this wrapper.
	Reservation *Reservation

	// EveryBroker says that the wrapper reports under the broker-id of each broker that it finds.
	EveryBroker bool

	// FailuresUnseen says that the client does not show failed rebalances.
	FailuresUnseen bool

	// MayBeUnused says that an adapter has made the tracker in case the application
	// needs it, so it has no series before its first record.
	MayBeUnused bool

	// Pending is where an adapter keeps its producer's records, and TakeOutcomes is given the calls that count them.
	// The two stand in for a produce tracker's Begin and End, whose result the clients have no room for.
	Pending      Pending
	TakeOutcomes func(Outcomes)
}

// Limits are the times by which the verdict judges. One that is nil was not given.
type Limits struct{ StuckAfter, MaxDelay *time.Duration }

// GroupLimits are the limits of the groups that match a regular expression.
type GroupLimits struct {
	Pattern string
	Limits
}

// Check returns the error of a limit that was given and makes no sense.
func (l Limits) Check() error {
	if l.StuckAfter != nil && *l.StuckAfter <= 0 {
		return fmt.Errorf("WithStuckAfter: the limit must be above 0, got %v", *l.StuckAfter)
	}
	if l.MaxDelay != nil && *l.MaxDelay < 0 {
		return fmt.Errorf("WithMaxDelay: the delay must be 0 (none) or more, got %v", *l.MaxDelay)
	}
	for _, limit := range []*time.Duration{l.StuckAfter, l.MaxDelay} {
		if limit != nil && 0 < *limit && *limit < time.Millisecond {
			return fmt.Errorf("a limit of %v is too short for WithStuckAfter or WithMaxDelay: did you leave out a unit, such as time.Minute?", *limit)
		}
	}
	return nil
}

// Reservation stands for one reserved client id, by its address. Values of no
// size could share one.
type Reservation struct{ _ byte }

// Option changes a Config.
type Option interface{ apply(c *Config) }

// OptionFunc makes an Option of a function.
type OptionFunc func(c *Config)

func (f OptionFunc) apply(c *Config) { f(c) }

// apply lets an adapter hand its whole Config on as one option.
func (c Config) apply(to *Config) { *to = c }

// Apply applies opts to c, without any check.
func Apply[O Option](c *Config, opts []O) {
	for _, opt := range opts {
		if !IsNil(opt) {
			opt.apply(c)
		}
	}
}

// New applies opts to the defaults and checks the result.
func New[O Option](opts []O) (Config, error) {
	c := Config{Window: 30 * time.Second, RefreshInterval: 5 * time.Second, RecordLookups: true, PartitionTag: true, Owners: true}
	Apply(&c, opts)
	if IsNil(c.Provider) {
		c.Provider = otel.GetMeterProvider()
	}
	if IsNil(c.TracerProvider) {
		c.TracerProvider = nil
	}
	if IsNil(c.Propagator) {
		c.Propagator = nil
	}
	if c.Window <= 0 {
		return Config{}, fmt.Errorf("WithWindow: the window must be above 0, got %v", c.Window)
	}
	if c.RefreshInterval < 0 {
		return Config{}, fmt.Errorf("WithRefreshInterval: the interval must be 0 (off) or more, got %v", c.RefreshInterval)
	}
	err := c.Limits.Check()
	if err != nil {
		return Config{}, err
	}
	if c.Attributes, err = exportable(c.Attributes); err != nil {
		return Config{}, fmt.Errorf("WithAttributes: %w", err)
	}
	return c, nil
}

// Client returns the client id, which defaults to the program's name.
func (c Config) Client() string {
	if c.ClientID != "" || len(os.Args) == 0 {
		return cmp.Or(c.ClientID, "unknown")
	}
	return filepath.Base(os.Args[0])
}

// ClientTags returns the tags of a client's series, followed by more.
func (c Config) ClientTags(more ...attribute.KeyValue) attribute.Set {
	tags := slices.Concat(c.Attributes, more, []attribute.KeyValue{semconv.ClientID(c.Client())})
	if c.GroupID != "" {
		tags = append(tags, semconv.GroupID(c.GroupID))
	}
	return attribute.NewSet(tags...)
}

// ThreadTags returns the tags of a thread's series, followed by more.
func (c Config) ThreadTags(more ...attribute.KeyValue) attribute.Set {
	return c.ClientTags(append(slices.Clip(more), semconv.ThreadID(cmp.Or(c.ThreadID, c.Client())))...)
}

// IsNil reports whether v is nil, or an interface that holds a nil pointer or function.
func IsNil[T any](v T) bool {
	value := reflect.ValueOf(v)
	return !value.IsValid() || (value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil()
}
