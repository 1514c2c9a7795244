package scrape

import (
	"compress/gzip"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func get(t *testing.T, handler http.Handler, encoding string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	handler.ServeHTTP(response, request)
	return response
}

// lines returns those of a page in order, with each value in one spelling.
func lines(t *testing.T, page string) (all []string) {
	for line := range strings.SplitSeq(strings.TrimSpace(page), "\n") {
		if i := strings.LastIndex(line, " ") + 1; line[0] != '#' {
			line = line[:i] + strconv.FormatFloat(testkit.Must(strconv.ParseFloat(line[i:], 64))(t), 'g', -1, 64)
		}
		all = append(all, line)
	}
	slices.Sort(all)
	return all
}

func TestAPageIsThatOfOpenTelemetrysExporter(t *testing.T) {
	ours, registry := New(), prometheus.NewRegistry()
	meter := sdkmetric.NewMeterProvider(
		sdkmetric.WithResource(resource.NewSchemaless(attribute.String("service.name", "kafka-otel"))), sdkmetric.WithReader(ours.Reader),
		sdkmetric.WithReader(testkit.Must(exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo()))(t)),
	).Meter("test")
	for _, m := range semconv.Catalogue() {
		gauge := testkit.Must(meter.Float64Gauge(m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description)))(t)
		for i, value := range []float64{0, -800, 0.125, 1e-7, 1 << 53, 1e30, math.Inf(1)} {
			gauge.Record(t.Context(), value, metric.WithAttributes(semconv.GroupID("a \"b\" \\n\n{é}"), semconv.Partition(int32(i))))
		}
	}
	testkit.Must(meter.Int64Gauge("whole", metric.WithDescription("two\nlines \\")))(t).Record(t.Context(), -3, metric.WithAttributes(semconv.BrokerID(1)))

	page := get(t, ours, "").Body.String()
	assert.Equal(t, lines(t, get(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "").Body.String()), lines(t, page))
	compressed := get(t, ours, "gzip")
	assert.Equal(t, "gzip", compressed.Header().Get("Content-Encoding"))
	assert.Equal(t, page, string(testkit.Must(io.ReadAll(testkit.Must(gzip.NewReader(compressed.Body))(t)))(t)))
}

func TestNoTagFailsAScrape(t *testing.T) {
	ours := New()
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(ours.Reader)).Meter("test")
	testkit.Must(meter.Int64Gauge("lag"))(t).Record(t.Context(), 1, metric.WithAttributes(attribute.String("a.b", "x\xffy"), attribute.String("a_b", "2")))
	assert.Contains(t, get(t, ours, "").Body.String(), "\nlag{a_b=\"x\uFFFDy\"} 1\n")

	testkit.Must(meter.Int64Counter("sent"))(t).Add(t.Context(), 1)
	response := get(t, ours, "gzip")
	require.Equal(t, http.StatusInternalServerError, response.Code)
	assert.Equal(t, "sent is no gauge\n", response.Body.String())
}
