package scrape

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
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

// pair is our handler, and OpenTelemetry's exporter on the same provider.
type pair struct {
	*Provider
	ours, theirs http.Handler
}

func newPair(t *testing.T) pair {
	registry, service := prometheus.NewRegistry(), resource.NewSchemaless(attribute.String("service.name", "kafka-otel"))
	provider := NewProvider(sdkmetric.NewMeterProvider(
		sdkmetric.WithResource(service), sdkmetric.WithReader(testkit.Must(exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo()))(t)),
	))
	return pair{provider, NewHandler(provider, TargetInfo(service.Attributes())), promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
}

// equalPages returns ours.
func (p pair) equalPages(t *testing.T) string {
	page := get(t, p.ours, "").Body.String()
	assert.Equal(t, lines(t, get(t, p.theirs, "").Body.String()), lines(t, page))
	return page
}

func TestAPageIsThatOfOpenTelemetrysExporter(t *testing.T) {
	p := newPair(t)
	meter := p.Meter("test")
	for _, m := range semconv.Catalogue() {
		gauge := testkit.Must(meter.Float64ObservableGauge(m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Description)))(t)
		testkit.Must(meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
			for i, value := range []float64{0, -800, 0.125, 1e-7, 1 << 53, 1 << 63, 1e30, math.Inf(1)} {
				o.ObserveFloat64(gauge, value, metric.WithAttributes(semconv.GroupID("a \"b\" \\n\n{é}"), semconv.Partition(int32(i))))
			}
			return nil
		}, gauge))(t)
	}
	whole := observe(t, meter, "whole", -3)

	page := p.equalPages(t)
	assert.Contains(t, page, "\nwhole -3\n")
	compressed := get(t, p.ours, "gzip")
	assert.Equal(t, "gzip", compressed.Header().Get("Content-Encoding"))
	assert.Equal(t, page, string(testkit.Must(io.ReadAll(testkit.Must(gzip.NewReader(compressed.Body))(t)))(t)))

	require.NoError(t, whole.Unregister())
	testkit.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, get(t, p.ours, "").Body.String(), "whole") })
}

// observe makes a gauge with one series.
func observe(t *testing.T, meter metric.Meter, name string, value int64, tags ...attribute.KeyValue) metric.Registration {
	gauge := testkit.Must(meter.Int64ObservableGauge(name, metric.WithDescription("two\nlines \\")))(t)
	return testkit.Must(meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(gauge, value, metric.WithAttributes(tags...))
		return nil
	}, gauge))(t)
}

// A watcher gives the SDK its partitions in another way than it gives them to us.
func TestAWatchersPageIsThatOfOpenTelemetrysExporter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, odd := newPair(t), "a \"b\"\n\xff"
		watcher := testkit.Must(grouplag.NewWatcher(stalledGroups("app", odd), otelkafka.WithMeterProvider(p.Provider), otelkafka.WithClientID("kafka-otel"),
			otelkafka.WithAttributes(attribute.String("cluster", "eu"), attribute.String("zone", "a")), otelkafka.WithLogger(slog.New(slog.DiscardHandler))))(t)
		defer watcher.Close()
		for _, wait := range []time.Duration{time.Second, 10 * time.Minute} {
			time.Sleep(wait)
			page := p.equalPages(t)
			assert.Contains(t, page, "\n"+`group_lag{client_id="kafka-otel",cluster="eu",group_id="app",partition="1",topic="orders",zone="a"} 40`+"\n")
			assert.Equal(t, 4, strings.Count(page, "\ngroup_partition_owner{"))
			assert.Equal(t, wait > time.Minute, strings.Contains(page, "\nproblem_owner{"))
		}
	})
}

// stalledGroups each have a member of their own name with two partitions, and no commit moves.
func stalledGroups(names ...string) grouplag.Source {
	var groups []grouplag.Group
	var commits []grouplag.Commits
	var descriptions []grouplag.Description
	for _, name := range names {
		groups = append(groups, grouplag.Group{ID: name, Protocol: semconv.ProtocolClassic, State: semconv.StateStable})
		commits = append(commits, grouplag.Commits{Group: name, Topics: []grouplag.TopicCommits{
			{Topic: "orders", Partitions: []grouplag.Commit{{Partition: 0, Offset: 50}, {Partition: 1, Offset: 60}}},
		}})
		descriptions = append(descriptions, grouplag.Description{Group: name, Members: 1, Topics: []string{"orders"}, Assignments: []grouplag.Assignment{
			{MemberID: name, ClientID: name, Host: name, Topic: "orders", Partitions: []int32{0, 1}},
		}})
	}
	return grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) {
			return grouplag.Metadata{Brokers: []int32{1}, Topics: []grouplag.Topic{{Name: "orders", Leaders: map[int32]int32{0: 1, 1: 1}}}}, nil
		},
		List:    func(context.Context, int32) ([]grouplag.Group, error) { return groups, nil },
		Commits: func(context.Context, int32, []grouplag.Group) ([]grouplag.Commits, error) { return commits, nil },
		Describe: func(context.Context, int32, []grouplag.Group) ([]grouplag.Description, error) {
			return descriptions, nil
		},
		Bounds: func(_ context.Context, _ int32, partitions []grouplag.TopicPartition) (all []grouplag.Bounds, _ error) {
			for _, p := range partitions {
				all = append(all, grouplag.Bounds{TopicPartition: p, End: 100})
			}
			return all, nil
		},
	}
}

func TestNoTagFailsAScrape(t *testing.T) {
	p := newPair(t)
	observe(t, p.Meter("test"), "lag", 1, attribute.String("a.b", "x\xffy"), attribute.String("a_b", "2"))
	assert.Contains(t, get(t, p.ours, "").Body.String(), "\nlag{a_b=\"x\uFFFDy\"} 1\n")
}

func TestACounterIsNotPassedOffAsAGauge(t *testing.T) {
	p := newPair(t)
	meter := p.Meter("test")
	sent := testkit.Must(meter.Int64ObservableCounter("sent"))(t)
	testkit.Must(meter.RegisterCallback(func(_ context.Context, o metric.Observer) error { o.ObserveInt64(sent, 1); return nil }, sent))(t)
	response := get(t, p.ours, "gzip")
	require.Equal(t, http.StatusInternalServerError, response.Code)
	assert.Equal(t, "a metric is no gauge\n", response.Body.String())
}

func TestAPageForgetsTheSeriesThatHaveEnded(t *testing.T) {
	scrapes := 0
	handler := NewHandler(newPair(t).Provider, func(p *Page) {
		scrapes++
		p.Family(fmt.Sprint("gauge_", scrapes), "").Add(p.Labels(attribute.String("n", strconv.Itoa(scrapes))), 1)
	})
	synctest.Test(t, func(t *testing.T) { // No scrape takes any time here, so none is served again.
		for range 10 {
			get(t, handler, "gzip")
		}
	})
	assert.Len(t, handler.page.families, 2)
	assert.Len(t, handler.page.labels, 2)
}
