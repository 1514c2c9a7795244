package drills

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/test/simnet"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Backend takes what the processes of a drill export.
type Backend interface {
	// Began is the moment from which the backend counts its evaluations.
	Began() time.Time

	// Attach begins the exports of a process.
	Attach(target Target, metrics sdkmetric.Producer) (detach func())
}

// The services' names.
const (
	ServiceJob = "billing"
	WatcherJob = "kafka-otel"
)

// Target is where a process runs. It outlasts a restart, as a scraped address does.
type Target struct{ Job, Instance, Pod string }

// Namespace keeps the watcher apart from the services, as a platform's team would.
func (t Target) Namespace() string {
	if t.Job == WatcherJob {
		return "monitoring"
	}
	return "shop"
}

// Process stands for one process: a provider, a status page, and the clients that report to them.
type Process struct {
	Target
	stage    *Stage
	host     *simnet.Host // nil on the real clock
	reader   *sdkmetric.ManualReader
	provider *sdkmetric.MeterProvider
	status   *status.Status
	log      testkit.Log

	// ctx ends with the process. The goroutines of running must then return.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	exports bool
	silence func() // ends its exports and the visits to its status page
	closers []func()
	end     sync.Once

	// exported is what its metrics have said, and shown what its status page has.
	exported, shown verdicts

	// The goroutine that visits the status page writes these, until silence.
	visits []visit
}

func (s *Stage) newProcess(target Target) *Process {
	p := &Process{
		Target: target, stage: s, host: s.NewHost(), reader: sdkmetric.NewManualReader(), silence: func() {},
		status: status.New(),
	}
	opts := []sdkmetric.Option{sdkmetric.WithReader(p.reader), sdkmetric.WithReader(p.status.Reader())}
	view := s.drill.View
	if target.Job == WatcherJob {
		view = s.drill.WatcherView
	}
	if view != nil {
		opts = append(opts, sdkmetric.WithView(view))
	}
	p.provider = sdkmetric.NewMeterProvider(opts...)
	p.ctx, p.cancel = context.WithCancel(s.ctx)
	s.processes = append(s.processes, p)
	return p
}

// Replica starts a process of the service, with no client yet.
func (s *Stage) Replica(name string) *Process {
	p := s.unseen(name)
	p.export()
	return p
}

// unseen is Replica for a process that exports nothing.
func (s *Stage) unseen(name string) *Process {
	return s.newProcess(Target{Job: ServiceJob, Instance: name, Pod: name})
}

// options are the defaults at the drill's speed, and the limits that the drill gives its service.
func (p *Process) options(cluster string) []otelkafka.Option {
	d, opts := p.stage.drill, []otelkafka.Option{otelkafka.WithMeterProvider(p.provider), p.log.Option()}
	if !d.Unlabelled {
		opts = append(opts, otelkafka.WithAttributes(attribute.String("cluster", cluster)))
	}
	if !testkit.OnFakeClock() {
		opts = append(opts, otelkafka.WithRefreshInterval(Scaled(5*time.Second)), otelkafka.WithWindow(Scaled(30*time.Second)),
			otelkafka.WithStuckAfter(Scaled(5*time.Minute)))
	}
	if d.StuckAfter > 0 && p.Job != WatcherJob {
		opts = append(opts, otelkafka.WithStuckAfter(Scaled(d.StuckAfter)))
	}
	if d.MaxDelay > 0 && p.Job != WatcherJob {
		opts = append(opts, otelkafka.WithMaxDelay(Scaled(d.MaxDelay)))
	}
	return opts
}

func (p *Process) export() {
	detach := p.stage.backend.Attach(p.Target, p)
	visiting, stop := context.WithCancel(p.ctx)
	var visitor sync.WaitGroup
	visitor.Go(func() {
		for ; visiting.Err() == nil; pause(visiting, 15*time.Second) {
			p.visit()
		}
	})
	p.exports = true
	p.silence = sync.OnceFunc(func() {
		detach()
		stop()
		visitor.Wait()
	})
}

// Produce implements [sdkmetric.Producer]. It gives times as they would be in life.
func (p *Process) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	var collected metricdata.ResourceMetrics
	err := p.reader.Collect(ctx, &collected)
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			p.exported.noteMetric(m, p.stage.now())
			if gauge, ok := m.Data.(metricdata.Gauge[float64]); ok && (m.Unit == "s" || m.Unit == "ms") {
				for i := range gauge.DataPoints {
					gauge.DataPoints[i].Value *= float64(speed())
				}
			}
		}
	}
	return collected.ScopeMetrics, err
}

func (p *Process) onExit(f func()) { p.closers = append(p.closers, f) }

// Stop has the process close its clients, and so leave its group. It makes no last export.
func (p *Process) Stop() {
	p.silence()
	p.cancel()
	p.end.Do(p.unwind)
}

// Kill ends the process as SIGKILL does: its group learns of that only when the session runs out.
// On the real network that cannot be staged, and Kill is Stop.
func (p *Process) Kill() {
	if p.host == nil {
		p.Stop()
		return
	}
	p.Crash()
	p.silence()
	p.end.Do(func() { p.stage.running.Go(p.unwind) }) // Nothing of that reaches the cluster, and it can take minutes.
}

// Crash is for a goroutine of the process, as a panic that nothing recovers. The pod notices, and starts another.
func (p *Process) Crash() {
	p.host.Kill()
	p.cancel()
}

func (p *Process) unwind() {
	p.running.Wait()
	for _, closeOne := range slices.Backward(p.closers) {
		closeOne()
	}
}

// Config is a consumer's, for a process of the stage's cluster.
func (p *Process) Config(topics ...string) suite.Config {
	s := p.stage
	return suite.Config{
		Brokers: s.Brokers, Host: p.host, Group: s.Group, Topics: topics, Protocol: suite.Eager, Options: p.options(Cluster),
		OnlyCommitAt: true, MaxPollInterval: Scaled(5 * time.Minute),
	}
}
