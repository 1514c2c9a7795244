package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
)

// otlpReaders returns one if the environment has an endpoint, and does not choose other exporters alone.
func otlpReaders(ctx context.Context) ([]sdkmetric.Reader, error) {
	endpoint := strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") + os.Getenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"))
	exporters := strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_METRICS_EXPORTER")))
	if endpoint == "" || exporters != "" && !strings.Contains(exporters, "otlp") {
		return nil, nil
	}
	// -listen alone decides about Prometheus, and package otlp would serve it a second time.
	if err := os.Setenv("OTEL_METRICS_EXPORTER", "otlp"); err != nil {
		return nil, err
	}
	return otlp.NewReaders(ctx)
}

func newResource(ctx context.Context) *resource.Resource {
	// An error comes with all that could be read, and the provider reports it as it reads the variables again.
	service, _ := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "kafka-otel"), attribute.String("service.version", otelkafka.Version()),
		attribute.String("service.instance.id", uuid.NewString()),
	), resource.WithTelemetrySDK(), resource.WithFromEnv())
	return service
}

// newProvider has no limit on series, and keeps no exemplars.
func newProvider(service *resource.Resource, readers ...sdkmetric.Reader) *sdkmetric.MeterProvider {
	opts := []sdkmetric.Option{
		sdkmetric.WithResource(service), sdkmetric.WithCardinalityLimit(0), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter),
		sdkmetric.WithView(sdkmetric.NewView(sdkmetric.Instrument{Name: "*"}, sdkmetric.Stream{
			ExemplarReservoirProviderSelector: func(sdkmetric.Aggregation) exemplar.ReservoirProvider {
				return func(attribute.Set) exemplar.Reservoir { return noExemplars{} }
			},
		})),
	}
	for _, reader := range readers {
		opts = append(opts, sdkmetric.WithReader(reader))
	}
	return sdkmetric.NewMeterProvider(opts...)
}

// noExemplars stands in for the SDK's reservoir. Even with exemplars off, that takes
// room for one on each CPU, for every series at every collection.
type noExemplars struct{}

func (noExemplars) Offer(context.Context, time.Time, exemplar.Value, []attribute.KeyValue) {}

func (noExemplars) Collect(to *[]exemplar.Exemplar) { *to = nil }
