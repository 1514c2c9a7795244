package overview

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Reader makes readings, one at a time.
type Reader struct {
	// SDK is for the provider.
	SDK *sdkmetric.ManualReader

	limit     time.Duration
	collected metricdata.ResourceMetrics // kept for its memory
	finder    instrument.Finder

	asked atomic.Int64 // how often the SDK has asked it how to aggregate an up-down counter
}

// probes numbers the instruments of isOf, since the SDK asks only about one that is new.
var probes atomic.Uint64

// NewReader returns a Reader. A limit above 0 replaces the one after which each client's steps are stuck.
func NewReader(limit time.Duration) *Reader {
	r := &Reader{limit: limit}
	r.SDK = sdkmetric.NewManualReader(sdkmetric.WithAggregationSelector(r.observedOnly))
	return r
}

// observedOnly drops what the SDK would have to add up for this reader at every
// call of the application. Gauges stay, since a wrapper asks one whether anybody reads.
func (r *Reader) observedOnly(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	switch kind {
	case sdkmetric.InstrumentKindObservableGauge, sdkmetric.InstrumentKindObservableCounter, sdkmetric.InstrumentKindGauge:
		return sdkmetric.DefaultAggregationSelector(kind)
	case sdkmetric.InstrumentKindUpDownCounter:
		r.asked.Add(1)
	default:
	}
	return sdkmetric.AggregationDrop{}
}

// isOf reports whether this Reader is one of provider's. A provider asks each of its readers about a new
// instrument, even one that a View drops. It takes two, since another library may be making one at that moment.
// They are never recorded to, and so never exported.
func (r *Reader) isOf(provider metric.MeterProvider) bool {
	meter := provider.Meter(instrument.ScopePrefix + "status")
	for range 2 {
		before := r.asked.Load()
		if _, err := meter.Int64UpDownCounter("kafka-otel-probe-" + strconv.FormatUint(probes.Add(1), 10)); err != nil || r.asked.Load() == before {
			return false
		}
	}
	return true
}

// Cases returns what is wrong now, without a collection. There are none until a
// [Reader.Read] has found the provider's wrappers. Any goroutine may call it.
func (r *Reader) Cases() (cases []instrument.Case) {
	for _, hub := range r.finder.Hubs() {
		cases = append(cases, hub.Case(r.limit))
	}
	return cases
}

// Rejudge returns the rows of r with a later verdict, from [Reader.Cases]. Any goroutine may call it.
func (r *Reading) Rejudge(cases []instrument.Case) *Reading {
	next := *r
	next.judge(cases, everySubject)
	return &next
}

func everySubject(*verdict.Subject) bool { return true }

// Empty returns a reading with no rows, for when no collection ends.
func Empty(now time.Time) *Reading { return gather(new(metricdata.ResourceMetrics), now, 0) }

// Read collects. The error is that of a reader without a provider, or after its shutdown.
func (r *Reader) Read() (*Reading, error) {
	// A collection that is cut short would leave its values to the next, so it has no deadline.
	err := report.Guard(func() error { return r.SDK.Collect(r.finder.Context(context.Background()), &r.collected) })
	if errors.Is(err, sdkmetric.ErrReaderNotRegistered) || errors.Is(err, sdkmetric.ErrReaderShutdown) || errors.Is(err, report.ErrPanic) {
		return nil, err
	}
	if err != nil { // It is from another library's callback, and our values are whole.
		report.Latest.Handle(err)
	}
	if len(r.finder.Hubs()) == 0 {
		r.finder.Search(r.isOf)
	}
	reading := gather(&r.collected, time.Now(), r.limit)
	cases := r.Cases()
	reading.judgeGroups(cases, reading.judge(cases, everySubject))
	if reading.groupSumsCut {
		reading.recountGroups()
	}
	return reading, nil
}
