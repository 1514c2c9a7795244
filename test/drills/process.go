package drills

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// Backend takes what the processes of a drill export.
type Backend interface {
	// Attach begins the exports of a process. A replica's name outlasts a restart, as a scraped address does.
	Attach(job, replica string, metrics sdkmetric.Producer) (detach func())
}

// Process stands for one process: a provider, a status page, and the clients that report to them.
type Process struct {
	stage        *Stage
	job, replica string
	reader       *sdkmetric.ManualReader
	provider     *sdkmetric.MeterProvider
	status       *status.Status

	// ctx ends when the process is killed. The goroutines of running must then return.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	exports bool
	silence func() // ends its exports and probes
	closers []func()

	// The goroutine that probes writes these, until silence.
	restarts, criticals []string
}

func (s *Stage) newProcess(job, replica string) *Process {
	p := &Process{
		stage: s, job: job, replica: replica, reader: sdkmetric.NewManualReader(), silence: func() {},
		status: status.New(status.WithStuckAfter(Scaled(overview.DefaultLimit))),
	}
	p.provider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(p.reader), sdkmetric.WithReader(p.status.Reader()))
	p.ctx, p.cancel = context.WithCancel(s.ctx)
	s.processes = append(s.processes, p)
	return p
}

// Replica starts a process of the service, with no client yet.
func (s *Stage) Replica(name string) *Process {
	p := s.newProcess("billing", name)
	p.export()
	return p
}

// options are the defaults, at the drill's speed.
func (p *Process) options(cluster string) []otelkafka.Option {
	return []otelkafka.Option{
		otelkafka.WithMeterProvider(p.provider), otelkafka.WithAttributes(attribute.String("cluster", cluster)),
		otelkafka.WithRefreshInterval(Scaled(5 * time.Second)), otelkafka.WithWindow(Scaled(30 * time.Second)),
	}
}

func (p *Process) export() {
	detach := p.stage.backend.Attach(p.job, p.replica, p)
	probing, stop := context.WithCancel(p.ctx)
	var prober sync.WaitGroup
	prober.Go(func() {
		for ; probing.Err() == nil; pause(probing, 30*time.Second) {
			p.probe()
		}
	})
	p.exports = true
	p.silence = sync.OnceFunc(func() {
		detach()
		stop()
		prober.Wait()
	})
}

// Produce implements [sdkmetric.Producer]. It gives times as they would be in life.
func (p *Process) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	var collected metricdata.ResourceMetrics
	err := p.reader.Collect(ctx, &collected)
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if gauge, ok := m.Data.(metricdata.Gauge[float64]); ok && (m.Unit == "s" || m.Unit == "ms") {
				for i := range gauge.DataPoints {
					gauge.DataPoints[i].Value *= Speed
				}
			}
		}
	}
	return collected.ScopeMetrics, err
}

func (p *Process) onKill(f func()) { p.closers = append(p.closers, f) }

// Kill ends the process with no last export.
func (p *Process) Kill() {
	p.silence()
	p.cancel()
	p.running.Wait()
	for _, closeOne := range slices.Backward(p.closers) {
		closeOne()
	}
	p.closers = nil
}

func (p *Process) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	p.status.ServeHTTP(response, httptest.NewRequestWithContext(p.stage.ctx, http.MethodGet, path, nil))
	return response
}

func (p *Process) problems() []overview.Problem {
	var page struct{ Problems []overview.Problem }
	assert.NoError(p.stage.T, json.Unmarshal(p.get("/status.json").Body.Bytes(), &page))
	return page.Problems
}

func (p *Process) probe() {
	for _, problem := range p.problems() {
		if problem.Restart {
			p.restarts = append(p.restarts, problem.Text)
		}
		if problem.Critical {
			p.criticals = append(p.criticals, problem.Text)
		}
	}
}

// checkStatus holds the status pages to what the alerts must do.
func (s *Stage) checkStatus() {
	var failing, restarts, criticals []string
	for _, p := range s.processes {
		if !p.exports {
			continue
		}
		p.silence()
		if health := p.get("/healthz"); p.ctx.Err() == nil && health.Code != http.StatusOK {
			failing = append(failing, health.Body.String())
		}
		p.probe()
		restarts = append(restarts, p.restarts...)
		// A watcher cannot see that a group's consumers are busy. Its page says only what it does see.
		if p.job != WatcherJob || s.drill.NeedsWatcher {
			criticals = append(criticals, p.criticals...)
		}
	}
	if s.drill.Restart {
		assert.Len(s.T, failing, 1, "one health check fails")
	} else {
		assert.Empty(s.T, restarts, "no health check ever fails")
	}
	if s.drill.Page == "" {
		assert.Empty(s.T, criticals, "the page shows nothing as critical")
	} else {
		assert.NotEmpty(s.T, criticals, "the page shows the incident")
		s.T.Log("the page says:", strings.Join(criticals[max(len(criticals)-2, 0):], "; "))
	}
}

// Config is a consumer's, for a process of the stage's cluster.
func (p *Process) Config(topics ...string) suite.Config {
	s := p.stage
	return suite.Config{
		Brokers: s.Brokers, Group: s.Group, Topics: topics, Protocol: suite.Eager, Options: p.options(Cluster),
		OnlyCommitAt: true, MaxPollInterval: Scaled(5 * time.Minute),
	}
}
