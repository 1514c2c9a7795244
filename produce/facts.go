package produce

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// describe adds the output of this Tracker to its client's facts.
func (t *Tracker) describe(c *verdict.Client, now time.Time) {
	t.forgetFailures(now.Add(-c.StuckAfter))
	r := t.read()
	c.Used = c.Used || r.used || !t.set.Config.MayBeUnused
	if r.pending > 0 {
		c.Producer.PendingSince = t.set.At(r.now - r.pendingTime)
	}
	for _, topic := range r.topics {
		sent, failed := topic.sent-topic.inherited.sent, topic.failed-topic.inherited.failed
		c.Producer.Topics = append(c.Producer.Topics, verdict.Output{Topic: topic.name, Written: sent - failed, Failed: failed})
	}
	c.Producer.Aborts = r.transactions.aborts
}

// forgetFailures lets old errors go, since one can hold a whole batch of records, as kafka-go's do.
func (t *Tracker) forgetFailures(before time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, topic := range t.topics.All() {
		if topic.failure.At.Before(before) {
			topic.failure = report.Failure{}
		}
	}
}

// explain adds why sends fail.
func (t *Tracker) explain(p *verdict.Problem, leads *journal.Leads) {
	if p.Kind != verdict.OutputBlocked && p.Kind != verdict.Dropping && p.Kind != verdict.Transaction {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, topic := range t.topics.All() {
		if p.Topic == "" || p.Topic == name {
			leads.Failure = leads.Failure.Later(topic.failure)
		}
	}
}
