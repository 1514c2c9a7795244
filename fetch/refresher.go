package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// refresher decides what to look up and when. Its one goroutine never waits for
// an answer: each look-up has a goroutine of its own, which applies the answer.
type refresher struct {
	consumer *consumer
	source   Source
	runner   *lookup.Runner
	interval time.Duration // 0 when nothing is asked of the cluster

	refreshedAt time.Duration // when the last refresh began; only the refresher's goroutine uses these five
	waited      time.Duration // the application's time in polls until then
	delivering  bool          // the application got records in the refresh before that
	finished    instrument.Finished
	pace        pace
}

func newRefresher(ctx context.Context, c *consumer, source Source) *refresher {
	r := &refresher{consumer: c, source: source, runner: lookup.NewRunner(ctx, c.set.Report, c.set.Config.RefreshInterval, source.Timeout)}
	if source.Offsets != nil || source.Discover != nil || source.Commits != nil {
		r.interval = c.set.Config.RefreshInterval
	}
	return r
}

func (r *refresher) start(ctx context.Context) {
	if r.source.Claims != nil || r.interval > 0 {
		go r.run(ctx)
	}
}

func (r *refresher) run(ctx context.Context) {
	var ticks <-chan time.Time
	if r.interval > 0 {
		ticker := time.NewTicker(r.interval)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			r.round(true)
		case <-r.consumer.woken:
			r.round(false)
		}
	}
}

// round looks up every partition if it is a refresh, and else only those that are due.
func (r *refresher) round(refresh bool) {
	c := r.consumer
	defer c.rounds.Add(1)
	c.syncClaims()
	if !c.set.Recording() {
		return // No one would see the answers. The partitions stay due until someone would.
	}
	if r.interval > 0 && r.source.Discover != nil {
		r.discover(r.wakeUnless(refresh))
	}
	if refresh {
		r.askCommits()
	}
	if c.settings.LookUps {
		r.askLogs(refresh)
	}
}

// askLogs asks for the leaders, offsets and settings that a round needs.
func (r *refresher) askLogs(refresh bool) {
	c := r.consumer
	if refresh {
		r.beginRefresh()
		r.askSubscription()
	}

	now, unlocated := c.set.Now(), false
	askingConfigs := r.runner.Busy(configsTask, nil) // Its answer may come while the topics are gathered.
	hidden, unconfigurable := r.runner.DeniedTopics(lookup.Describe), r.runner.DeniedTopics(lookup.DescribeConfigs)
	dueAt, unconfigured := map[int32][]*ownedPartition{}, map[string]*topic{}
	c.eachPartition(func(p *ownedPartition) {
		if c.unconfirmed(p) || hidden[p.Topic] {
			return
		}
		unlocated = unlocated || !p.located
		if !p.due || !p.hasLeader && r.source.Topics != nil {
			return
		}
		dueAt[p.leader] = append(dueAt[p.leader], p)
		if !askingConfigs && p.topic.settings.Due(now) && !unconfigurable[p.Topic] {
			unconfigured[p.Topic] = p.topic
		}
	})
	r.askConfigs(unconfigured)
	if r.source.Topics != nil && (refresh || unlocated) {
		r.askLeaders(hidden, r.wakeUnless(!unlocated))
	}
	for broker, partitions := range dueAt {
		task := fmt.Sprintf("list offsets at broker %d", broker)
		if !r.runner.Busy(task, c.wake) {
			r.runner.Go(task, r.askOffsets(broker, partitions))
		}
	}
}

// beginRefresh makes every partition due, and tells it what the application has been doing.
func (r *refresher) beginRefresh() {
	c := r.consumer
	c.mu.Lock()
	now := c.set.Now()
	waited := c.activity.waited(now)
	idle, idleAt := c.activity.idle(r.refreshedAt, waited-r.waited, now)
	delivering := c.activity.deliveredAt > r.refreshedAt
	c.mu.Unlock()
	if delivering && !r.delivering {
		r.runner.Resumed()
	}
	r.finished = c.set.Finished(r.finished)
	if err := report.Guard(func() error { r.measure(r.refreshedAt, now); return nil }); err != nil {
		r.pace = pace{}
		c.set.Report.Error("work out when the backlog will be gone", err)
	}
	r.refreshedAt, r.waited, r.delivering = now, waited, delivering
	r.runner.Budget.Renew()

	c.eachPartition(func(p *ownedPartition) {
		if c.unconfirmed(p) {
			return
		}
		if done, ok := r.finished[instrument.Partition(p.TopicPartition)]; ok {
			p.state.Finished(c.set.Elapsed(done.At)) // It outlasts the process tracker here.
		}
		p.state.Refreshed(idle, idleAt, now)
		if p.unanswered {
			p.sample(1, now, c.set.Config.Window) // The last look-up failed or hangs, and a short window would empty before the values are stale.
		}
		p.due, p.unanswered = true, true
	})
}

// wakeUnless returns what to do when a busy task ends: nothing, if the work
// can wait for the next refresh.
func (r *refresher) wakeUnless(canWait bool) func() {
	if canWait {
		return nil
	}
	return r.consumer.wake
}

const discoverTask = "find the assignment"

func (r *refresher) discover(retry func()) {
	if r.runner.Busy(discoverTask, retry) {
		return
	}
	r.runner.Go(discoverTask, func(ctx context.Context) error {
		changed, err := r.source.Discover(ctx)
		if changed {
			r.consumer.wake()
		}
		return err
	})
}
