package status_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestWhatARestartCanCure(t *testing.T) {
	scene(t, "a record that is stuck", func(_ *testing.T, s *service) {
		work := s.begin()
		time.Sleep(time.Minute - time.Millisecond)
		s.says()
		time.Sleep(4 * time.Minute)
		s.healthy()
		s.says("orders/3: a record has been in process for 4 min")
		time.Sleep(time.Millisecond)
		s.unhealthy("orders/3: a record has been in process for 5 min")
		time.Sleep(2 * time.Minute)
		s.says("!orders/3: a record has been in process for 7 min")
		work.End(nil)
		s.healthy()
		s.says()
	})
	scene(t, "a stuck record is named, and not all that backs up behind it", func(_ *testing.T, s *service) {
		s.end.Store(100)
		poll(s.consumer(4), 3, 0, 10)
		s.begin()
		time.Sleep(7 * time.Minute)
		s.says("!orders/3: a record has been in process for 7 min")
	})
	scene(t, "a callback that is stuck", func(_ *testing.T, s *service) {
		call := s.callback(rebalance.Revoked)
		time.Sleep(6 * time.Minute)
		s.unhealthy("app: the revoked callback has been running for 6 min")
		call.End()
		s.healthy()
	})
	scene(t, "a loop that has stopped polling", func(t *testing.T, s *service) {
		s.end.Store(20)
		consumer, records := s.consumer(1), s.processor()
		consumer.Committed(orders(0), fetch.At(0))
		poll(consumer, 0, 0, 10)
		s.healthy()
		// None of this is progress of the last 5 minutes, though the last reading had none of it.
		_, work := records.Begin(t.Context(), process.Record{Topic: "orders"})
		work.End(nil)
		consumer.Committed(orders(0), fetch.At(5))
		time.Sleep(6 * time.Minute)
		s.unhealthy("app: the loop has not polled for 6 min")
		poll(consumer, 0, 10, 20)
		s.healthy()
	})
	scene(t, "a loop that stops after its last record is not said to be working", func(_ *testing.T, s *service) {
		s.end.Store(20)
		poll(s.consumer(1), 0, 0, 10)
		s.begin().End(nil)
		s.healthy()
		time.Sleep(70 * time.Second) // Its latency is still in the window.
		s.says("app: the loop has not polled for 70 s")
	})
}

