package testkit

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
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

// Points collects, and returns the series of the gauges and counters, ordered by name and tags.
func (c *Collector) Points(t testing.TB) (points otelkafkatest.Points) {
	c.Collect(t)
	for _, scope := range c.Result.ScopeMetrics {
		for _, m := range scope.Metrics {
			base := otelkafkatest.Point{Scope: scope.Scope.Name, Name: m.Name, Unit: m.Unit}
			switch data := m.Data.(type) {
			case metricdata.Gauge[int64]:
				points = appendPoints(points, base, data.DataPoints)
			case metricdata.Gauge[float64]:
				points = appendPoints(points, base, data.DataPoints)
			case metricdata.Sum[int64]:
				points = appendPoints(points, base, data.DataPoints)
			}
		}
	}
	return points.Sorted()
}

func appendPoints[N int64 | float64](to otelkafkatest.Points, p otelkafkatest.Point, from []metricdata.DataPoint[N]) otelkafkatest.Points {
	for _, point := range from {
		p.Tags, p.Value = point.Attributes, float64(point.Value)
		to = append(to, p)
	}
	return to
}
