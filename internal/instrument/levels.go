package instrument

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// verdicts reports the verdict of a provider's Hub, which is its only member.
var verdicts = Shared[*Hub]{
	Scope: identity.Verdict,
	Instruments: func(set *Set) func(o metric.Observer, open, closed []*Hub) {
		g := &levelGauges{
			status: set.Int64Gauge(semconv.StatusLevel), problem: set.Int64Gauge(semconv.ProblemLevel),
			offset: set.Int64Gauge(semconv.ProblemOffset), owner: set.Int64Gauge(semconv.ProblemOwner),
			evidence: set.Int64Gauge(semconv.ProgressEvidence), limit: set.Float64Gauge(semconv.ProblemLimit),
			startWait: set.Float64Gauge(semconv.StartWaitTime), idle: set.Float64Gauge(semconv.GroupIdleTime),
			shortage: set.Int64Gauge(semconv.ProblemShortage), stalled: set.Float64Gauge(semconv.GroupPartitionStalledTime),
		}
		return func(o metric.Observer, open, closed []*Hub) {
			if all := slices.Concat(open, closed); len(all) > 0 {
				g.collect(o, all[0])
			}
		}
	},
}

type levelGauges struct {
	status, problem, offset, owner, evidence, shortage metric.Int64ObservableGauge
	limit, startWait, idle, stalled                    metric.Float64ObservableGauge
}

// collect observes the critical subjects first, so that the SDK's limit on series cannot fold them.
func (g *levelGauges) collect(observer metric.Observer, h *Hub) {
	j, o := h.judge(0), &passingSeries{Observer: observer}
	j.mu.Lock()
	// The command has only a watcher, whose facts change with its rounds, and whose limits are minutes.
	if _, isCommand := observer.(PlainObserver); !isCommand || !time.Now().Before(j.lastsUntil) {
		j.fresh()
	}
	now := j.latest.Time
	entries := make([]entry, len(h.ledger.order))
	for i, e := range h.ledger.order {
		entries[i] = *e
		entries[i].problems = make([]*problemSeries, len(e.problems))
		for k, p := range e.problems {
			entries[i].problems[k] = new(*p)
		}
	}
	j.mu.Unlock()

	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.level, a.level) })
	var problems Ranking[int64]
	for i := range entries {
		g.observeLevels(o, &entries[i], now, &problems)
		g.observeForRules(o, &entries[i], now)
	}
	for level, tags := range problems.Take(Highest) {
		o.ObserveInt64(g.problem, level, tags...)
	}
	g.observePartitions(o, entries, now)
}

func (g *levelGauges) observeLevels(o *passingSeries, e *entry, now time.Time, problems *Ranking[int64]) {
	// A watcher is there for its groups, and has a series of its own only when it is in trouble itself.
	if s := e.subject; s != nil && (s.Watched || !s.Watcher) || now.Before(e.levelUntil) {
		o.ObserveInt64(g.status, int64(e.level), e.tags...)
	}
	for _, series := range e.problems {
		p := &series.problem
		problems.Add(int64(p.Level), series.tags)
		if p.Kind != verdict.Down && p.Kind != verdict.Stalled { // Those have one for each partition.
			g.observePlace(o.with(e.base, series.place, series.names()...), &p.Wait)
		}
	}
	if s := e.subject; s != nil && s.Forecast.Shortage != "" && s.HasPaceProblem() {
		g.observeShortage(o, &s.Forecast, e.base)
	}
}

func (g *levelGauges) observeShortage(o *passingSeries, f *capacity.Forecast, base []attribute.KeyValue) {
	var hot verdict.Place
	if f.Shortage == capacity.HotPartition {
		hot = verdict.Place{Topic: f.Busiest.Topic, Partition: f.Busiest.Partition}
	}
	o.with(base, hot, semconv.ShortageKey.String(string(f.Shortage))).count(g.shortage, int64(f.Needed))
}

// observePlace takes o with the tags of the problem.
func (g *levelGauges) observePlace(o *passingSeries, w *verdict.Wait) {
	if w.Topic != "" && w.Offset >= 0 {
		o.count(g.offset, w.Offset)
	}
	if owner := w.Owner; owner != nil {
		member := (&Member{owner.Member, owner.Client, owner.Host}).Tags()
		o.with(o.tags, verdict.Place{}, member[:]...).count(g.owner, 1)
	}
}

func (g *levelGauges) observeForRules(o *passingSeries, e *entry, now time.Time) {
	if l := e.limits; now.Before(e.limitsUntil) {
		down := l.StuckAfter
		if l.MaxDelay > 0 {
			down = l.MaxDelay
		}
		o.with(e.base, verdict.Place{}, problemTag(verdict.Down)).seconds(g.limit, down)
		if l.Chosen {
			o.with(e.base, verdict.Place{}, problemTag(verdict.Stalled)).seconds(g.limit, l.StuckAfter)
		}
	}
	s := e.subject
	if s == nil {
		return
	}
	if w := s.StartWait; !w.Since.IsZero() {
		o.with(e.base, w.Place).seconds(g.startWait, now.Sub(w.Since))
	}
	if !s.RanAt.IsZero() {
		o.ObserveFloat64(g.idle, max(now.Sub(s.RanAt), 0).Seconds(), e.tags...)
	}
}

// observePartitions lets the subjects take turns, each with its worst stall first. The rules page for
// a group by its stalls, so the many partitions of one must not take the last series from another.
func (g *levelGauges) observePartitions(o *passingSeries, entries []entry, now time.Time) {
	type queue struct {
		base     []attribute.KeyValue
		stalls   []verdict.Wait
		evidence []verdict.Evidence
	}
	queues := make([]queue, 0, len(entries))
	for i := range entries {
		if s := entries[i].subject; s != nil && len(s.Stalls)+len(s.Evidence) > 0 {
			stalls := slices.Clone(s.Stalls) // Other readers have the same verdict.
			slices.SortFunc(stalls, worstStallFirst)
			queues = append(queues, queue{entries[i].base, stalls, s.Evidence})
		}
	}
	for turn := 0; len(queues) > 0; turn++ {
		for _, q := range queues {
			if turn < len(q.stalls) {
				g.observeStall(o, &q.stalls[turn], q.base, now)
			}
			if turn < len(q.evidence) {
				e := q.evidence[turn]
				o.with(q.base, e.Place, semconv.EvidenceKey.String(string(e.Reason))).count(g.evidence, 1)
			}
		}
		queues = slices.DeleteFunc(queues, func(q queue) bool { return turn+1 >= max(len(q.stalls), len(q.evidence)) })
	}
}

func worstStallFirst(a, b verdict.Wait) int {
	return cmp.Or(cmp.Compare(b.Level, a.Level), a.Since.Compare(b.Since), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func (g *levelGauges) observeStall(o *passingSeries, w *verdict.Wait, base []attribute.KeyValue, now time.Time) {
	o.with(base, w.Place, problemTag(w.Kind), semconv.SeverityKey.String(w.Level.String())).seconds(g.stalled, now.Sub(w.Since))
	g.observePlace(o.with(base, w.Place, problemTag(w.Kind)), w)
}
