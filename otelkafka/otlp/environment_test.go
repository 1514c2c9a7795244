package otlp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const exporterVariable = "OTEL_METRICS_EXPORTER"

func TestNoValueOfAVariableStopsAService(t *testing.T) {
	sink := startSink(t)
	for _, c := range []struct{ variable, value, warning string }{
		{"OTEL_EXPORTER_OTLP_TIMEOUT", "0", ""},
		{"OTEL_METRIC_EXPORT_TIMEOUT", "0", ""},
		{exporterVariable, " OTLP ,", ""},
		{"OTEL_EXPORTER_OTLP_HEADERS", "a=b,", ""},
		{"OTEL_EXPORTER_OTLP_TIMEOUT", "-1", "10000 is used instead"},
		{"OTEL_METRIC_EXPORT_INTERVAL", "5s", "give milliseconds as a whole number"},
		{"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE", "0", "2048 is used instead"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "thrift", "give grpc or http/protobuf"},
		{"OTEL_SDK_DISABLED", "1", "it counts as false"},
		{exporterVariable, "zipkin", `"zipkin" is ignored`},
		{"OTEL_RESOURCE_ATTRIBUTES", "team=billing,", "missing value"},
	} {
		t.Run(c.variable+"="+c.value, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			if c.warning != "" {
				warnings := testkit.ExpectErrors(t, c.warning)
				defer func() { assert.NotEmpty(t, warnings.Containing()) }()
			}
			exportOnce(t, otlp.WithEndpoint(sink.Address()))
			requests := sink.Take()
			require.Len(t, requests, 1)
			assert.Equal(t, []float64{7}, requests[0].Points.Values())
			assert.Equal(t, strings.Contains(c.value, "team"), requests[0].Resource.HasValue("team"))
		})
	}
}

func TestANumberMayHaveASpaceOrCarriageReturnAfterIt(t *testing.T) {
	sink := startSink(t)
	for _, interval := range []string{"10 ", "10\r"} {
		t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", interval)
		provider := provide(t, 1, otlp.WithEndpoint(sink.Address()))
		testkit.Eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, sink.Take()) }) // The default is longer than the wait.
		require.NoError(t, provider.Shutdown(t.Context()))
		sink.Take()
	}
}

func TestOnlyTrueTurnsTLSOff(t *testing.T) {
	certificate := testkit.NewCertificate(t)
	secure, plain := startSink(t, grpc.Creds(credentials.NewTLS(certificate.Server))), startSink(t)
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate.File)

	warnings := testkit.ExpectErrors(t, `OTEL_EXPORTER_OTLP_INSECURE is "1"`)
	t.Setenv("OTEL_EXPORTER_OTLP_INSECURE", "1")
	exportOnce(t, otlp.WithEndpoint(secure.Address()))
	assert.Len(t, secure.Take(), 1)
	assert.Len(t, warnings.Containing(), 1)

	t.Setenv("OTEL_EXPORTER_OTLP_INSECURE", "True")
	exportOnce(t, otlp.WithEndpoint(plain.Address()))
	assert.Len(t, plain.Take(), 1)
}

func TestExportThatIsOffRecordsNothingAndReadsNoOtherVariable(t *testing.T) {
	sink := startSink(t)
	for variable, value := range map[string]string{"OTEL_SDK_DISABLED": "True", exporterVariable: "none"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "soon")
			t.Setenv(endpointVariable, "grpc://"+sink.Address())
			own := sdkmetric.NewMeterProvider(sdkmetric.WithReader(testkit.Must(otlp.NewReader(t.Context()))(t)))
			for _, provider := range []*sdkmetric.MeterProvider{provide(t, 1), own} {
				assert.False(t, testkit.Must(provider.Meter("test").Int64Counter("counter"))(t).Enabled(t.Context()))
				require.NoError(t, provider.Shutdown(t.Context()))
			}
			assert.Empty(t, sink.Take())
		})
	}
}

