//go:build integration

package integration

import (
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	metricsservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	metricsdata "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracedata "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const agentVersion = "2.34.0"

// agent is a Java program under the OpenTelemetry Java agent, and what that has exported.
type agent struct {
	*javaProgram

	mu      sync.Mutex
	spans   map[string]*tracedata.Span // by id
	metrics map[string]*metricsdata.Metric
}

func startAgent(t *testing.T, brokers, group string) *agent {
	testkit.Must(classPath())(t)
	require.NoError(t, runTool("mvn", "-q", "-B", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy", "-DoutputDirectory="+scratch,
		"-Dartifact=io.opentelemetry.javaagent:opentelemetry-javaagent:"+agentVersion))
	a := &agent{spans: map[string]*tracedata.Span{}, metrics: map[string]*metricsdata.Metric{}}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil { // The program may die in the middle of an export.
			assert.NoError(t, a.receive(r.URL.Path, body))
		}
	}))
	t.Cleanup(receiver.Close)
	a.javaProgram = testkit.Must(startJavaWith([]string{
		"-javaagent:" + filepath.Join(scratch, "opentelemetry-javaagent-"+agentVersion+".jar"),
		"-Dotel.exporter.otlp.endpoint=" + receiver.URL, "-Dotel.logs.exporter=none",
		"-Dotel.bsp.schedule.delay=100", "-Dotel.metric.export.interval=500",
		"-Dotel.semconv-stability.preview=messaging", // By default the agent has an older version of the conventions.
	}, "Traced", brokers, group))(t)
	t.Cleanup(a.stop)
	return a
}

func (a *agent) receive(path string, body []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var traces traceservice.ExportTraceServiceRequest
	var metrics metricsservice.ExportMetricsServiceRequest
	err := proto.Unmarshal(body, map[string]proto.Message{"/v1/traces": &traces, "/v1/metrics": &metrics}[path])
	for _, resource := range traces.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				a.spans[hex.EncodeToString(span.GetSpanId())] = span
			}
		}
	}
	for _, resource := range metrics.GetResourceMetrics() {
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				a.metrics[m.GetName()] = m
			}
		}
	}
	return err
}

// await waits until check holds of what has been exported.
func (a *agent) await(t *testing.T, check func(t *assert.CollectT)) {
	t.Helper()
	testkit.Eventually(t, func(t *assert.CollectT) {
		a.mu.Lock()
		defer a.mu.Unlock()
		check(t)
	})
}

// sameNames checks that the agent's span has our name, and each of our attributes.
func sameNames(t assert.TestingT, ours testkit.Span, theirs *tracedata.Span) {
	operation, _, _ := strings.Cut(ours.Name(), " ")
	assert.Regexp(t, "^"+operation+" ", theirs.GetName())
	var keys []string
	for _, kv := range theirs.GetAttributes() {
		keys = append(keys, kv.GetKey())
	}
	assert.Subset(t, keys, slices.Collect(maps.Keys(testkit.Texts(ours.Attributes()))))
}

func TestOneTraceAcrossServices(t *testing.T) { suite.TraceAcross(t, realKafka(t), adapters()) }

// Each trace goes from one of our producers through the Java program to each of our consumers.
func TestBesideTheJavaAgent(t *testing.T) {
	cluster, group := realKafka(t), suite.UniqueName()
	java, traces, collector := startAgent(t, cluster.Brokers[0], group), testkit.NewTraces(), testkit.NewCollector()
	opts := traces.Options(collector.Option(), otelkafka.WithMessagingMetrics(true))
	there, back, records := cluster.Log(0), cluster.Log(0), 0
	for _, adapter := range adapters() {
		for _, kind := range adapter.Producers {
			p, closeEarly := suite.NewScene(t, adapter, cluster).OpenProducer(kind, suite.ProducerConfig{OnResult: func(suite.Result) {}, Options: opts})
			p.Send(suite.Outputs(there, 1)...)
			closeEarly()
			records++
		}
	}
	sends := traces.Await(t, "send "+there.Topic, records)
	java.ask(t, fmt.Sprint("copy ", there.Topic, " ", back.Topic, " ", records))

	for n, adapter := range adapters() {
		s := suite.NewScene(t, adapter, cluster)
		cfg := s.Config(back)
		cfg.Options = opts
		c := s.Open(cfg)
		for _, r := range s.Take(c, records) {
			require.NoError(t, c.Process(t.Context(), []suite.Record{r}, func() error { return nil }))
		}
		processed := traces.Await(t, "process "+back.Topic, (n+1)*records)[n*records:]
		java.await(t, func(t *assert.CollectT) {
			for i, work := range processed {
				theirSend := java.spans[work.Parent().SpanID().String()]
				theirWork := java.spans[hex.EncodeToString(theirSend.GetParentSpanId())]
				require.NotNil(t, theirWork, adapter.Name)
				assert.Equal(t, sends[i].SpanContext().SpanID().String(), hex.EncodeToString(theirWork.GetParentSpanId()))
				assert.Equal(t, sends[i].SpanContext().TraceID(), work.SpanContext().TraceID())
				sameNames(t, sends[i], theirSend)
				sameNames(t, work, theirWork)
			}
		})
	}
	t.Run("the messaging metrics are the agent's", func(t *testing.T) { sameMessagingMetrics(t, java, collector) })

	java.ask(t, "rejoin") // A callback has no metric until it has run.
	cluster.Evict(group, suite.Eager)
	java.ask(t, "lose")
	t.Run("each name from the view is one that the agent exports", func(t *testing.T) { sameClientMetrics(t, java) })
}

func sameMessagingMetrics(t *testing.T, java *agent, collector *testkit.Collector) {
	collector.Collect(t)
	at := slices.IndexFunc(collector.Result.ScopeMetrics, func(s metricdata.ScopeMetrics) bool { return s.Scope.SchemaURL == semconv.MessagingSchemaURL })
	require.NotEqual(t, -1, at)
	ours := collector.Result.ScopeMetrics[at].Metrics
	require.Len(t, ours, 4)
	java.await(t, func(t *assert.CollectT) {
		for _, m := range ours {
			theirs := java.metrics[m.Name]
			require.NotNil(t, theirs, m.Name)
			assert.Equal(t, theirs.GetUnit(), m.Unit, m.Name)
			if histogram, ok := m.Data.(metricdata.Histogram[float64]); ok {
				require.NotEmpty(t, theirs.GetHistogram().GetDataPoints(), m.Name)
				assert.Equal(t, theirs.GetHistogram().GetDataPoints()[0].GetExplicitBounds(), histogram.DataPoints[0].Bounds, m.Name)
			} else {
				assert.True(t, theirs.GetSum().GetIsMonotonic(), m.Name)
			}
		}
	})
}

func sameClientMetrics(t *testing.T, java *agent) {
	view := views.JavaAgent()
	java.await(t, func(t *assert.CollectT) {
		compared := 0
		for _, m := range semconv.Catalogue() {
			ours := sdkmetric.Instrument{Name: m.Name, Scope: instrumentation.Scope{Name: instrument.ScopePrefix + m.Package}}
			// The agent has no histograms of these, which go with their gauges.
			if stream, renamed := view(ours); renamed && m.Kind != semconv.Histogram {
				compared++
				theirs := java.metrics[stream.Name]
				if assert.NotNil(t, theirs, stream.Name) {
					assert.Equal(t, theirs.GetUnit(), stream.Unit, stream.Name)
					assert.Equal(t, theirs.GetSum() != nil, m.Kind == semconv.Counter, stream.Name)
				}
			}
		}
		assert.GreaterOrEqual(t, compared, 39)
	})
}
