package status_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) {
	testkit.AllowErrors(errDown.Error())
	testkit.Main(m)
}

var errDown = errors.New("the broker is down")

// service is a process on a fake clock, whose provider has no reader but the status.
type service struct {
	t        *testing.T
	status   *status.Status
	provider *sdkmetric.MeterProvider

	// Every log has these offsets.
	start, end atomic.Int64
	down       atomic.Bool
}

func newService(t *testing.T, st *status.Status, more ...sdkmetric.Option) *service {
	more = append(more, sdkmetric.WithReader(st.Reader()), sdkmetric.WithResource(resource.NewSchemaless(attribute.String("service.name", "shop"))))
	return &service{t: t, status: st, provider: instrument.Unlimited(sdkmetric.NewMeterProvider(append([]sdkmetric.Option{sdkmetric.WithCardinalityLimit(0)}, more...)...))}
}

func scene(t *testing.T, name string, play func(t *testing.T, s *service)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { play(t, newService(t, status.New())) })
	})
}

func (s *service) options(more ...otelkafka.Option) []otelkafka.Option {
	return append([]otelkafka.Option{otelkafka.WithMeterProvider(s.provider), otelkafka.WithClientID("app"), otelkafka.WithGroupID("billing")}, more...)
}

func closing[T interface{ Close() error }](t *testing.T, wrapper T) T {
	t.Cleanup(func() { assert.NoError(t, wrapper.Close()) })
	return wrapper
}

func orders(partition int32) fetch.TopicPartition {
	return fetch.TopicPartition{Topic: "orders", Partition: partition}
}

// consumer owns that many partitions of orders, and is at their start.
func (s *service) consumer(partitions int32, more ...otelkafka.Option) *fetch.Tracker {
	offsets := func(_ context.Context, _ int32, asked []fetch.TopicPartition) (bounds []fetch.Bounds, _ error) {
		if s.down.Load() {
			return nil, errDown
		}
		for _, tp := range asked {
			bounds = append(bounds, fetch.Bounds{TopicPartition: tp, Start: fetch.At(s.start.Load()), End: fetch.At(s.end.Load())})
		}
		return bounds, nil
	}
	tracker := closing(s.t, testkit.Must(fetch.NewTracker(fetch.Source{Offsets: offsets}, s.options(more...)...))(s.t))
	claims := make([]fetch.Claim, partitions)
	for i := range claims {
		claims[i] = fetch.Claim{TopicPartition: orders(int32(i)), Origin: fetch.At(0)}
	}
	tracker.Assigned(claims...)
	synctest.Wait()
	return tracker
}

// poll hands over a partition's records from one offset up to another.
func poll(consumer *fetch.Tracker, partition int32, from, to int64) {
	consumer.BeginPoll().End(fetch.Progress{TopicPartition: orders(partition), First: fetch.At(from), Position: fetch.At(to), Records: int(to - from)})
}

// begin starts work on a record of orders/3.
func (s *service) begin(more ...otelkafka.Option) process.Work {
	_, work := s.processor(more...).Begin(s.t.Context(), process.Record{Topic: "orders", Partition: 3})
	return work
}

func (s *service) processor(more ...otelkafka.Option) *process.Tracker {
	return closing(s.t, testkit.Must(process.NewTracker(s.options(more...)...))(s.t))
}

func (s *service) producer() *produce.Tracker {
	return closing(s.t, testkit.Must(produce.NewTracker(s.options()...))(s.t))
}

func (s *service) callback(kind rebalance.Callback) rebalance.Call {
	return closing(s.t, testkit.Must(rebalance.NewTracker(s.options()...))(s.t)).Begin(s.t.Context(), kind)
}

func request(handler http.Handler, method, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), method, path, nil))
	return response
}

func (s *service) get(path string) *httptest.ResponseRecorder {
	return request(s.status, http.MethodGet, path)
}

func (s *service) read() (r overview.Reading) {
	require.NoError(s.t, json.Unmarshal(s.get("/status.json").Body.Bytes(), &r))
	return r
}

// says checks the page's sentences. A critical one begins with "!".
func (s *service) says(want ...string) {
	s.t.Helper()
	var got []string
	for _, p := range s.read().Problems {
		got = append(got, map[bool]string{true: "!"}[p.Critical]+p.Text)
	}
	assert.Equal(s.t, want, got)
}

func (s *service) healthy() {
	s.t.Helper()
	response := s.get("/healthz")
	require.Equal(s.t, "ok\n", response.Body.String())
	require.Equal(s.t, http.StatusOK, response.Code)
}

func (s *service) unhealthy(reason string) {
	s.t.Helper()
	response := s.get("/healthz")
	assert.Equal(s.t, reason+" (client app, group billing)\n", response.Body.String())
	assert.Equal(s.t, http.StatusServiceUnavailable, response.Code)
}

// staysHealthy probes every 10 s for 20 minutes, as Kubernetes would, and calls step before each probe.
func (s *service) staysHealthy(step func(n int64)) {
	s.t.Helper()
	for n := range int64(120) {
		time.Sleep(10 * time.Second)
		synctest.Wait()
		step(n)
		s.healthy()
	}
}
