package drills

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// finding is a problem that was named, either at any level or as critical.
type finding struct {
	problem  string
	critical bool
}

// seen is the first and the last time of something.
type seen struct{ First, Last time.Duration }

// verdicts is what one of a process's ways to tell the operator has said during a drill.
type verdicts struct {
	mu       sync.Mutex
	findings map[finding]seen

	// levels has the times at which a status-level was critical.
	levels []time.Duration
}

func (v *verdicts) note(problem string, critical bool, at time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.findings == nil {
		v.findings = map[finding]seen{}
	}
	for _, f := range []finding{{problem, false}, {problem, critical}} {
		times, known := v.findings[f]
		if !known {
			times.First = at
		}
		v.findings[f] = seen{times.First, at}
	}
}

// noteMetric takes any metric that is exported, and notes those of the verdict.
func (v *verdicts) noteMetric(m metricdata.Metrics, at time.Duration) {
	const warning, critical = 1, 2
	gauge, _ := m.Data.(metricdata.Gauge[int64])
	for _, point := range gauge.DataPoints {
		switch {
		case m.Name == semconv.ProblemLevel && point.Value >= warning:
			problem, _ := point.Attributes.Value(semconv.ProblemKey)
			v.note(problem.AsString(), point.Value == critical, at)
		case m.Name == semconv.StatusLevel && point.Value >= critical:
			v.mu.Lock()
			v.levels = append(v.levels, at)
			v.mu.Unlock()
		}
	}
}

// all returns a copy, since a backend's last export may still be under way.
func (v *verdicts) all() (map[finding]seen, []time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.findings), slices.Clone(v.levels)
}

// checkVerdicts holds the metrics and the status pages to each other and to the drill. It tells the judge what both have named.
func (s *Stage) checkVerdicts() {
	d := s.drill
	var named, sentences []string
	for _, p := range s.processes {
		s.checkCalm(p)
		s.checkQuiet(p)
		agreed := s.agreed(p)
		for _, f := range agreed {
			if !f.critical {
				s.outcome.Named = append(s.outcome.Named, f.problem)
				continue
			}
			assert.NotEmpty(s.T, p.log.Lines("problem", f.problem, "state", "critical"), "%s: the log has %q as critical too", p.Pod, f.problem)
			s.outcome.Critical = append(s.outcome.Critical, f.problem)
			if (p.Job == WatcherJob) == d.NeedsWatcher {
				named = append(named, f.problem)
			}
		}
		for _, v := range p.visits {
			if (p.Job == WatcherJob) == d.NeedsWatcher {
				sentences = append(sentences, v.criticals...)
			}
		}
	}
	if d.Page != "" && !slices.Contains(named, problemOf[d.OrPage]) {
		assert.Contains(s.T, named, problemOf[d.Page], "the metric and the status page name the page's problem as critical")
	}
	if d.Page != "" || d.Restart {
		assert.NotEmpty(s.T, sentences, "the status page shows the incident")
		s.T.Log("the page says:", strings.Join(sentences[max(len(sentences)-2, 0):], "; "))
	}
}

// agreed returns what both a process's metrics and its status page have named. It fails if only one has named a critical problem for long.
func (s *Stage) agreed(p *Process) (both []finding) {
	if s.drill.View != nil && s.drill.Page == "" {
		return nil // The View leaves nothing of the metrics to compare.
	}
	exported, levels := p.exported.all()
	shown, _ := p.shown.all()
	// The two are read at different moments, and a backend may read only once a minute.
	lasted := func(times seen) bool { return times.Last-times.First > ExportInterval+ScrapeInterval }
	for f, times := range exported {
		if _, ok := shown[f]; ok {
			both = append(both, f)
		} else if f.critical && lasted(times) {
			s.T.Errorf("%s: problem-level has %q as critical at %v, and the status page never has", p.Pod, f.problem, times)
		}
		if f.critical && lasted(times) {
			assert.NotEmpty(s.T, levels, "%s: status-level is critical, as problem-level is for %q", p.Pod, f.problem)
		}
	}
	for f, times := range shown {
		if _, ok := exported[f]; !ok && f.critical && lasted(times) {
			s.T.Errorf("%s: the status page has %q as critical at %v, and problem-level never has", p.Pod, f.problem, times)
		}
	}
	return both
}

// checkCalm fails if a process finds something critical while nothing is wrong: before the incident, after its cure, or in a scene without one.
func (s *Stage) checkCalm(p *Process) {
	d, o := s.drill, s.outcome
	if p.Job == WatcherJob && d.HeldBack {
		return
	}
	calm := func(at time.Duration) bool {
		return d.Page == "" && !d.Restart || at < o.Broke || o.Cured != 0 && at > o.Cured+ResolveWithin
	}
	exported, levels := p.exported.all()
	if i := slices.IndexFunc(levels, calm); i >= 0 {
		s.T.Errorf("%s: status-level is critical at %v, when nothing is wrong. Its problems were %v", p.Pod, levels[i], exported)
	}
	if i := slices.IndexFunc(p.visits, func(v visit) bool { return len(v.criticals) > 0 && calm(v.at) }); i >= 0 {
		s.T.Errorf("%s: at %v nothing is wrong, and the status page has as critical: %q", p.Pod, p.visits[i].at, p.visits[i].criticals)
	}
}

// checkQuiet fails if a service to which nothing happens writes to its log, or has its values marked as old.
// On the real clock a busy machine can cause either.
func (s *Stage) checkQuiet(p *Process) {
	d := s.drill
	if d.Page != "" || d.Restart || len(d.Warnings)+len(d.MayWarn) > 0 || s.outcome.Broke != 0 || p.Job == WatcherJob || !testkit.OnFakeClock() {
		return
	}
	assert.Empty(s.T, p.log.Lines(), "%s writes nothing", p.Pod)
	for _, v := range p.visits {
		assert.Empty(s.T, v.old, "%s at %v", p.Pod, v.at)
	}
}
