package drills

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/overview"
)

func (p *Process) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	p.status.ServeHTTP(response, httptest.NewRequestWithContext(p.stage.ctx, http.MethodGet, path, nil))
	return response
}

// visit notes the problems that the status page shows.
func (p *Process) visit() {
	var page struct{ Problems []overview.Problem }
	if err := json.Unmarshal(p.get("/status.json").Body.Bytes(), &page); err != nil {
		p.stage.T.Errorf("status.json: %v", err) // Only the test's own goroutine may end the test.
	}
	for _, problem := range page.Problems {
		if problem.Restart {
			p.restarts = append(p.restarts, problem.Text)
		}
		if problem.Critical {
			p.criticals = append(p.criticals, problem.Text)
		}
	}
}

// checkStatus holds the status pages to what the alerts must do.
func (s *Stage) checkStatus() {
	var failing, restarts, criticals, lasting []string
	for _, p := range s.processes {
		if !p.exports {
			continue
		}
		p.silence()
		earlier := len(p.criticals)
		if p.ctx.Err() == nil {
			if health := p.get("/healthz"); health.Code != http.StatusOK {
				failing = append(failing, health.Body.String())
			}
			p.visit()
		}
		restarts = append(restarts, p.restarts...)
		// A watcher cannot see that a group's consumers are busy. Its page says only what it does see.
		if p.Job != WatcherJob || s.drill.NeedsWatcher {
			criticals, lasting = append(criticals, p.criticals...), append(lasting, p.criticals[earlier:]...)
		}
	}
	switch {
	case !s.drill.Restart:
		assert.Empty(s.T, restarts, "no health check ever fails")
	case s.outcome.Cured == 0:
		assert.Len(s.T, failing, 1, "one health check fails")
	default:
		assert.NotEmpty(s.T, restarts, "a health check has failed")
		assert.Empty(s.T, failing, "no health check fails after the cure")
	}
	if s.drill.Page == "" && !s.drill.Restart {
		assert.Empty(s.T, criticals, "the page shows nothing as critical")
	} else {
		assert.NotEmpty(s.T, criticals, "the page shows the incident")
		s.T.Log("the page says:", strings.Join(criticals[max(len(criticals)-2, 0):], "; "))
	}
	if s.outcome.Cured != 0 {
		assert.Empty(s.T, lasting, "the page shows nothing as critical after the cure")
	}
}
