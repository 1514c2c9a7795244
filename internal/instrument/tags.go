package instrument

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Observing returns tags as options for an observation. Keeping the slice,
// not just the option, is what saves an allocation on each call.
func Observing(tags attribute.Set) []metric.ObserveOption {
	return []metric.ObserveOption{metric.WithAttributeSet(tags)}
}

// Milliseconds converts d and keeps the fraction.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