func TestWhatARestartCannotCure(t *testing.T) {
	scene(t, "a loop that tries one record for ever", func(t *testing.T, s *service) {
		s.end.Store(20)
		poll(s.consumer(1), 0, 0, 10)
		records := s.processor()
		s.staysHealthy(func(int64) {
			_, work := records.Begin(t.Context(), process.Record{Topic: "orders", HasOffset: true})
			work.End(errors.New("try again"))
		})
		s.says("!orders/0: a record has failed, and been tried again, for 19 min")
	})
	scene(t, "a handler that fails every record", func(t *testing.T, s *service) {
		records := s.processor()
		s.staysHealthy(func(n int64) {
			_, work := records.Begin(t.Context(), process.Record{Topic: "orders", Offset: n, HasOffset: true})
			work.End(errors.New("a bad row"))
		})
		s.says("!app: 30 of the latest 30 records failed in the handler, and did not succeed later")
	})
	scene(t, "lag", func(_ *testing.T, s *service) {
		consumer := s.consumer(1)
		s.staysHealthy(func(n int64) {
			s.end.Add(1000)
			poll(consumer, 0, n, n+1)
		})
		const why = "; 100 records a second arrive, and one consumer does 0.1; it reads only this one partition, so more consumers will not help"
		s.says("orders/0: the backlog keeps growing, and a record has waited for 18 min"+why, "orders/0: the oldest unread record has waited for 18 min"+why)
	})
	scene(t, "a quiet topic, on which a poll does not return", func(_ *testing.T, s *service) {
		s.consumer(1).BeginPoll()
		s.staysHealthy(func(int64) {})
		s.says()
	})
	scene(t, "a consumer outside a group that has read what it wanted", func(_ *testing.T, s *service) {
		s.end.Store(10)
		poll(s.consumer(1, otelkafka.WithGroupID("")), 0, 0, 10)
		s.staysHealthy(func(int64) {})
	})
	scene(t, "a loop that waits in a commit while the coordinator keeps it out", func(t *testing.T, s *service) {
		group := closing(t, testkit.Must(rebalance.NewTracker(s.options()...))(t))
		group.RebalanceBegan()
		group.RebalanceEnded(t.Context())
		s.consumer(0).BeginPoll().End()
		group.RebalanceBegan()
		s.staysHealthy(func(int64) {})
		s.says("!app: it has been trying to join its group again for 20 min")
	})
	scene(t, "a long poll whose records are being finished", func(t *testing.T, s *service) {
		s.end.Store(1000)
		poll(s.consumer(1), 0, 0, 1000)
		records := s.processor()
		s.staysHealthy(func(int64) {
			_, work := records.Begin(t.Context(), process.Record{Topic: "orders"})
			work.End(nil)
		})
		s.says()
	})
	scene(t, "a long poll whose partitions are committed one by one", func(_ *testing.T, s *service) {
		s.end.Store(10)
		consumer := s.consumer(121)
		for p := range int32(121) {
			consumer.Committed(orders(p), fetch.At(0))
			poll(consumer, p, 0, 10)
		}
		s.staysHealthy(func(n int64) { consumer.Committed(orders(int32(n)), fetch.At(10)) })
		s.says()
	})
	scene(t, "a restore inside a callback, until it stops", func(t *testing.T, s *service) {
		s.end.Store(1000)
		s.callback(rebalance.Assigned)
		changelog := s.consumer(1, otelkafka.WithClientID("restorer"), otelkafka.WithGroupID(""), otelkafka.WithChangelog(true))
		s.staysHealthy(func(n int64) { poll(changelog, 0, n, n+1) })
		s.says()
		assert.Equal(t, []string{"restorer: state is being restored, with 880 offsets left", "restorer: the backlog shrinks, and will be gone in 2 h"}, s.read().Notes)
		time.Sleep(6 * time.Minute)
		assert.Equal(t, http.StatusServiceUnavailable, s.get("/healthz").Code)
	})
	scene(t, "an outage that holds up the handler", func(_ *testing.T, s *service) {
		poll(s.consumer(4), 3, 0, 0)
		s.down.Store(true)
		s.begin()
		s.staysHealthy(func(int64) {})
		s.says("!app: no broker has answered for 20 min")
	})
	scene(t, "blocked output that the handler waits for", func(t *testing.T, s *service) {
		s.begin()
		s.producer().Begin(t.Context(), produce.Record{Topic: "invoices"})
		s.staysHealthy(func(int64) {})
		s.says("!app: output is blocked, and a record has waited for 20 min to be written")
	})
	scene(t, "refused output that the handler tries again", func(t *testing.T, s *service) {
		s.begin()
		output := s.producer()
		s.staysHealthy(func(int64) {
			_, send := output.Begin(t.Context(), produce.Record{Topic: "invoices"})
			send.End(errDown)
		})
		s.says("!app: every send to invoices has failed for 19 min")
	})
	scene(t, "lost records", func(_ *testing.T, s *service) {
		s.start.Store(800)
		s.end.Store(1000)
		consumer := s.consumer(1)
		s.says("!orders/0: retention has deleted 800 unread offsets")
		poll(consumer, 0, 800, 1000)
		consumer.BeginPoll()
		time.Sleep(6 * time.Second) // until the next look-up
		s.says("!orders: app has jumped over 800 offsets that retention had deleted")
		s.staysHealthy(func(int64) {})
		s.says()
	})
}

