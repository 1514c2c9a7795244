package otlp

import (
	"context"
	"errors"
	"slices"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// batchPoints keeps a request under the 4 MiB that receivers take by default,
// for points of up to 2 KiB. A request over the limit is lost whole.
const batchPoints = 2048

// batching sends at most limit points a request. The SDK can do that only
// since v1.47, and calling its option would force that version on every user.
type batching struct {
	sdkmetric.Exporter
	limit int
}

func (b batching) Export(ctx context.Context, all *metricdata.ResourceMetrics) (err error) {
	batch, points := metricdata.ResourceMetrics{Resource: all.Resource}, 0
	for _, scope := range all.ScopeMetrics {
		for _, m := range scope.Metrics {
			for _, part := range split(m.Data, b.limit) {
				if points+part.points > b.limit {
					// One refused request must not cost the others.
					if err = errors.Join(err, b.Exporter.Export(ctx, &batch)); ctx.Err() != nil {
						return errors.Join(err, ctx.Err())
					}
					batch.ScopeMetrics, points = nil, 0
				}
				if n := len(batch.ScopeMetrics); n == 0 || batch.ScopeMetrics[n-1].Scope != scope.Scope {
					batch.ScopeMetrics = append(batch.ScopeMetrics, metricdata.ScopeMetrics{Scope: scope.Scope})
				}
				last := &batch.ScopeMetrics[len(batch.ScopeMetrics)-1]
				m.Data, points = part.data, points+part.points
				last.Metrics = append(last.Metrics, m)
			}
		}
	}
	return errors.Join(err, b.Exporter.Export(ctx, &batch))
}

// part is some of a metric's points.
type part struct {
	data   metricdata.Aggregation
	points int
}

// split leaves whole a kind of data that the SDK does not make.
func split(data metricdata.Aggregation, limit int) []part {
	if parts := append(splitOf[int64](data, limit), splitOf[float64](data, limit)...); len(parts) > 0 {
		return parts
	}
	return []part{{data, 1}}
}

func splitOf[N int64 | float64](data metricdata.Aggregation, limit int) []part {
	switch data := data.(type) {
	case metricdata.Gauge[N]:
		return chunks(&data, &data.DataPoints, limit)
	case metricdata.Sum[N]:
		return chunks(&data, &data.DataPoints, limit)
	case metricdata.Histogram[N]:
		return chunks(&data, &data.DataPoints, limit)
	case metricdata.ExponentialHistogram[N]:
		return chunks(&data, &data.DataPoints, limit)
	default:
		return nil
	}
}

// chunks returns copies of data, whose field points has one chunk in each.
func chunks[A metricdata.Aggregation, P any](data *A, points *[]P, limit int) (parts []part) {
	for chunk := range slices.Chunk(*points, limit) {
		*points = chunk
		parts = append(parts, part{*data, len(chunk)})
	}
	return parts
}
