package rebalance

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// describe adds the callbacks, rebalances and commits of this Tracker to its client's facts.
func (r *Tracker) describe(c *verdict.Client, _ time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.Used = true
	m, g := &c.Membership, &r.group
	for i := range r.timers {
		if running := r.timers[i].running; len(running) > 0 {
			if since := r.set.At(running[0].began); m.CallbackSince.IsZero() || since.Before(m.CallbackSince) {
				m.Callback, m.CallbackSince = callbacks[i].tag, since
			}
		}
	}
	if g.inProgress {
		m.RebalanceSince = verdict.Earliest(m.RebalanceSince, r.set.At(g.began))
	}
	m.Rebalances = max(m.Rebalances, g.total, r.assignments) // Some protocols show a rebalance only by its callback.
	m.TriesCommits = m.TriesCommits || g.commitSeen || g.commitTimed
	if g.refusedAt[0].After(m.RefusedAt[0]) {
		m.Refusals, m.RefusedAt = g.refusals, g.refusedAt
	}
}

// explain adds why commits fail, or how to find a callback that has not returned.
func (r *Tracker) explain(p *verdict.Problem, leads *journal.Leads) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.Kind == verdict.CommitRefused || p.Kind == verdict.Commit {
		leads.Failure = leads.Failure.Later(report.Failure{Err: r.group.refusal, At: r.group.refusedAt[0]})
	}
	var oldest *runningCall
	for i := range r.timers {
		if running := r.timers[i].running; len(running) > 0 && (oldest == nil || running[0].began < oldest.began) {
			oldest = &running[0]
		}
	}
	switch {
	case p.Kind != verdict.Callback || oldest == nil || r.set.At(oldest.began).After(p.Since):
	case oldest.mark == 0:
		leads.Clue = r.beginner.Past("that called Begin")
	default:
		leads.Clue = stack.Marked("in the callback", oldest.mark)
	}
}
