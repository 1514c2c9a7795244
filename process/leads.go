package process

import (
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// explain adds the handler's error to a problem, and how to find a handler that is stuck.
func (t *Tracker) explain(p *verdict.Problem, leads *journal.Leads) {
	t.mu.Lock()
	defer t.mu.Unlock()
	latest := report.Failure{Err: t.outcomes.err, At: t.set.At(t.outcomes.failedAt)}
	switch {
	case p.Kind == verdict.HandlerStuck && !p.HoldsProducer:
		if t.explainStuck(p, leads); t.outcomes.failedOn == p.Place { // It may be another try that hangs.
			leads.Failure = leads.Failure.Later(latest)
		}
	case p.Kind == verdict.Retried:
		if own := t.retried(p.Place); own != nil {
			leads.OneRecord, latest = own.batch == 0, report.Failure{Err: own.failures.err, At: t.set.At(own.failures.last)}
		}
		leads.Failure = leads.Failure.Later(latest)
	case p.Kind == verdict.Failing || p.Kind == verdict.Transaction || p.Kind == verdict.Stall && t.outcomes.failedOn.Topic == p.Topic:
		leads.Failure = leads.Failure.Later(latest)
	}
}

func (t *Tracker) explainStuck(p *verdict.Problem, leads *journal.Leads) {
	var stuck *activeRecord
	lowest := p.Offset
	for record := range t.active.All() {
		if record.topic != p.Topic || record.partition != p.Partition {
			continue
		}
		lowest = min(lowest, record.offset)
		if record.offset == p.Offset && !t.set.At(record.began).After(p.Since) && (stuck == nil || record.began < stuck.began) {
			stuck = new(record)
		}
	}
	if stuck == nil {
		return
	}
	leads.OneRecord = stuck.batch == 0 && lowest == p.Offset
	if leads.Clue = stack.Marked("in the handler", stuck.mark); stuck.mark == 0 {
		leads.Clue = t.beginner.Past("that called Begin")
	}
}

// retried returns the partition on which that record is being tried again, or nil.
func (t *Tracker) retried(at verdict.Place) *progress {
	for name, topic := range t.topics.All() {
		if p := topic.partitions[at.Partition]; name == at.Topic && p != nil && p.failures != nil && p.failures.retry == at.Offset {
			return p
		}
	}
	return nil
}
