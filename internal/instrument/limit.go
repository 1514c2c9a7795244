package instrument

import (
	"fmt"
	"reflect"
	"runtime"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
)

// DefaultSeriesLimit is where the SDK starts to fold a metric's series into one.
const DefaultSeriesLimit = 2000

// TooManySeries is the warning for a metric that has reached DefaultSeriesLimit.
func TooManySeries(n int) error {
	return fmt.Errorf("kafka-otel: a metric has %d series, and since v1.44 the SDK by default folds all past %d into one wrong value: "+
		"unless you have done so, give your MeterProvider sdkmetric.WithCardinalityLimit(0), or use otelkafka.WithPartitionTag(false)",
		n, DefaultSeriesLimit)
}

// unlimited has the addresses of providers, so that it keeps none alive.
var unlimited sync.Map

// Unlimited notes that provider has no limit on series, which cannot be asked
// of a provider, and returns it.
func Unlimited[P any](provider *P) *P {
	address, token := reflect.ValueOf(provider).Pointer(), new(byte)
	unlimited.Store(address, token)
	runtime.AddCleanup(provider, func(address uintptr) { unlimited.CompareAndDelete(address, token) }, address)
	return provider
}

// IsUnlimited reports whether provider is known to have no limit on series.
func IsUnlimited(provider metric.MeterProvider) bool {
	value := reflect.ValueOf(identity.Destination(provider))
	if value.Kind() != reflect.Pointer {
		return false
	}
	_, found := unlimited.Load(value.Pointer())
	return found
}