// captureOutput sends the standard output to a file, and returns what reads it.
func captureOutput(t *testing.T) func() string {
	file, original := testkit.Must(os.Create(filepath.Join(t.TempDir(), "output")))(t), os.Stdout
	os.Stdout = file
	t.Cleanup(func() { os.Stdout = original; _ = file.Close() })
	return func() string { return string(testkit.Must(os.ReadFile(file.Name()))(t)) }
}

// servePrometheusAt takes a free port on loopback, and names it in the environment.
func servePrometheusAt(t *testing.T) net.Listener {
	listener := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	host, port, _ := strings.Cut(listener.Addr().String(), ":")
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_HOST", host)
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_PORT", port)
	return listener
}

func scrape(ctx context.Context, address net.Addr) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/metrics", nil)
	if err != nil {
		return "", err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	return string(page), err
}

func TestEachExporterThatIsNamedGetsTheMetrics(t *testing.T) {
	sink := startSink(t)
	for _, list := range []string{"prometheus", "console", "otlp,console", "prometheus, console, otlp"} {
		t.Run(list, func(t *testing.T) {
			t.Setenv(exporterVariable, list)
			t.Setenv(endpointVariable, sink.Address())
			output, port := captureOutput(t), servePrometheusAt(t)
			require.NoError(t, port.Close())
			provider := provide(t, 1)
			page, _ := scrape(t.Context(), port.Addr())
			require.NoError(t, provider.Shutdown(t.Context()))

			assert.Equal(t, strings.Contains(list, "prometheus"), strings.Contains(page, "} 7\n"), page)
			assert.Equal(t, strings.Contains(list, "console"), strings.Contains(output(), `"Value":7`))
			assert.Equal(t, strings.Contains(list, "otlp"), len(sink.TakePoints()) == 1)
			_, err := scrape(t.Context(), port.Addr())
			assert.Error(t, err, "Shutdown frees the port")
		})
	}
}

func TestPrometheusGetsTheNamesThatTheAlertsUse(t *testing.T) {
	t.Setenv(exporterVariable, "prometheus")
	port := servePrometheusAt(t)
	require.NoError(t, port.Close())
	provider := provide(t, 0)
	defer func() { assert.NoError(t, provider.Shutdown(context.Background())) }()
	option, tp := otelkafka.WithMeterProvider(provider), fetch.TopicPartition{Topic: "orders"}
	tracker, loop := testkit.Must(fetch.NewTracker(fetch.Source{}, option))(t), testkit.Must(raftctl.NewLoop(option))(t)
	defer tracker.Close()
	defer loop.Close()
	tracker.Polled(fetch.Progress{TopicPartition: tp, Position: fetch.At(4), End: fetch.At(10), Timestamp: time.Now(), Records: 4})

	page := testkit.Must(scrape(t.Context(), port.Addr()))(t)
	for _, name := range []string{"records_lag", "records_lag_time_seconds", "records_consumed_total", "AvgIdleRatio_ratio"} {
		assert.Contains(t, page, "\n"+name+"{")
	}
}

func TestAPrometheusPortThatIsTakenIsAnError(t *testing.T) {
	t.Setenv(exporterVariable, "otlp,prometheus")
	defer servePrometheusAt(t).Close()
	_, err := otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(startSink(t).Address()))
	require.ErrorContains(t, err, "OTEL_EXPORTER_PROMETHEUS_HOST and _PORT")
}

func TestOneReaderSaysThatItLeavesExportersOut(t *testing.T) {
	sink, warnings := startSink(t), testkit.ExpectErrors(t, "use NewReaders")
	t.Setenv(exporterVariable, "console,otlp")
	t.Setenv(endpointVariable, sink.Address())
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(testkit.Must(otlp.NewReader(t.Context()))(t)))
	require.NoError(t, provider.Shutdown(t.Context()))
	assert.Len(t, sink.Take(), 1)
	assert.Len(t, warnings.Containing(), 1)
}
