package grouplag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// longestGrace is the most that the other brokers' values wait for a slow one.
const longestGrace = time.Second

// round asks the coordinators for groups and commits, and then the leaders for end
// offsets. The other way round, a busy group's commit would be beyond the end.
type round struct {
	*Watcher
	number int
	began  time.Duration

	background sync.WaitGroup
	errorsMu   sync.Mutex
	errors     []error
}

// do runs a look-up, unless it is still running from an earlier round.
func (r *round) do(task string, lookUp func(ctx context.Context) error) {
	if _, err := r.runner.Do(task, lookUp); err != nil {
		r.errorsMu.Lock()
		defer r.errorsMu.Unlock()
		r.errors = append(r.errors, err)
	}
}

func (r *round) run() error {
	r.runner.Budget.Renew()
	var all, healthy sync.WaitGroup
	var answers atomic.Int32
	if brokers, _ := r.brokers(); len(brokers) > 0 {
		healthy.Go(r.askMetadata)
	} else if r.askMetadata(); errors.Is(errors.Join(r.errors...), context.DeadlineExceeded) {
		r.errors = nil
		r.askMetadata() // The connection that was too slow for one deadline may be ready by now.
	}
	brokers, failing := r.brokers()
	for _, id := range brokers {
		done := make(chan struct{})
		all.Go(func() {
			defer close(done)
			if r.askCoordinator(id) {
				answers.Add(1)
			}
		})
		if !slices.Contains(failing, id) {
			healthy.Go(func() { <-done })
		}
	}

	r.waitBriefly(&healthy)
	inTime := answers.Load()
	r.askLeaders() // Also without new commits, or one silent coordinator would make every leader look silent.
	all.Wait()
	healthy.Wait()
	found := r.seek()
	r.sweep()
	if found || answers.Load() > inTime {
		r.background.Wait()
		r.askLeaders()
	}
	r.background.Wait()
	if err := report.Guard(func() error { r.measure(); return nil }); err != nil {
		r.set.Report.Error("work out the rates", err)
	}
	return errors.Join(r.errors...)
}

func (r *round) brokers() (all, failing []int32) {
	r.locked(func(c *cluster, _ time.Duration) {
		for id, b := range c.brokers {
			if all = append(all, id); b.failing {
				failing = append(failing, id)
			}
		}
	})
	return all, failing
}

func (r *round) grace() time.Duration { return min(r.interval/2, longestGrace) }

func (r *round) waitBriefly(lookUps *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		lookUps.Wait()
	}()
	select {
	case <-done:
	case <-time.After(r.grace()):
	}
}

func (r *round) sweep() {
	var exceeded bool
	var commits, limit int
	r.locked(func(c *cluster, now time.Duration) {
		c.sweep(now)
		exceeded, commits, limit = c.limitSeries(), c.commits, c.maxSeries
	})
	if exceeded {
		r.set.Report.Error("report group-lag", fmt.Errorf(
			"%d commits are over the limit of %d series, so lag is summed per topic: split the groups among several watchers", commits, limit))
	}
}

func (r *round) askMetadata() {
	r.do("find the brokers", func(ctx context.Context) error {
		var topics []string
		denied := r.runner.DeniedTopics(lookup.Describe)
		r.locked(func(c *cluster, _ time.Duration) {
			topics = c.topicNames(func(t *topic) bool { return t.allowed(denied) })
		})
		askedAt := r.set.Now()
		answer, err := r.source.Metadata(ctx, topics)
		r.locked(func(c *cluster, now time.Duration) {
			c.applyMetadata(answer, askedAt, now)
			if denial, denied := errors.AsType[*lookup.Denial](err); denied {
				c.hide(denial.Topics)
			}
		})
		return err
	})
}

func (r *round) askConfigs(topics []string) {
	r.do("read the topics' retention, for group-lead-time", func(ctx context.Context) (err error) {
		var answers map[string]TopicConfig
		defer r.locked(func(c *cluster, now time.Duration) { c.applyConfigs(topics, answers, now) }) // A panic is a failure too.
		answers, err = r.source.Configs(ctx, topics)
		return err
	})
}

// askLeaders starts the look-ups of every partition of the topics that groups read.
func (r *round) askLeaders() {
	denied, unconfigurable := r.runner.DeniedTopics(lookup.Describe), r.runner.DeniedTopics(lookup.DescribeConfigs)
	var leaderless, unconfigured []string
	r.locked(func(c *cluster, now time.Duration) {
		leaderless = c.topicNames(func(t *topic) bool { return t.allowed(denied) && t.lacksLeaders() })
		unconfigured = c.topicNames(func(t *topic) bool { return !unconfigurable[t.name] && !t.missing && !t.hidden && t.settings.Due(now) })
	})
	var first sync.WaitGroup
	if len(leaderless) > 0 {
		first.Go(r.askMetadata)
	}
	if len(unconfigured) > 0 && r.source.Configs != nil {
		first.Go(func() { r.askConfigs(unconfigured) })
	}
	r.background.Go(first.Wait)
	if r.number == 0 {
		first.Wait() // There are no values yet that would go stale meanwhile.
	} else {
		r.waitBriefly(&first)
	}
	r.locked(func(c *cluster, _ time.Duration) {
		for broker, logs := range c.byLeader(denied) {
			r.background.Go(func() { r.askLeader(broker, logs) })
		}
	})
}
