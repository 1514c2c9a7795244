// Package otlp builds a MeterProvider in one call. It exports over OTLP, unless
// OTEL_METRICS_EXPORTER asks for Prometheus or the console.
//
// It obeys the standard OTEL_* environment variables, and options override
// them. As the specification says, a value that is not understood is reported
// to [otel.Handle] and ignored. An endpoint that cannot work is an error.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/stdout/stdoutmetric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
)

type settings struct {
	endpoint, protocol string
	interval           *time.Duration
	provider           []sdkmetric.Option

	javaAgentNames, essential bool
}

// Option configures [NewMeterProvider], [NewReader] or [NewReaders].
type Option func(*settings)

// WithEndpoint sets where to export, as OTEL_EXPORTER_OTLP_ENDPOINT does. The
// default is localhost, without TLS, on the protocol's usual port.
func WithEndpoint(endpoint string) Option { return func(s *settings) { s.endpoint = endpoint } }

// WithProtocol chooses "grpc", the default, or "http/protobuf".
func WithProtocol(protocol string) Option { return func(s *settings) { s.protocol = protocol } }

// WithInterval sets the time between exports. The default is one minute.
func WithInterval(interval time.Duration) Option { return func(s *settings) { s.interval = &interval } }

// WithReader gives the provider another reader, such as a Prometheus exporter
// or a second destination from [NewReader].
func WithReader(reader sdkmetric.Reader) Option {
	return func(s *settings) {
		if reader != nil {
			s.provider = append(s.provider, sdkmetric.WithReader(reader))
		}
	}
}

// WithViews gives the provider views.
func WithViews(more ...sdkmetric.View) Option {
	return func(s *settings) { s.provider = append(s.provider, sdkmetric.WithView(more...)) }
}

// WithJavaAgentNames exports the client metrics under the names that the
// OpenTelemetry Java agent uses; see [views.JavaAgent].
func WithJavaAgentNames() Option { return func(s *settings) { s.javaAgentNames = true } }

// WithEssentialMetrics exports far fewer series, for a backend that bills for each; see [views.Essential].
// It works together with [WithJavaAgentNames]. A metric that a view of [WithViews] matches is still exported.
func WithEssentialMetrics() Option { return func(s *settings) { s.essential = true } }

// ownViews has one view at most, since with two the SDK would export under the agent's name what the other drops.
func (s settings) ownViews() []sdkmetric.View {
	switch {
	case s.essential && s.javaAgentNames:
		return []sdkmetric.View{views.EssentialJavaAgent()}
	case s.essential:
		return []sdkmetric.View{views.Essential()}
	case s.javaAgentNames:
		return []sdkmetric.View{views.JavaAgent()}
	default:
		return nil
	}
}

func apply(opts []Option) settings {
	var s settings
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	return s
}

// NewMeterProvider returns a provider that exports periodically, with no limit
// on series. It does not wait for the receiver, and does not become the global
// provider. Call its Shutdown before the program exits, to send the last values.
func NewMeterProvider(ctx context.Context, opts ...Option) (*sdkmetric.MeterProvider, error) {
	readers, err := NewReaders(ctx, opts...)
	if err != nil {
		return nil, err
	}
	// The instance id keeps replicas with equal client ids apart. An error comes
	// with all that could be read, and the provider reports it as it reads the variables again.
	instance := resource.WithAttributes(
		attribute.String("service.name", "unknown_service:"+config.Config{}.Client()), attribute.String("service.instance.id", uuid.NewString()))
	service, _ := resource.New(ctx, instance, resource.WithTelemetrySDK(), resource.WithFromEnv())
	s := apply(opts)
	// Our view comes after the application's, since of two streams with one name the SDK keeps the first.
	options := slices.Concat(s.provider, []sdkmetric.Option{
		sdkmetric.WithView(s.ownViews()...), sdkmetric.WithResource(service), sdkmetric.WithCardinalityLimit(0),
	})
	for _, reader := range readers {
		options = append(options, sdkmetric.WithReader(reader))
	}
	return instrument.Unlimited(sdkmetric.NewMeterProvider(options...)), nil
}

// NewReaders returns the exporting half of [NewMeterProvider], for a provider
// of your own, so options about readers and views do nothing here. There is one
// reader for each exporter in OTEL_METRICS_EXPORTER, and none if export is off.
func NewReaders(ctx context.Context, opts ...Option) (readers []sdkmetric.Reader, _ error) {
	s, chosen := apply(opts), chosenExporters()
	for _, name := range exporters {
		if !chosen[name] {
			continue
		}
		reader, err := s.newReader(ctx, name)
		if err != nil {
			for _, made := range readers {
				err = errors.Join(err, made.Shutdown(ctx))
			}
			return nil, err
		}
		readers = append(readers, reader)
	}
	return readers, nil
}

// NewReader is like [NewReaders], for one destination: the one that
// [WithEndpoint] names, or else the first of otlp, prometheus and console that
// the environment asks for. If export is off, the reader records nothing.
func NewReader(ctx context.Context, opts ...Option) (sdkmetric.Reader, error) {
	s, chosen := apply(opts), chosenExporters()
	if len(chosen) > 0 && s.endpoint != "" {
		return s.newReader(ctx, toOTLP)
	}
	if len(chosen) > 1 {
		otel.Handle(errors.New("kafka-otel: otlp: OTEL_METRICS_EXPORTER names several exporters, and NewReader makes one: use NewReaders"))
	}
	for _, name := range exporters {
		if chosen[name] {
			return s.newReader(ctx, name)
		}
	}
	drop := func(sdkmetric.InstrumentKind) sdkmetric.Aggregation { return sdkmetric.AggregationDrop{} }
	return sdkmetric.NewManualReader(sdkmetric.WithAggregationSelector(drop)), nil
}

func (s settings) newReader(ctx context.Context, exporter string) (reader sdkmetric.Reader, err error) {
	if exporter == toPrometheus {
		reader, err = newScraped(ctx)
	} else {
		reader, err = s.newPeriodic(ctx, exporter)
	}
	if err != nil {
		return nil, fmt.Errorf("otlp: %w", err)
	}
	return reader, nil
}

func (s settings) newPeriodic(ctx context.Context, name string) (_ sdkmetric.Reader, err error) {
	if s.interval == nil {
		s.interval = new(time.Duration(variable("OTEL_METRIC_EXPORT_INTERVAL").number("milliseconds", 1, 60_000)) * time.Millisecond)
	}
	if *s.interval <= 0 {
		return nil, fmt.Errorf("WithInterval: the interval must be above 0, got %v", *s.interval)
	}
	var exporter sdkmetric.Exporter
	if name == toConsole {
		exporter, err = stdoutmetric.New(stdoutmetric.WithWriter(os.Stdout))
	} else {
		exporter, err = s.newOTLP(ctx)
	}
	if err != nil {
		return nil, err
	}
	timeout := variable("OTEL_METRIC_EXPORT_TIMEOUT").timeout(30 * time.Second)
	return sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithInterval(*s.interval), sdkmetric.WithTimeout(timeout)), nil
}

func (s settings) newOTLP(ctx context.Context) (sdkmetric.Exporter, error) {
	to, err := findDestination(s)
	if err != nil {
		return nil, err
	}
	exporter, err := to.exporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("create the exporter: %w", err)
	}
	return batching{exporter, int(variable("OTEL_METRIC_EXPORT_MAX_BATCH_SIZE").number("points", 1, batchPoints))}, nil
}
