// Package otlp builds a MeterProvider that exports over OTLP, in one call.
//
// It obeys the standard OTEL_* environment variables, and options override
// them. A setting that cannot work is an error, not a silent default.
package otlp

import (
	"context"
	"fmt"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
)

// batchPoints keeps a request under the 4 MiB that receivers take by default,
// for points of up to 2 KiB. A request over the limit is lost whole.
const batchPoints = 2048

type settings struct {
	endpoint, protocol string
	interval           *time.Duration
	provider           []sdkmetric.Option
}

// Option configures [NewMeterProvider] or [NewReader].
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

// WithJavaAgentNames exports the consumer metrics under the names that the
// OpenTelemetry Java agent uses; see [views.JavaAgent].
func WithJavaAgentNames() Option { return WithViews(views.JavaAgent()) }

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
	// The instance id keeps replicas with equal client ids apart.
	service, err := resource.New(ctx, resource.WithService(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("otlp: OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	reader, err := NewReader(ctx, opts...)
	if err != nil {
		return nil, err
	}
	return instrument.Unlimited(sdkmetric.NewMeterProvider(append(apply(opts).provider,
		sdkmetric.WithReader(reader), sdkmetric.WithResource(service), sdkmetric.WithCardinalityLimit(0))...)), nil
}

// NewReader returns the exporting half of [NewMeterProvider], for a provider
// of your own, so options about readers and views do nothing here. If the
// environment turns export off, the reader sends nothing.
func NewReader(ctx context.Context, opts ...Option) (sdkmetric.Reader, error) {
	reader, err := newReader(ctx, apply(opts))
	if err != nil {
		return nil, fmt.Errorf("otlp: %w", err)
	}
	return reader, nil
}

func newReader(ctx context.Context, s settings) (sdkmetric.Reader, error) {
	if off, err := exportIsOff(); off || err != nil {
		return sdkmetric.NewManualReader(), err
	}
	if err := checkEnvironment(); err != nil {
		return nil, err
	}
	var options []sdkmetric.PeriodicReaderOption
	if variable(batchSizeVariable).value == "" {
		options = append(options, sdkmetric.WithMaxExportBatchSize(batchPoints))
	}
	if s.interval != nil {
		if *s.interval <= 0 {
			return nil, fmt.Errorf("WithInterval: the interval must be above 0, got %v", *s.interval)
		}
		options = append(options, sdkmetric.WithInterval(*s.interval))
	}
	to, err := findDestination(s)
	if err != nil {
		return nil, err
	}
	exporter, err := to.exporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("create the exporter: %w", err)
	}
	return sdkmetric.NewPeriodicReader(exporter, options...), nil
}
