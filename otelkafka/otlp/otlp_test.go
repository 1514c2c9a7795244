package otlp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	collector "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"

	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"

func TestMain(m *testing.M) { testkit.Main(m) }

func startSink(t *testing.T, opts ...grpc.ServerOption) *otlpsink.Sink {
	sink := testkit.Must(otlpsink.Start(opts...))(t)
	t.Cleanup(sink.Close)
	return sink
}

// provide returns a provider with a gauge of that many series, each worth 7.
func provide(t *testing.T, series int, opts ...otlp.Option) *sdkmetric.MeterProvider {
	provider := testkit.Must(otlp.NewMeterProvider(t.Context(), opts...))(t)
	_, err := provider.Meter("test").Int64ObservableGauge("gauge",
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			for i := range series {
				o.Observe(7, metric.WithAttributes(attribute.String("n", strconv.Itoa(i)+strings.Repeat("x", 250))))
			}
			return nil
		}))
	require.NoError(t, err)
	return provider
}

func exportOnce(t *testing.T, opts ...otlp.Option) {
	require.NoError(t, provide(t, 1, opts...).Shutdown(t.Context()))
}

func TestEndpointSpellings(t *testing.T) {
	sink := startSink(t)
	_, port, _ := strings.Cut(sink.Address(), ":")
	for _, endpoint := range []string{"http://127.0.0.1:" + port, "127.0.0.1:" + port, "localhost:" + port, " HTTP://127.0.0.1:" + port + "/ "} {
		t.Run(endpoint, func(t *testing.T) {
			t.Setenv(endpointVariable, endpoint)
			exportOnce(t)
			assert.Equal(t, []float64{7}, sink.TakePoints().Values())
		})
	}
}

func TestPrecedenceOfEndpoints(t *testing.T) {
	general, forMetrics, option := startSink(t), startSink(t), startSink(t)
	t.Setenv(endpointVariable, "https://"+general.Address())
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", forMetrics.Address())
	exportOnce(t)
	exportOnce(t, otlp.WithEndpoint(option.Address()))
	assert.Empty(t, general.Take())
	assert.Len(t, forMetrics.Take(), 1)
	assert.Len(t, option.Take(), 1)
}

func TestStandardVariables(t *testing.T) {
	testkit.ExpectErrors(t, "context canceled") // Shutdown ends an export that is under way.
	certificate := testkit.NewCertificate(t)
	sink := startSink(t, grpc.Creds(credentials.NewTLS(certificate.Server)))
	t.Setenv(endpointVariable, sink.Address())
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate.File)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "api-key=a%20b")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "10")
	t.Setenv("OTEL_SERVICE_NAME", "billing")
	provider := provide(t, 1)

	var requests []otlpsink.Request
	testkit.Eventually(t, func(t *assert.CollectT) {
		requests = append(requests, sink.Take()...)
		assert.GreaterOrEqual(t, len(requests), 3)
	})
	require.NoError(t, provider.Shutdown(t.Context()))
	assert.Equal(t, []string{"a b"}, requests[0].Headers["api-key"])
	name, _ := requests[0].Resource.Value("service.name")
	assert.Equal(t, "billing", name.AsString())
	assert.True(t, requests[0].Resource.HasValue("service.instance.id"))
}

func TestHTTP(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var req collector.ExportMetricsServiceRequest
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, proto.Unmarshal(body, &req))
		assert.Equal(t, []float64{7}, otlpsink.Decode(&req).Points.Values())
		got <- r.URL.Path
	}))
	defer server.Close()
	for _, c := range []struct{ variable, value, path string }{
		{endpointVariable, server.URL, "/v1/metrics"},
		{endpointVariable, server.Listener.Addr().String(), "/v1/metrics"},
		{endpointVariable, server.URL + "/otlp/", "/otlp/v1/metrics"},
		{endpointVariable, server.URL + "/v1/metrics", "/v1/metrics"},
		{endpointVariable, server.URL + "/v1/metrics/", "/v1/metrics"},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", server.URL + "/v1/metrics/", "/v1/metrics"},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", server.URL + "/in", "/in"},
	} {
		t.Run(c.value, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
			t.Setenv(c.variable, c.value)
			exportOnce(t)
			assert.Equal(t, c.path, <-got)
		})
	}
	t.Run("a path means HTTP if no protocol is set", func(t *testing.T) {
		t.Setenv(endpointVariable, server.URL+"/v1/metrics")
		exportOnce(t)
		assert.Equal(t, "/v1/metrics", <-got)
	})
	t.Run("JSON is sent as protobuf", func(t *testing.T) {
		warnings := testkit.ExpectErrors(t, "http/protobuf is used instead")
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
		exportOnce(t, otlp.WithEndpoint(server.URL))
		assert.Equal(t, "/v1/metrics", <-got)
		assert.Len(t, warnings.Containing(), 1)
	})
}

func TestSettingsThatCannotWorkSayWhatToType(t *testing.T) {
	sink := startSink(t)
	for endpoint, want := range map[string]string{
		"grpc://" + sink.Address(): "give a URL such as http://localhost:4317", "http://": "give a URL", "localhost:99999": "from 1 to 65535",
	} {
		t.Setenv(endpointVariable, endpoint)
		_, err := otlp.NewMeterProvider(t.Context())
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, endpointVariable)
	}
	for name, option := range map[string]otlp.Option{"WithInterval": otlp.WithInterval(-time.Second), "WithProtocol": otlp.WithProtocol("json")} {
		_, err := otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(sink.Address()), option)
		require.ErrorContains(t, err, name)
	}
}

func TestManySeriesArriveWhole(t *testing.T) {
	const series = 20_000 // over the SDK's default limit, and over 4 MiB
	sink, second := startSink(t), startSink(t)
	reader := testkit.Must(otlp.NewReader(t.Context(), otlp.WithEndpoint(second.Address())))(t)
	require.NoError(t, provide(t, series, otlp.WithEndpoint(sink.Address()), otlp.WithReader(reader)).Shutdown(t.Context()))
	assert.Len(t, sink.TakePoints(), series)
	assert.Len(t, second.TakePoints(), series)
}

func TestEveryKindOfMetricIsSplitIntoBatches(t *testing.T) {
	sink := startSink(t)
	t.Setenv("OTEL_METRIC_EXPORT_MAX_BATCH_SIZE", "4\r")
	provider := provide(t, 9, otlp.WithEndpoint(sink.Address()))
	counter := testkit.Must(provider.Meter("other").Float64Counter("counter"))(t)
	histogram := testkit.Must(provider.Meter("other").Int64Histogram("histogram"))(t)
	for i := range 5 {
		counter.Add(t.Context(), 2, metric.WithAttributes(attribute.Int("n", i)))
		histogram.Record(t.Context(), 3, metric.WithAttributes(attribute.Int("n", i)))
	}
	require.NoError(t, provider.Shutdown(t.Context()))
	sums := map[string]float64{}
	for _, request := range sink.Take() {
		assert.LessOrEqual(t, len(request.Points), 4)
		for _, p := range request.Points {
			sums[p.Scope+" "+p.Name] += p.Value
		}
	}
	assert.Equal(t, map[string]float64{"test gauge": 63, "other counter": 10, "other histogram": 15}, sums)
}
