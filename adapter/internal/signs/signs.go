// Package signs keeps what an adapter sees of the application that no tracker does. The
// verdict needs these to tell code that is blocked from code that waits for Kafka.
package signs

import (
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Signs are those of one client. They are safe for concurrent use.
type Signs struct {
	// Commits and Transactions are the application's calls that wait for a coordinator.
	Commits, Transactions Calls

	// Results are the application's callbacks that take the results of sends.
	Results Calls

	more     atomic.Pointer[func(c *verdict.Client, now time.Time)]
	leads    atomic.Pointer[func(p *verdict.Problem, leads *journal.Leads)]
	withdraw func()
}

// Open adds the signs of a client to the verdict. cfg has the id that its trackers hold. Close the result also after an error.
func Open(cfg config.Config) (s *Signs, err error) {
	s = new(Signs)
	for _, calls := range []*Calls{&s.Commits, &s.Transactions, &s.Results} {
		calls.patience = instrument.StuckAfter(&cfg) / 5
	}
	s.withdraw, err = instrument.Testify(cfg, instrument.Witness{Describe: s.describe, Explain: s.explain})
	return s, err
}

// Add has describe called at each decision, for what is particular to the client library. It must not wait.
func (s *Signs) Add(describe func(c *verdict.Client, now time.Time)) { s.more.Store(&describe) }

// Explain has explain called for each problem of the client, after its trackers. It must not wait.
func (s *Signs) Explain(explain func(p *verdict.Problem, leads *journal.Leads)) {
	s.leads.Store(&explain)
}

// Close is idempotent.
func (s *Signs) Close() { s.withdraw() }

func (s *Signs) describe(c *verdict.Client, now time.Time) {
	a := &c.Adapter
	a.Commits, a.Transactions = s.Commits.tries(a.Commits, now), s.Transactions.tries(a.Transactions, now)
	a.HeldSince = verdict.Earliest(a.HeldSince, s.Results.oldest().began)
	if more := s.more.Load(); more != nil {
		(*more)(c, now)
	}
}

func (s *Signs) explain(p *verdict.Problem, leads *journal.Leads) {
	switch callback := s.Results.oldest(); {
	case p.HoldsProducer && callback.mark != 0 && !callback.began.After(p.Since):
		leads.Clue = stack.Marked("in the delivery callback", callback.mark)
	case p.Kind == verdict.Transaction:
		leads.Failure = leads.Failure.Later(s.Transactions.latestFailure())
	case (p.Kind == verdict.Commit || p.Kind == verdict.CommitRefused) && leads.Failure.Err == nil:
		leads.Failure = s.Commits.latestFailure()
	}
	if explain := s.leads.Load(); explain != nil {
		(*explain)(p, leads)
	}
}
