package instrument

import (
	"cmp"
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// leadsOf returns what asks the trackers of a decision's clients about its problems.
func leadsOf(clients []*client) journal.Ask {
	var byName map[verdict.Name]*client // The journal asks from one goroutine, and only if something is wrong.
	return func(s *verdict.Subject, p *verdict.Problem) (leads journal.Leads) {
		if byName == nil {
			byName = make(map[verdict.Name]*client, len(clients))
			for _, c := range clients {
				byName[c.name] = c
			}
		}
		name := s.Name
		if s.Watched {
			name = watcherOf(name)
		}
		for _, w := range byName[name].witnesses {
			if leads.Logger = cmp.Or(leads.Logger, w.config.Logger); len(leads.Cluster.Brokers) == 0 {
				leads.Cluster = advice.Cluster{Brokers: w.config.Brokers, Config: w.config.PropertiesFile}
			}
			if w.Explain != nil && !s.Watched {
				w.Explain(p, &leads)
			}
		}
		return leads
	}
}

// Case is a verdict, and the way to the evidence of its problems.
type Case struct {
	*verdict.Verdict
	Hub *Hub

	journal *journal.Journal
}

// Case returns what is wrong now. A limit above 0 replaces that of every client.
func (h *Hub) Case(limit time.Duration) Case {
	j := h.judge(limit)
	j.mu.Lock()
	defer j.mu.Unlock()
	return Case{j.fresh(), h, j.journal}
}

// Entries is [journal.Journal.Entries].
func (c Case) Entries(timeout time.Duration) (open, ended []journal.Entry) {
	return c.journal.Entries(c.Verdict, timeout)
}

// MayRestart reports whether the verdict asks for a restart, and the log has had the reason.
func (c Case) MayRestart(timeout time.Duration) bool {
	return c.Restarts() && c.journal.MayRestart(timeout)
}

// WritePanic is [journal.Panics.Write] for the tracker's client.
func (s *Set) WritePanic(ctx context.Context, at verdict.Place, records int) {
	s.panics.Write(ctx, s.Config.Logger, s.name, at, records)
}
