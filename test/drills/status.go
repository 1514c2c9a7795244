package drills

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
)

// visit is one look at a process's status page and health check.
type visit struct {
	at        time.Duration
	unhealthy string   // the reason of a health check that failed
	criticals []string // the page's sentences
	old       string   // why it has marked its values as old
	last      bool     // the drill is over, and the process has lived to see that
}

func (p *Process) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	p.status.ServeHTTP(response, httptest.NewRequestWithContext(p.stage.ctx, http.MethodGet, path, nil))
	return response
}

// visit notes what the status page and the health check say.
func (p *Process) visit() {
	var page struct {
		Problems []struct {
			Problem, Text string
			Critical      bool
		}
		Old *struct{ Text string }
	}
	if err := json.Unmarshal(p.get("/status.json").Body.Bytes(), &page); err != nil {
		p.stage.T.Errorf("status.json: %v", err) // Only the test's own goroutine may end the test.
	}
	v := visit{at: p.stage.now()}
	if page.Old != nil {
		v.old = page.Old.Text
	}
	for _, problem := range page.Problems {
		p.shown.note(problem.Problem, problem.Critical, v.at)
		if problem.Critical {
			v.criticals = append(v.criticals, problem.Text)
		}
	}
	if health := p.get("/healthz"); health.Code != http.StatusOK {
		v.unhealthy = fmt.Sprint(health.Code, " ", health.Body)
		assert.NotEmpty(p.stage.T, p.log.Lines("restart", "true"), "the log has the reason before the probe fails")
	}
	p.visits = append(p.visits, v)
}

// lastVisits ends the exports and the visits, with one more to each process that is alive.
func (s *Stage) lastVisits() {
	for _, p := range s.processes {
		if p.silence(); p.exports && p.ctx.Err() == nil {
			p.visit()
			p.visits[len(p.visits)-1].last = true
		}
	}
}

// checkHealth holds the health checks, and the restarts that they have caused, to the drill.
func (s *Stage) checkHealth() {
	var failed, early, failing []string
	for _, p := range s.processes {
		for _, v := range p.visits {
			if v.unhealthy == "" {
				continue
			}
			failed = append(failed, v.unhealthy)
			if v.at < s.outcome.Broke {
				early = append(early, v.unhealthy)
			}
			if v.last {
				failing = append(failing, v.unhealthy)
			}
		}
	}
	assert.Empty(s.T, early, "no health check fails before the incident")
	switch d := s.drill; {
	case !d.Restart && !d.RestartsOnce:
		assert.Empty(s.T, slices.Compact(failed), "no health check ever fails")
	case d.Restart && s.outcome.Cured == 0:
		if assert.Len(s.T, failing, 1, "one health check fails") {
			assert.Regexp(s.T, "^503 ", failing[0])
			assert.Contains(s.T, failing[0], d.HealthSays)
		}
	default:
		assert.NotEmpty(s.T, failed, "a health check has failed")
		assert.Empty(s.T, failing, "no health check fails in the end")
	}
	for _, pod := range s.pods {
		if s.drill.RestartsOnce {
			assert.LessOrEqual(s.T, len(pod.Restarts), 1, "%s is restarted once at most", pod.Target.Pod)
		}
	}
}
