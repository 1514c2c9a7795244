package otelkgo_test

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/grpc"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestThrottleTime(t *testing.T) {
	s := newScene(t)
	tp := s.Log(1)
	s.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.FetchResponse{Version: req.GetVersion(), ThrottleMillis: 120}, nil, true
	})
	s.Consume(tp, 1)
	s.Soon(suite.Of(semconv.FetchThrottleTimeMax, 120))
	average := suite.Value(t, s.Reader.Collect().Find(semconv.FetchThrottleTimeAvg))
	assert.True(t, average > 0 && average < 60, "the responses without a throttle count too: %v", average)
}

func TestTenThousandPartitions(t *testing.T) {
	const partitions, brokers, patience = 10_000, 3, 5 * testkit.Patience // The race detector makes this slow.
	t.Setenv("OTEL_METRIC_EXPORT_TIMEOUT", strconv.FormatInt(patience.Milliseconds(), 10))
	cluster := suite.StartFake(t, suite.Setup{Brokers: brokers, Options: []kfake.Opt{kfake.SeedTopics(partitions, "wide")}})
	sink := testkit.Must(otlpsink.Start())(t)
	defer sink.Close()
	provider := testkit.Must(otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(sink.Address()), otlp.WithInterval(time.Hour)))(t)
	defer func() { assert.NoError(t, provider.Shutdown(context.Background())) }()
	cl := testkit.Must(otelkgo.NewClient(
		append(suite.ConnectionOptions(cluster.Brokers, nil), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("wide")),
		otelkafka.WithMeterProvider(provider), otelkafka.WithRefreshInterval(time.Second)))(t)
	defer cl.Close()

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for points := (otelkafkatest.Points{}); len(points.Find(semconv.RecordsLeadTime)) < partitions; {
		require.NoError(t, provider.ForceFlush(ctx))
		points = nil
		for _, request := range sink.Take() {
			points = append(points, request.Points...)
		}
		if len(points.Find(semconv.RecordsLeadTime)) == partitions {
			assert.Equal(t, make([]float64, partitions), points.Find(semconv.RecordsLag).Values())
			assert.Len(t, points.Find(semconv.RecordsLagMax), partitions+1)
		}
	}

	count := func(key kmsg.Key) *kfake.FaultHandle {
		return cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Count: -1, Observe: true})
	}
	lookUps, refreshes := count(kmsg.ListOffsets), count(kmsg.Metadata)
	testkit.Eventually(t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, refreshes.Hits(), 2) })
	assert.LessOrEqual(t, lookUps.Hits(), 2*brokers*(refreshes.Hits()+1))
}

func TestACollectorInTroubleNeverHoldsUpAPoll(t *testing.T) {
	testkit.AllowErrors("failed to upload metrics") // Only this test has an exporter fail.
	s := newScene(t)
	tp := s.Log(300)
	stuck := make(chan struct{}, 1)
	slow := testkit.Must(otlpsink.Start(grpc.UnaryInterceptor(
		func(ctx context.Context, _ any, _ *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
			select {
			case stuck <- struct{}{}:
			default:
			}
			<-ctx.Done()
			return nil, ctx.Err()
		})))(t)
	defer slow.Close()
	provider := testkit.Must(otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(slow.Address()), otlp.WithInterval(10*time.Millisecond)))(t)
	cfg := s.Config(tp)
	cfg.Options = s.Options(otelkafka.WithMeterProvider(provider))
	c := s.Open(cfg)
	s.Take(c, 1)
	pollQuickly := func() {
		began := time.Now()
		for range 100 {
			s.Take(c, 1)
		}
		assert.Less(t, time.Since(began), time.Second, "an export takes 10 s to time out")
	}
	<-stuck
	pollQuickly()
	slow.Close()
	pollQuickly()

	restarted := testkit.Must(otlpsink.StartAt(slow.Address()))(t)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, restarted.TakePoints().Find(semconv.RecordsLag).Values(), 99.0)
	})
	restarted.Close()

	silent := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", slow.Address()))(t)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	began := time.Now()
	c.Close()
	require.Error(t, provider.Shutdown(ctx))
	assert.Less(t, time.Since(began), 2*time.Second)
}
