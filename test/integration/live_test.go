//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// exporting is a [drills.Backend] that sends to a Collector.
type exporting struct {
	t       *testing.T
	address string

	// namespace keeps drills apart. Prometheus has it in each job, before a slash.
	namespace string

	began time.Time
}

func (e exporting) Began() time.Time { return e.began }

func (e exporting) Attach(target drills.Target, metrics sdkmetric.Producer) (detach func()) {
	exporter := testkit.Must(otlpmetricgrpc.New(e.t.Context(), otlpmetricgrpc.WithEndpoint(e.address), otlpmetricgrpc.WithInsecure()))(e.t)
	source := &mortal{Producer: metrics}
	provider := sdkmetric.NewMeterProvider(
		sdkmetric.WithResource(resource.NewSchemaless(
			attribute.String("service.namespace", e.namespace), attribute.String("service.name", target.Job), attribute.String("service.instance.id", target.Instance),
		)),
		sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithInterval(exportInterval), sdkmetric.WithProducer(source))),
	)
	return func() {
		source.killed.Store(true)
		assert.NoError(e.t, provider.Shutdown(context.Background()))
	}
}

// history asks Prometheus for the drill's alerts at each of its steps up to end.
func (e exporting) history(servers stack, end time.Duration) (h drills.History) {
	step := drills.Scaled(drills.ScrapeInterval)
	began := e.began.Truncate(time.Millisecond) // as Prometheus does
	data, err := get[struct {
		Result []struct {
			Metric map[string]string
			Values [][2]json.Number // a time and a value
		}
	}](servers, "query_range", url.Values{
		"query": {fmt.Sprintf(`ALERTS{alertstate="firing", job=~"%s/.*"}`, e.namespace)},
		"start": {began.Format(time.RFC3339Nano)}, "end": {began.Add(drills.Scaled(end)).Format(time.RFC3339Nano)}, "step": {step.String()},
	})
	require.NoError(e.t, err)
	for _, series := range data.Result {
		alert := drills.Alert{Labels: series.Metric}
		for _, sample := range series.Values {
			at := time.UnixMilli(int64(1000 * testkit.Must(sample[0].Float64())(e.t)))
			alert.Steps = append(alert.Steps, int(at.Sub(began).Round(step)/step))
		}
		h = append(h, alert)
	}
	return h
}

// mortal gives nothing to the last export, which a killed process does not make.
type mortal struct {
	sdkmetric.Producer
	killed atomic.Bool
}

func (m *mortal) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	if m.killed.Load() {
		return nil, nil
	}
	return m.Producer.Produce(ctx)
}

// TestLiveDrills plays drills side by side into one real Collector and Prometheus.
func TestLiveDrills(t *testing.T) {
	servers, adapter, began := startStack(t), kgodriver.Adapter(), time.Now()
	reportTheRest(t, servers)
	var playing sync.WaitGroup
	for i, drill := range drills.All(adapter) {
		if !drill.Live {
			continue
		}
		playing.Go(func() {
			t.Run(drill.Name, func(t *testing.T) {
				backend := exporting{t, servers.otlp, strconv.Itoa(i), time.Now()}
				outcome := drills.Run(t, drill, adapter, clusterFor(t, drill), backend)
				history := backend.history(servers, outcome.End)
				assert.Empty(t, drill.Judge(outcome, history), "%+v\n%v", outcome, history)
			})
		})
	}
	playing.Wait()

	t.Run("every rule runs", func(t *testing.T) {
		own := testkit.Get(t, "http://"+servers.prometheus+"/metrics")
		assert.Regexp(t, `(?m)^prometheus_rule_evaluation_failures_total\{.*\} 0$`, own)
		assert.Contains(t, own, "\nprometheus_template_text_expansion_failures_total 0\n")
	})
	t.Run("every name is exported", func(t *testing.T) { checkNames(t, servers) })
	t.Run("every panel has data", func(t *testing.T) {
		for title, queries := range dashboardQueries(t, everything) {
			for _, query := range queries {
				data, err := get[struct{ Result []found }](servers, "query_range", url.Values{
					"query": {query}, "start": {began.Format(time.RFC3339)}, "end": {time.Now().Format(time.RFC3339)}, "step": {"1"},
				})
				require.NoError(t, err, query)
				assert.NotEmpty(t, data.Result, "%s: %s", title, query)
			}
		}
	})
}

// reportTheRest gives the series that no live drill is sure to have. A drill's callback shows in the
// windows for just one export interval, so a late export misses it. Here the windows keep their default length.
func reportTheRest(t *testing.T, servers stack) {
	provider := testkit.Must(otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(servers.otlp), otlp.WithInterval(exportInterval)))(t)
	testkit.ExpectErrors(t, "failed to upload metrics") // The Collector ends first.
	t.Cleanup(func() { _ = provider.Shutdown(context.Background()) })
	opts := []otelkafka.Option{otelkafka.WithMeterProvider(provider), otelkafka.WithGroupID("others")}

	watcher := testkit.Must(otelkgo.WatchGroups(suite.StartFake(t, suite.Setup{}).Client, opts[0]))(t)
	loop := testkit.Must(raftctl.NewLoop(opts[0]))(t)
	loop.Begin(t.Context(), time.Now()).End()
	tracker := testkit.Must(rebalance.NewTracker(opts...))(t)
	for _, callback := range []rebalance.Callback{rebalance.Assigned, rebalance.Revoked, rebalance.Lost} {
		tracker.Begin(t.Context(), callback).End()
	}
	tracker.RebalanceBegan()
	workOffABacklog(t, opts[0])
	t.Cleanup(func() { assert.NoError(t, errors.Join(watcher.Close(), loop.Close(), tracker.Close())) })
}

// workOffABacklog has a watched group that is behind, and gains, until the test ends.
func workOffABacklog(t *testing.T, provider otelkafka.Option) {
	const perRecord = 50 * time.Millisecond
	cluster, opts := suite.StartFake(t, suite.Setup{}), []otelkafka.Option{provider, otelkafka.WithRefreshInterval(200 * time.Millisecond)}
	input := cluster.Log(int(20 * time.Minute / perRecord))
	watcher := testkit.Must(otelkgo.WatchLag(cluster.Client, opts...))(t)
	client := testkit.Must(otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(cluster.Brokers...), kgo.ConsumerGroup("backlog"), kgo.ConsumeTopics(input.Topic), kgo.AutoCommitInterval(200 * time.Millisecond),
	}, append(opts, otelkafka.WithPipelineLatency(true))...))(t)
	ctx := t.Context()
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(4 * perRecord); ctx.Err() == nil; <-ticks {
			cluster.Client.Produce(ctx, suite.Records(input, 1)[0], nil)
		}
	})
	running.Go(func() {
		for ticks := time.Tick(perRecord); ctx.Err() == nil; <-ticks {
			for r := range client.PollRecords(ctx, 1).RecordsAll() {
				assert.NoError(t, client.Process(ctx, r, func(context.Context, *kgo.Record) error { return nil }))
			}
		}
	})
	t.Cleanup(func() {
		running.Wait()
		client.Close()
		assert.NoError(t, watcher.Close())
	})
}
