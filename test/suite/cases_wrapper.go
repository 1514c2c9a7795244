package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	promexporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/goleak"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func wrapperCases() []Case {
	cases := []Case{
		{Name: "a callback is timed", Real: true, Needs: Callbacks, Waits: true, Run: callbackIsTimed},
		{Name: "a callback fails", Needs: Callbacks, Run: callbackFails},
		{Name: "a callback hangs", Needs: Callbacks, Waits: true, Run: callbackHangs},
		{Name: "nothing is left behind", Alone: true, Run: nothingLeft},
		{Name: "two readers", Run: twoReaders},
		{Name: "odd ids", Sockets: true, Run: oddIDs},
	}
	for _, needs := range []Feature{"", Callbacks} {
		for _, auto := range []bool{true, false} {
			name := fmt.Sprintf("same behaviour, callbacks %v, automatic commits %v", needs != "", auto)
			cases = append(cases, Case{Name: name, Real: true, Needs: needs, Run: func(s *Scene) {
				plain, wrapped := play(s, true, needs != "", auto), play(s, false, needs != "", auto)
				assert.Len(s.T, plain.offsets, 10)
				assert.Equal(s.T, plain, wrapped)
			}})
		}
	}
	return cases
}

// outcome is all that an application and its group can see of a script.
type outcome struct {
	offsets   []int64
	callbacks []string
	committed int64
}

func play(s *Scene, plain, callbacks, autoCommit bool) outcome {
	var mu sync.Mutex
	var o outcome
	tp := s.Log(10)
	cfg := s.Config(tp)
	cfg.Group, cfg.Plain, cfg.AutoCommit = s.NewName(), plain, autoCommit
	if callbacks {
		cfg.OnCallback = func(kind string, partitions int) {
			mu.Lock()
			defer mu.Unlock()
			o.callbacks = append(o.callbacks, fmt.Sprint(kind, " ", partitions))
		}
	}
	c := s.Open(cfg)
	records := s.Take(c, 5)
	if !autoCommit {
		require.NoError(s.T, c.Commit(s.Context()))
	}
	if !plain {
		s.Soon(Lag(5).At(tp))
	}
	records = append(records, s.Take(c, 5)...)
	c.Close()

	mu.Lock()
	defer mu.Unlock()
	for _, r := range records {
		o.offsets = append(o.offsets, r.Offset)
	}
	o.committed = s.Committed(cfg.Group, tp)
	return o
}

func callbackIsTimed(s *Scene) {
	var took atomic.Int64
	cfg := s.Config(s.Log(1))
	cfg.OnCallback = func(kind string, _ int) {
		if kind == "assigned" {
			began := time.Now()
			time.Sleep(200 * time.Millisecond)
			took.Store(int64(time.Since(began)))
		}
	}
	opened := time.Now()
	c := s.Open(cfg)
	s.Take(c, 1)
	points := s.Reader.Collect()
	histogram := points.Find(semconv.TasksAssignedLatency)
	sum := Value(s.T, histogram)
	assert.EqualValues(s.T, 1, histogram[0].Count)
	assert.GreaterOrEqual(s.T, sum, milliseconds(time.Duration(took.Load())))
	assert.LessOrEqual(s.T, sum, testkit.ByClock(milliseconds(time.Since(opened)), 200))
	Check(s.T, points, Of(semconv.TasksAssignedLatencyAvg, sum), Of(semconv.TasksAssignedLatencyMax, sum),
		Of(semconv.TasksLostLatencyAvg), Of(semconv.TasksLostLatencyMax), Of(semconv.TasksCallbackActiveTime))

	c.Close()
	revoked := s.Reader.Collect().Find(semconv.TasksRevokedLatency)
	require.Len(s.T, revoked, 1, "the revoke inside Close is timed")
	assert.EqualValues(s.T, 1, revoked[0].Count)
	s.Now(Of(semconv.TasksLostLatency))
}

func callbackFails(s *Scene) {
	failure := errors.New("the store is corrupt")
	cfg := s.Config(s.Log(1))
	expectSamples := func(n uint64) {
		histogram := s.Reader.Collect().Find(semconv.TasksAssignedLatency)
		assert.GreaterOrEqual(s.T, Value(s.T, histogram), 30*float64(n))
		assert.Equal(s.T, n, histogram[0].Count)
	}
	require.ErrorIs(s.T, s.Adapter.RunCallback(cfg, func() error { time.Sleep(30 * time.Millisecond); return failure }), failure)
	expectSamples(1)
	assert.PanicsWithValue(s.T, failure, func() {
		_ = s.Adapter.RunCallback(cfg, func() error { time.Sleep(30 * time.Millisecond); panic(failure) })
	})
	expectSamples(2)
}

func callbackHangs(s *Scene) {
	hung, release := make(chan time.Time, 1), make(chan struct{})
	cfg := s.Config(s.Log(1))
	cfg.OnCallback = func(kind string, partitions int) {
		if kind == "revoked" && partitions > 0 {
			hung <- time.Now()
			<-release
		}
	}
	c := s.Open(cfg)
	s.Take(c, 1)
	var closing sync.WaitGroup
	defer closing.Wait()
	defer close(release)
	asked := time.Now()
	closing.Go(c.Close)

	began := <-hung
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		atLeast := milliseconds(time.Since(began))
		age := Value(t, s.Reader.Collect().Find(semconv.TasksCallbackActiveTime, semconv.CallbackKey.String("revoked")))
		assert.GreaterOrEqual(s.T, age, atLeast)
		assert.LessOrEqual(s.T, age, milliseconds(time.Since(asked)))
		assert.Greater(t, age, milliseconds(Intervals(4)))
	})
	s.Now(Of(semconv.TasksRevokedLatency))
}

