package testkit

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Collector collects as an exporting reader does, into memory that it reuses.
// Unlike a test reader it adds no cost of its own.
type Collector struct {
	Provider *sdkmetric.MeterProvider
	Result   metricdata.ResourceMetrics
	reader   *sdkmetric.ManualReader
}

// NewCollector returns a Collector with no limit on series, unless opts set one.
func NewCollector(opts ...sdkmetric.Option) *Collector {
	reader := sdkmetric.NewManualReader()
	opts = append([]sdkmetric.Option{sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(0)}, opts...)
	return &Collector{Provider: sdkmetric.NewMeterProvider(opts...), reader: reader}
}

// Option makes a wrapper report to c.
func (c *Collector) Option() otelkafka.Option { return otelkafka.WithMeterProvider(c.Provider) }

// Collect fills Result.
func (c *Collector) Collect(t testing.TB) {
	if err := c.reader.Collect(context.Background(), &c.Result); err != nil {
		require.NoError(t, err)
	}
}

// Benchmark times collections, once the SDK's buffers have grown.
func (c *Collector) Benchmark(b *testing.B) {
	for range 3 {
		c.Collect(b)
	}
	b.ReportAllocs()
	for b.Loop() {
		c.Collect(b)
	}
}
