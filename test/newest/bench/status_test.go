//go:build unix

package bench

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// BenchmarkStatusRequest sets a request against one export's collection, at 10,000 partitions.
func BenchmarkStatusRequest(b *testing.B) {
	page := status.New()
	collector := testkit.NewCollector(sdkmetric.WithReader(page.Reader()))
	newTracker(b, collector, 10_000)
	request := func(name, path string) contender {
		return contender{name, 1, func() cost {
			response, began := httptest.NewRecorder(), time.Now()
			spent := measure(func() {
				page.ServeHTTP(response, httptest.NewRequestWithContext(b.Context(), http.MethodGet, path, nil))
			})
			require.Equal(b, http.StatusOK, response.Code)
			time.Sleep(5 * time.Since(began)) // A request that came sooner would be given the same reading.
			return spent
		}}
	}
	compare(b, repeating("collection", 1, 1, func() { collector.Collect(b) }),
		request("page", "/"), request("json", "/status.json"), request("health", "/healthz"))
}

// BenchmarkStatusRecording is the processing of one record, without and with the page's reader.
func BenchmarkStatusRecording(b *testing.B) {
	processing := func(name string, opts ...sdkmetric.Option) contender {
		tracker := testkit.Must(process.NewTracker(testkit.NewCollector(opts...).Option()))(b)
		b.Cleanup(func() { require.NoError(b, tracker.Close()) })
		record := process.Record{Topic: topic, Timestamp: time.Now()}
		return repeating(name, 100_000, 1, func() {
			_, work := tracker.Begin(b.Context(), record)
			work.End(nil)
		})
	}
	compare(b, processing("without"), processing("with", sdkmetric.WithReader(status.New().Reader())))
}
