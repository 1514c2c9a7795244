package views_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// startConsumer records a poll, a callback and a commit. The sink gets them when the provider is shut down.
func startConsumer(t *testing.T, options ...otlp.Option) (*otlpsink.Sink, *sdkmetric.MeterProvider, []otelkafka.Option) {
	sink := testkit.Must(otlpsink.Start())(t)
	t.Cleanup(sink.Close)
	provider := testkit.Must(otlp.NewMeterProvider(t.Context(), append(options, otlp.WithEndpoint(sink.Address()))...))(t)
	opts := []otelkafka.Option{otelkafka.WithMeterProvider(provider), otelkafka.WithClientID("app")}

	tracker := testkit.Must(fetch.NewTracker(fetch.Source{}, opts...))(t)
	t.Cleanup(func() { assert.NoError(t, tracker.Close()) })
	tracker.BeginPoll().End(fetch.Progress{
		TopicPartition: fetch.TopicPartition{Topic: "t"}, Start: fetch.At(0), Position: fetch.At(4), End: fetch.At(10), Records: 4,
	})
	recorder := testkit.Must(rebalance.NewTracker(opts...))(t)
	t.Cleanup(func() { assert.NoError(t, recorder.Close()) })
	recorder.Begin(t.Context(), rebalance.Revoked).End()
	recorder.Committed(t.Context(), time.Millisecond)
	return sink, provider, opts
}

func TestJavaAgentNames(t *testing.T) {
	sink, provider, opts := startConsumer(t, otlp.WithJavaAgentNames())
	output := testkit.Must(produce.NewTracker(opts...))(t)
	_, send := output.Begin(t.Context(), produce.Record{Topic: "t"})
	send.End(nil)
	require.NoError(t, output.Close())
	testkit.Must(provider.Meter("the application").Int64Counter("records-lag"))(t).Add(t.Context(), 1)
	require.NoError(t, provider.Shutdown(context.Background()))

	points, units := sink.TakePoints(), map[string]string{}
	for _, p := range points {
		units[p.Name] = p.Unit
	}
	want := map[string]string{
		"records-lag": "", "records-lag-sum": "{record}", "status-level": "{level}", "offsets-age": "s", "partition-stalled-time": "s",
		"kafka.producer.record_send_total": "", "kafka.producer.record_error_total": "", "bytes-produced-total": "{byte}",
	}
	for _, name := range []string{
		"records_lag", "records_lag_avg", "records_lag_max", "records_lead", "records_lead_avg", "records_lead_min",
		"records_consumed_total", "last_poll_seconds_ago", "poll_idle_ratio_avg", "commit_latency", "commit_latency_avg", "commit_latency_max",
		"partition_revoked_latency", "partition_revoked_latency_avg", "partition_revoked_latency_max",
	} {
		want["kafka.consumer."+name] = ""
	}
	assert.Equal(t, want, units)
	assert.Equal(t, "kafka.consumer.records_lag{client-id=app,partition=0,topic=t} 6", points.Find("kafka.consumer.records_lag").String())
}
