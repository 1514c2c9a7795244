package status_test

import (
	"fmt"
	"net/http"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/otelkafka/status"
)

func Example() {
	page := status.New()
	// Make this the global provider, or give it to the wrappers. With otlp.NewMeterProvider, use otlp.WithReader.
	sdkmetric.NewMeterProvider(sdkmetric.WithReader(page.Reader()), sdkmetric.WithCardinalityLimit(0))

	mux := http.NewServeMux() // the one that the service has for its operators
	mux.Handle("/kafka/", page)

	fmt.Print(request(mux, http.MethodGet, "/kafka/healthz").Body)
	// Output: ok
}