// countingProvider counts the callbacks that are registered with it.
type countingProvider struct {
	metric.MeterProvider
	live *atomic.Int64
}

type countingMeter struct {
	metric.Meter
	live *atomic.Int64
}

type countedRegistration struct {
	metric.Registration
	live *atomic.Int64
}

func (p countingProvider) Meter(name string, opts ...metric.MeterOption) metric.Meter {
	return countingMeter{p.MeterProvider.Meter(name, opts...), p.live}
}

func (m countingMeter) RegisterCallback(f metric.Callback, instruments ...metric.Observable) (metric.Registration, error) {
	m.live.Add(1)
	registration, err := m.Meter.RegisterCallback(f, instruments...)
	return countedRegistration{registration, m.live}, err
}

func (r countedRegistration) Unregister() error {
	r.live.Add(-1)
	return r.Registration.Unregister()
}

func nothingLeft(s *Scene) {
	provider := countingProvider{s.Reader.Provider(), new(atomic.Int64)}
	cfg := s.Config(s.Log(10))
	cfg.Options = s.forgetful(otelkafka.WithMeterProvider(provider))
	baseline := goleak.IgnoreCurrent()

	c := s.Open(cfg)
	s.Take(c, 5)
	s.Soon(Lag(5))
	assert.Positive(s.T, provider.live.Load())
	c.Close()

	if slices.Contains(s.Adapter.Lacks, CloseUnpolled) {
		s.keepOut()
	}
	var workers sync.WaitGroup
	for range 50 {
		workers.Go(func() {
			for range 20 {
				own := cfg
				own.Group = s.NewName()
				if c, err := s.Adapter.Open(own); assert.NoError(s.T, err) {
					c.Close()
				}
			}
		})
	}
	workers.Wait()

	for _, m := range semconv.Catalogue() {
		if m.Kind == semconv.Gauge {
			s.Now(Of(m.Name))
		}
	}
	s.Fake.Close()
	require.NoError(s.T, testkit.Leaks(baseline))
	// The totals go after 20 windows. Collecting a thousand clients all that while would be slow.
	time.Sleep(testkit.ByClock(0, 9*time.Minute+50*time.Second))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Of(semconv.RecordsConsumedTotal), Of(semconv.RebalanceTotal))
		assert.Zero(t, provider.live.Load())
	})
}

func twoReaders(s *Scene) {
	readers := otelkafkatest.NewReaders(2)
	s.Reader = readers[0]
	s.refuseFetches() // Nothing may move while the two are compared.
	s.Attending = []Consumer{s.Open(s.Config(s.Log(900)))}
	wants := []Want{Lag(900), Of(semconv.RecordsLagAvg, 900), Of(semconv.RecordsLagMax, 900, 900), Lead(0), Assigned(1)}
	s.Soon(wants...)
	var reading sync.WaitGroup
	for _, reader := range readers {
		reading.Go(func() {
			for range 100 {
				Check(s.T, reader.Collect(), wants...)
			}
		})
	}
	reading.Wait()
}

func oddIDs(s *Scene) {
	sink := testkit.Must(otlpsink.Start())(s.T)
	defer sink.Close()
	registry := prometheus.NewRegistry()
	provider := testkit.Must(otlp.NewMeterProvider(s.Context(), otlp.WithEndpoint("http://"+sink.Address()), otlp.WithProtocol("grpc"),
		otlp.WithReader(testkit.Must(promexporter.New(promexporter.WithRegisterer(registry)))(s.T))))(s.T)
	defer func() { assert.NoError(s.T, provider.Shutdown(context.Background())) }()

	tp := s.Log(10)
	for _, id := range []string{"ok", `a"b`, "g\xff", "g\xfe"} {
		cfg := s.Config(tp)
		cfg.Group = s.NewName()
		cfg.Options = s.Options(otelkafka.WithMeterProvider(provider), otelkafka.WithClientID(id), otelkafka.WithGroupID("g"))
		s.Take(s.Open(cfg), 4)
	}
	want := []string{`a"b 6`, "g\uFFFDFE 6", "g\uFFFDFF 6", "ok 6"}
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		require.NoError(t, provider.ForceFlush(s.Context()))
		var exported []string
		for _, p := range sink.TakePoints().Find(semconv.RecordsLag) {
			exported = append(exported, fmt.Sprint(p.Tag(semconv.ClientIDKey), " ", p.Value))
		}
		assert.ElementsMatch(t, want, exported)
	})

	var scraped []string
	for _, family := range testkit.Must(registry.Gather())(s.T) {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == "records_lag" && label.GetName() == "client_id" {
					scraped = append(scraped, fmt.Sprint(label.GetValue(), " ", series.GetGauge().GetValue()))
				}
			}
		}
	}
	slices.Sort(scraped)
	assert.Equal(s.T, want, scraped)
}
