// Package otelkafkatest reads metrics in memory, for tests.
package otelkafkatest

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Reader collects from a provider of its own, which has no limit on series. It
// starts no goroutine, needs no shutdown, and is safe for concurrent use.
type Reader struct {
	reader   *sdkmetric.ManualReader
	provider *sdkmetric.MeterProvider
}

// NewReader returns a Reader with no metrics yet.
func NewReader() *Reader { return NewReaders(1)[0] }

// NewReaders returns n independent readers of one provider.
func NewReaders(n int) []*Reader {
	readers := make([]*Reader, n)
	opts := []sdkmetric.Option{sdkmetric.WithCardinalityLimit(0)}
	for i := range readers {
		readers[i] = &Reader{reader: sdkmetric.NewManualReader()}
		opts = append(opts, sdkmetric.WithReader(readers[i].reader))
	}
	provider := instrument.Unlimited(sdkmetric.NewMeterProvider(opts...))
	for _, r := range readers {
		r.provider = provider
	}
	return readers
}

// Provider returns the provider that r collects from.
func (r *Reader) Provider() metric.MeterProvider { return r.provider }

// Option makes a wrapper report to r.
func (r *Reader) Option() otelkafka.Option { return otelkafka.WithMeterProvider(r.provider) }

// Collect returns every data point there is now, ordered by name and tags.
// Errors from other libraries' callbacks go to [otel.Handle].
func (r *Reader) Collect() Points {
	var collected metricdata.ResourceMetrics
	if err := r.reader.Collect(context.Background(), &collected); err != nil {
		otel.Handle(err)
	}
	var points Points
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			base := Point{Scope: scope.Scope.Name, Name: m.Name, Unit: m.Unit}
			points = appendData[int64](points, base, m.Data)
			points = appendData[float64](points, base, m.Data)
		}
	}
	return points.Sorted()
}

func appendData[N int64 | float64](points Points, p Point, data metricdata.Aggregation) Points {
	var numbers []metricdata.DataPoint[N]
	switch data := data.(type) {
	case metricdata.Gauge[N]:
		numbers = data.DataPoints
	case metricdata.Sum[N]:
		numbers = data.DataPoints
	case metricdata.Histogram[N]:
		for _, h := range data.DataPoints {
			p.Tags, p.Value, p.Count = h.Attributes, float64(h.Sum), h.Count
			points = append(points, p)
		}
	}
	for _, n := range numbers {
		p.Tags, p.Value = n.Attributes, float64(n.Value)
		points = append(points, p)
	}
	return points
}