func TestTheLimitCanBeSet(t *testing.T) {
	reported := testkit.ExpectErrors(t, "WithStuckAfter")
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, status.New(nil, status.WithStuckAfter(30*time.Second), status.WithStuckAfter(-time.Second)))
		s.begin()
		time.Sleep(29 * time.Second)
		s.healthy()
		time.Sleep(time.Second)
		s.unhealthy("orders/3: a record has been in process for 30 s")
	})
	assert.Len(t, reported.Containing("must be above 0, got -1s"), 1)
}

func TestRenamedMetricsAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, status.New(), sdkmetric.WithView(views.JavaAgent()))
		s.end.Store(30)
		poll(s.consumer(1), 0, 0, 10)
		time.Sleep(6 * time.Minute)
		s.unhealthy("app: the loop has not polled for 6 min")
		assert.Equal(t, 20.0, s.read().Partitions[0].Lag.N)
	})
}

func TestAViewThatDropsOurMetricsChangesNothing(t *testing.T) {
	for _, pattern := range []string{"process-*", "*-level", "*"} {
		synctest.Test(t, func(t *testing.T) {
			drop := sdkmetric.NewView(sdkmetric.Instrument{Name: pattern}, sdkmetric.Stream{Aggregation: sdkmetric.AggregationDrop{}})
			s := newService(t, status.New(), sdkmetric.WithView(drop))
			s.end.Store(1000)
			poll(s.consumer(1), 0, 0, 1000)
			records := s.processor()
			s.staysHealthy(func(n int64) {
				_, work := records.Begin(t.Context(), process.Record{Topic: "orders", Offset: n, HasOffset: true})
				work.End(nil)
			})
			records.Begin(t.Context(), process.Record{Topic: "orders", Offset: 120, HasOffset: true})
			time.Sleep(5 * time.Minute)
			s.unhealthy("orders/0: a record has been in process for 5 min")
		})
	}
}

func TestAFaultOfTheMetricsRestartsNothing(t *testing.T) {
	passes := func(t *testing.T, s *service, cause string) {
		t.Helper()
		health, page := s.get("/healthz"), s.get("/")
		assert.Equal(t, []int{http.StatusOK, http.StatusInternalServerError}, []int{health.Code, page.Code})
		assert.Contains(t, health.Body.String(), cause)
		assert.Contains(t, page.Body.String(), cause)
	}
	observe := func(s *service, callback func() error) {
		testkit.Must(s.provider.Meter("other").Int64ObservableGauge("other",
			metric.WithInt64Callback(func(context.Context, metric.Int64Observer) error { return callback() })))(s.t)
	}
	scene(t, "no provider has the reader", func(t *testing.T, s *service) {
		s.status = status.New()
		passes(t, s, "pass Reader() to the provider")
	})
	scene(t, "the provider is shut down", func(t *testing.T, s *service) {
		s.healthy()
		require.NoError(t, s.provider.Shutdown(t.Context()))
		passes(t, s, "shutdown")
	})
	scene(t, "another library's callback panics", func(t *testing.T, s *service) {
		observe(s, func() error { panic("a bug") })
		passes(t, s, "panic: a bug")
	})
	scene(t, "another library's callback blocks", func(t *testing.T, s *service) {
		s.healthy()
		release, calls := make(chan struct{}), 0
		observe(s, func() error { calls++; <-release; return nil })
		began := time.Now()
		s.healthy()
		assert.Less(t, time.Since(began), time.Second)
		time.Sleep(time.Minute)
		passes(t, s, "takes too long")
		close(release)
		synctest.Wait()
		assert.Equal(t, 1, calls)
	})
	scene(t, "another library's callback fails, which hides nothing", func(t *testing.T, s *service) {
		observe(s, func() error { return errors.New("no sensor") })
		s.begin()
		time.Sleep(5 * time.Minute)
		s.unhealthy("orders/3: a record has been in process for 5 min")
		assert.Contains(t, s.get("/").Body.String(), "no sensor")
	})
}
