package drills

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	// warmUp is the healthy time before an incident.
	warmUp = 2 * time.Minute

	// aftermath goes past the page's deadline, so that a second page would show.
	aftermath = PageWithin + 2*time.Minute
)

// Stage is what one drill works with. Its methods are for the test's goroutine.
type Stage struct {
	*suite.Scene
	drill   Drill
	backend Backend

	// ctx ends with the drill. The goroutines of Go must then return.
	ctx     context.Context
	running sync.WaitGroup

	broken    atomic.Bool
	outcome   Outcome
	repairs   []func()
	processes []*Process
}

// Outcome is when things happened, by the real clock.
type Outcome struct {
	// Broke is when the incident began. An alert must come between then and Deadline.
	Broke, Deadline, End time.Time
}

// Run plays a drill on a cluster, and checks the health checks and status pages of its processes.
func Run(t *testing.T, d Drill, a suite.Adapter, cluster *suite.Cluster, backend Backend) Outcome {
	ctx, cancel := context.WithCancel(t.Context())
	s := &Stage{Scene: suite.NewScene(t, a, cluster), drill: d, backend: backend, ctx: ctx}
	s.outcome.Broke = time.Now()
	s.Faulty()
	defer func() {
		for _, p := range s.processes {
			p.silence()
		}
		for _, repair := range s.repairs {
			repair()
		}
		cancel()
		for _, p := range slices.Backward(s.processes) {
			p.Kill()
		}
		s.running.Wait()
	}()
	d.Play(s)
	if s.outcome.End = time.Now(); s.outcome.Deadline.IsZero() {
		s.outcome.Deadline = s.outcome.End
	}
	s.checkStatus()
	return s.outcome
}

// Wait lets time pass. The alerts go by the clock, so there is no condition to wait for in its place.
func (s *Stage) Wait(d time.Duration) { pause(s.ctx, d) }

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(Scaled(d)):
	}
}

// Break begins the incident after the warm-up. Handlers see it through s.broken.
func (s *Stage) Break() {
	s.Wait(warmUp)
	s.outcome.Broke = time.Now()
	s.outcome.Deadline = s.outcome.Broke.Add(Scaled(PageWithin))
	s.broken.Store(true)
}

// Incident is Break, then damage, and then the aftermath. damage may be nil.
func (s *Stage) Incident(damage func()) {
	s.Break()
	if damage != nil {
		damage()
	}
	s.Wait(aftermath)
}

// Repair has f undo a fault once the drill is over, so that the clients can close.
func (s *Stage) Repair(f func()) { s.repairs = append(s.repairs, f) }

// Every calls f on another goroutine, until the drill is over.
func (s *Stage) Every(interval time.Duration, f func()) {
	s.running.Go(func() {
		for ticks := time.NewTicker(Scaled(interval)); ; f() {
			select {
			case <-s.ctx.Done():
				ticks.Stop()
				return
			case <-ticks.C:
			}
		}
	})
}

// feedInterval is the time between two records of a partition that is fed.
const feedInterval = 6 * time.Second

// Feed keeps records coming. They wait in the client while the cluster is away.
func (s *Stage) Feed(partitions ...fetch.TopicPartition) { s.FeedWith(s.Cluster, nil, partitions...) }

// FeedWith is Feed for any cluster. change, which may be nil, is called for each record.
func (s *Stage) FeedWith(cluster *suite.Cluster, change func(r *kgo.Record), partitions ...fetch.TopicPartition) {
	s.Every(feedInterval, func() {
		for _, tp := range partitions {
			r := suite.Records(tp, 1)[0]
			if change != nil {
				change(r)
			}
			cluster.Client.Produce(s.ctx, r, nil)
		}
	})
}

// Topic creates an empty topic, and starts the watcher.
func (s *Stage) Topic(partitions int, configs map[string]string) []fetch.TopicPartition {
	input := s.CreateTopic(suite.UniqueName(), configs, make([]int, partitions)...)
	s.WatchFromOutside(s.Cluster, Cluster)
	return input
}

// Busy is Topic with three partitions that are fed.
func (s *Stage) Busy() []fetch.TopicPartition {
	input := s.Topic(3, nil)
	s.Feed(input...)
	return input
}

// WatcherJob is the service's name of a watcher.
const WatcherJob = "kafka-otel"

// WatchFromOutside starts a watcher of the drill's group.
func (s *Stage) WatchFromOutside(cluster *suite.Cluster, name string) {
	p := s.newProcess(WatcherJob, name)
	p.export()
	watcher := testkit.Must(otelkgo.WatchLag(cluster.NewClient(kgo.ClientID(s.Group)), append(p.options(name), grouplag.IncludeGroups(s.Group))...))(s.T)
	p.onKill(func() { _ = watcher.Close() }) // It is always nil.
}
