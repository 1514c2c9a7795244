package overview

import (
	"context"
	"errors"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

// DefaultLimit is how long a step may take before it counts as stuck. The alerts have the same.
const DefaultLimit = 5 * time.Minute

// Reader makes readings, one at a time.
type Reader struct {
	// SDK is for the provider.
	SDK *sdkmetric.ManualReader

	limit     time.Duration
	collected metricdata.ResourceMetrics // kept for its memory
	history   history
}

// NewReader returns a Reader for which a step is stuck after limit.
func NewReader(limit time.Duration) *Reader {
	return &Reader{
		SDK:   sdkmetric.NewManualReader(sdkmetric.WithAggregationSelector(observedOnly)),
		limit: limit, history: history{states: map[subject]time.Time{}},
	}
}

// observedOnly drops what the SDK would have to add up for this reader at every
// call of the application. Gauges stay, since a wrapper asks one whether anybody reads.
func observedOnly(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	switch kind {
	case sdkmetric.InstrumentKindObservableGauge, sdkmetric.InstrumentKindObservableCounter, sdkmetric.InstrumentKindGauge:
		return sdkmetric.DefaultAggregationSelector(kind)
	default:
		return sdkmetric.AggregationDrop{}
	}
}

// Read collects. The error is that of a reader without a provider, or after its shutdown.
func (r *Reader) Read() (*Reading, error) {
	// A collection that is cut short would leave its values to the next, so it has no deadline.
	err := report.Guard(func() error { return r.SDK.Collect(context.Background(), &r.collected) })
	if errors.Is(err, sdkmetric.ErrReaderNotRegistered) || errors.Is(err, sdkmetric.ErrReaderShutdown) || errors.Is(err, report.ErrPanic) {
		return nil, err
	}
	if err != nil { // It is from another library's callback, and our values are whole.
		report.Latest.Handle(err)
	}
	reading := gather(&r.collected, time.Now(), r.limit)
	r.history.add(reading, r.limit)
	reading.Problems = diagnose(reading, &r.history, r.limit)
	return reading, nil
}
