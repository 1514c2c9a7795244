package rebalance

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// groupInstruments are those of whole rebalances and commits.
type groupInstruments struct {
	observing                 []metric.ObserveOption
	recording                 []metric.RecordOption
	rebalance, commit         latency
	lastRebalance, activeTime metric.Float64ObservableGauge
}

// groupState is guarded by the Tracker's lock.
type groupState struct {
	totals
	inProgress, anyEnded bool
	began, ended         time.Duration
	rebalance, commit    window.Stat[float64]

	commitTimed bool
	refusals    verdict.Tries // since the last commit that succeeded
	refusedAt   [2]time.Time  // the last two, newest first
	refusal     error         // the last
}

// groupTags are a client's, as in Kafka, but threads of one client must not collide.
func groupTags(set *instrument.Set) attribute.Set {
	if set.Config.ThreadID != "" {
		return set.Config.ThreadTags()
	}
	return set.Config.ClientTags()
}

func newGroupInstruments(set *instrument.Set) groupInstruments {
	tags := groupTags(set)
	return groupInstruments{
		observing:     instrument.Observing(tags),
		recording:     set.HistogramTags(tags),
		rebalance:     newLatency(set, semconv.RebalanceLatency, semconv.RebalanceLatencyAvg, semconv.RebalanceLatencyMax),
		commit:        newLatency(set, semconv.CommitLatency, semconv.CommitLatencyAvg, semconv.CommitLatencyMax),
		lastRebalance: set.Float64Gauge(semconv.LastRebalanceSecondsAgo),
		activeTime:    set.Float64Gauge(semconv.RebalanceActiveTime),
	}
}

// RebalanceBegan marks the start of a whole rebalance, unless one is in
// progress. The totals of rebalances are absent until its first call.
func (r *Tracker) RebalanceBegan() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if g := &r.group; !g.inProgress {
		g.seen, g.inProgress, g.began = true, true, r.set.Now()
	}
}

// RebalanceFailed counts a failed attempt of the rebalance in progress, which
// goes on until it succeeds or is abandoned.
func (r *Tracker) RebalanceFailed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.group.inProgress && !r.set.Closed() {
		r.group.failed++
	}
}

// RebalanceEnded counts and times the rebalance in progress.
func (r *Tracker) RebalanceEnded(ctx context.Context) {
	r.mu.Lock()
	g, now := &r.group, r.set.Now()
	ms, counts := instrument.Milliseconds(now-g.began), g.inProgress && !r.set.Closed()
	if counts {
		g.inProgress, g.anyEnded, g.ended = false, true, now
		g.total++
		g.rebalance.Record(ms, now, r.set.Config.Window)
	}
	r.mu.Unlock()
	if counts {
		r.groupInstruments.rebalance.histogram.Record(ctx, ms, r.groupInstruments.recording...)
	}
}

// RebalanceAbandoned ends the rebalance in progress without counting or timing
// it, for a member that stops trying to join.
func (r *Tracker) RebalanceAbandoned() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.group.inProgress = false
}

// Committed records the round trip of a commit that got a response.
func (r *Tracker) Committed(ctx context.Context, latency time.Duration) {
	if latency < 0 || r.set.Closed() {
		return
	}
	ms := instrument.Milliseconds(latency)
	r.mu.Lock()
	r.group.commitTimed = true
	r.group.commit.Record(ms, r.set.Now(), r.set.Config.Window)
	r.mu.Unlock()
	r.groupInstruments.commit.histogram.Record(ctx, ms, r.groupInstruments.recording...)
}

// CommitEnded counts a commit that failed, with or without a response, unless err
// is nil. failed-commit-total is absent until its first call, so call it for those that succeed too.
func (r *Tracker) CommitEnded(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.set.Closed() {
		return
	}
	g := &r.group
	if g.commitSeen = true; err != nil {
		g.failedCommits++
	}
	r.noteCommit(err)
}

// CommitEndedUncounted replaces [Tracker.CommitEnded] once the client is known to make other commits too, whose
// outcome is not seen. The verdict still hears of a failure, but failed-commit-total would be too low, and so is absent.
func (r *Tracker) CommitEndedUncounted(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.group.commitSeen, r.group.commitTimed = false, true
	r.noteCommit(err)
}

// noteCommit keeps a commit's outcome for the verdict. The caller holds the lock.
func (r *Tracker) noteCommit(err error) {
	g := &r.group
	if err == nil {
		g.refusals = verdict.Tries{}
		return
	}
	g.refusal, g.refusedAt = err, [2]time.Time{time.Now(), g.refusedAt[0]}
	g.refusals.Note(g.refusedAt[0], r.set.StuckAfter())
}

func (r *Tracker) observeGroup(o metric.Observer, g *groupState, now time.Duration) {
	in, width := &r.groupInstruments, r.set.Config.Window
	in.rebalance.Observe(o, g.rebalance.Read(now, width), in.observing)
	in.commit.Observe(o, g.commit.Read(now, width), in.observing)
	if g.inProgress {
		o.ObserveFloat64(in.activeTime, instrument.Milliseconds(now-g.began), in.observing...)
	}
	if g.anyEnded {
		o.ObserveFloat64(in.lastRebalance, (now - g.ended).Seconds(), in.observing...)
	}
}
