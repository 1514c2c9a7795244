package instrument

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// mostEnded bounds the series of one subject's problems that have ended, or moved to another place.
const mostEnded = 32

// ledger is the series of the verdicts so far. Many backends keep a series' last value for
// ever, so one that has been above 0 reads 0 for 20 windows before it goes.
type ledger struct {
	updates uint64
	entries map[entryKey]*entry
	order   []*entry // A collection is faster if its series keep their order.
}

// entryKey is what a subject's tags say. A watcher's series have no client id.
type entryKey struct {
	verdict.Name
	cluster string
	watched bool
}

// entry is the series of one client or watched group.
type entry struct {
	base     []attribute.KeyValue
	tags     []metric.ObserveOption
	lifetime time.Duration

	update  uint64
	subject *verdict.Subject // nil once it has closed
	level   verdict.Level
	limits  verdict.Limits

	// These are until when a closed subject still has its status-level, and its limits.
	levelUntil, limitsUntil time.Time

	problems []*problemSeries
}

type problemSeries struct {
	kind   verdict.Kind
	place  verdict.Place // without an offset
	thread string
	tags   []metric.ObserveOption

	update  uint64
	problem verdict.Problem // with no level once it has ended
	until   time.Time
}

// names returns its tags, but for the subject's and the place's.
func (p *problemSeries) names() []attribute.KeyValue {
	if p.thread != "" {
		return []attribute.KeyValue{problemTag(p.kind), semconv.ThreadID(p.thread)}
	}
	return []attribute.KeyValue{problemTag(p.kind)}
}

func problemTag(kind verdict.Kind) attribute.KeyValue { return semconv.ProblemKey.String(string(kind)) }

func (l *ledger) update(v *verdict.Verdict, clients []*client) {
	if l.updates++; l.entries == nil {
		l.entries = map[entryKey]*entry{}
	}
	var owner *client
	for i := range v.Subjects {
		s := &v.Subjects[i]
		for !s.Watched && (owner == nil || owner.name != s.Name) { // The subjects are in the order of their clients.
			owner, clients = clients[0], clients[1:]
		}
		l.entryOf(s, owner.witnesses[0].config).take(s, l.updates, v.Time)
	}
	l.order = slices.DeleteFunc(l.order, func(e *entry) bool { return !e.age(l.updates, v.Time) })
	if len(l.order) < len(l.entries) {
		maps.DeleteFunc(l.entries, func(_ entryKey, e *entry) bool { return e.tags == nil })
	}
}

func (l *ledger) entryOf(s *verdict.Subject, cfg *config.Config) *entry {
	key := entryKey{s.Name, s.Cluster, s.Watched}
	if s.Watcher {
		key.ID = ""
	}
	if e := l.entries[key]; e != nil {
		return e
	}
	base := config.Apart(cfg.Attributes, semconv.ClusterIDKey, semconv.ProblemKey, semconv.SeverityKey, semconv.EvidenceKey, semconv.ShortageKey,
		semconv.MemberIDKey, semconv.MemberClientIDKey, semconv.MemberHostKey)
	if !s.Watcher {
		base = append(base, semconv.ClientID(s.ID))
	}
	if s.Group != "" || s.Watched {
		base = append(base, semconv.GroupID(s.Group))
	}
	if s.Cluster != "" {
		base = append(base, semconv.ClusterIDKey.String(semconv.Text(s.Cluster)))
	}
	e := &entry{base: slices.Clip(base), lifetime: totalWindows * min(cfg.Window, longestWindow)}
	e.tags = Observing(attribute.NewSet(slices.Clone(e.base)...))
	l.entries[key], l.order = e, append(l.order, e)
	return e
}

func appendPlace(tags []attribute.KeyValue, at verdict.Place) []attribute.KeyValue {
	if at.Topic != "" {
		tags = append(tags, semconv.Topic(at.Topic))
	}
	if at.Topic != "" && at.Partition >= 0 {
		tags = append(tags, semconv.Partition(at.Partition))
	}
	return tags
}

// take notes a subject. Of two watchers that see the same group, the one that finds it worse counts.
func (e *entry) take(s *verdict.Subject, update uint64, now time.Time) {
	if e.update == update && s.Level <= e.level {
		return
	}
	e.update, e.subject, e.level, e.limits = update, s, s.Level, s.Limits
	if s.Level > verdict.None {
		e.levelUntil = now.Add(e.lifetime)
	}
	if !s.Watcher && s.Group != "" && (s.Chosen || s.MaxDelay > 0) || s.Named {
		e.limitsUntil = now.Add(e.lifetime) // A short job may be gone before its first export.
	}
	for _, p := range s.Problems {
		at := verdict.Place{Topic: p.Topic, Partition: p.Partition}
		i := slices.IndexFunc(e.problems, func(old *problemSeries) bool { return old.kind == p.Kind && old.place == at && old.thread == p.Thread })
		if i < 0 {
			series := &problemSeries{kind: p.Kind, place: at, thread: p.Thread}
			series.tags = Observing(attribute.NewSet(appendPlace(slices.Concat(e.base, series.names()), at)...))
			i, e.problems = len(e.problems), append(e.problems, series)
		}
		e.problems[i].update, e.problems[i].problem = update, p
	}
}

// age ends what the latest verdict lacks, and reports whether any series is left.
func (e *entry) age(update uint64, now time.Time) (left bool) {
	if e.update != update {
		e.subject, e.level = nil, verdict.None
	}
	ended := 0
	for _, p := range slices.Backward(e.problems) {
		switch {
		case p.update == update || p.problem.Level == verdict.None:
		case e.subject == nil && now.Before(p.problem.Until):
			e.level, e.levelUntil = max(e.level, p.problem.Level), now.Add(e.lifetime)
		default:
			p.problem, p.until = verdict.Problem{}, now.Add(e.lifetime)
		}
		if p.problem.Level == verdict.None {
			if ended++; ended > mostEnded {
				p.until = now
			}
		}
	}
	e.problems = slices.DeleteFunc(e.problems, func(p *problemSeries) bool { return p.problem.Level == verdict.None && !now.Before(p.until) })
	if left = e.subject != nil || len(e.problems) > 0 || now.Before(e.limitsUntil); !left {
		e.tags = nil
	}
	return left
}
