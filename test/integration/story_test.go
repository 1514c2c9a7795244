//go:build integration

package integration

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/steady"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// story is what happens to some clusters on the fake clock, while real watchers of them are scraped.
type story struct {
	t         *testing.T
	recording *drills.Recording
	processes int
	stops     []func()
}

// collecting lets a recording scrape a provider.
type collecting struct{ reader *sdkmetric.ManualReader }

func (c collecting) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	var collected metricdata.ResourceMetrics
	err := c.reader.Collect(ctx, &collected)
	return collected.ScopeMetrics, err
}

// watch starts a process at an address of its own, which watches each cluster with the default options.
func (s *story) watch(clusters ...*steady.Cluster) (stop func()) {
	s.processes++
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	var watchers []*grouplag.Watcher
	for _, cluster := range clusters {
		watchers = append(watchers, testkit.Must(grouplag.NewWatcher(cluster.Source(), otelkafka.WithMeterProvider(provider), new(testkit.Log).Option()))(s.t))
	}
	detach := s.recording.Attach(drills.Target{Job: drills.WatcherJob, Instance: fmt.Sprint(s.processes)}, collecting{reader})
	stop = sync.OnceFunc(func() {
		detach()
		for _, watcher := range watchers {
			assert.NoError(s.t, watcher.Close())
		}
	})
	s.stops = append(s.stops, stop)
	return stop
}

// until lets time pass up to a minute of the story. It ends between two scrapes, so that what comes next races with none.
func (s *story) until(minute int) {
	time.Sleep(time.Until(s.recording.Began().Add(time.Duration(minute)*time.Minute + 2500*time.Millisecond)))
}

// record plays a story, and returns what Prometheus would have stored of it.
func record(t *testing.T, play func(s *story)) (series []drills.Series, end time.Duration) {
	require.NoError(t, need("promtool", "Prometheus, such as Debian's package prometheus"))
	testkit.AllowErrors(steady.ErrSilent.Error())
	var s story
	testkit.Bubble(t, func(t *testing.T) {
		s = story{t: t, recording: drills.NewRecording(t)}
		s.until(0)
		play(&s)
		end = time.Since(s.recording.Began())
		for _, stop := range s.stops {
			stop()
		}
	})
	return s.recording.Play(drills.Path{Services: drills.Scraped}), end
}
