package instrument

import (
	"errors"
	"fmt"
	"sync"
	"weak"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// catalogue is needed only while wrappers are made. It is held weakly, so
// that the application's garbage collector does not go through it for ever after.
var catalogue struct {
	sync.Mutex
	metrics weak.Pointer[[]semconv.Metric]
}

func define(name string, kind semconv.Kind) (semconv.Metric, error) {
	catalogue.Lock()
	defer catalogue.Unlock()
	metrics := catalogue.metrics.Value()
	if metrics == nil {
		metrics = new(semconv.Catalogue())
		catalogue.metrics = weak.Make(metrics)
	}
	for i := range *metrics {
		if m := &(*metrics)[i]; m.Name == name && m.Kind == kind {
			return *m, nil
		}
	}
	return semconv.Metric{}, fmt.Errorf("the catalogue has no %s %q", kind, name)
}

// NewHistogram makes the catalogue's histogram of that name.
func NewHistogram(meter metric.Meter, name string) (metric.Float64Histogram, error) {
	m, undefined := define(name, semconv.Histogram)
	histogram, err := meter.Float64Histogram(name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description),
		metric.WithExplicitBucketBoundaries(m.Buckets...))
	return histogram, errors.Join(undefined, err)
}

// NewCounter makes the catalogue's counter of that name as a synchronous one, whose series never end.
func NewCounter(meter metric.Meter, name string) (metric.Int64Counter, error) {
	m, undefined := define(name, semconv.Counter)
	counter, err := meter.Int64Counter(name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description))
	return counter, errors.Join(undefined, err)
}
