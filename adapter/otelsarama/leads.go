package otelsarama

import (
	"maps"
	"slices"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// explain adds how to find the application's code that holds a partition or a revoke up.
func (m *Monitor) explain(p *verdict.Problem, leads *journal.Leads) {
	switch running := m.calls.Running(); {
	case p.Kind == verdict.Poll:
		leads.Clue = m.loop.caller.Returned("that last called Consume")
	case p.Kind == verdict.Callback && len(running) > 0: // A revoke waits for every claim, and then for Cleanup.
		leads.Clue = stack.Marked("that the revoke waits for", slices.Collect(maps.Keys(running))...)
	case p.Kind == verdict.Stall || p.Kind == verdict.Commit || p.Kind == verdict.Restore:
		tp := fetch.TopicPartition{Topic: p.Topic, Partition: p.Partition}
		if s := m.streams.find(tp); s != nil {
			leads.Clue = s.readerClue(running)
		}
	}
}

func (s *stream) readerClue(running map[stack.Mark]fetch.TopicPartition) stack.Clue {
	s.mu.Lock()
	unread := len(s.buffer) > 0 || s.held
	s.mu.Unlock()
	for mark, claim := range running {
		switch {
		case claim != s.TopicPartition:
		case unread:
			return stack.Marked("in ConsumeClaim", mark)
		default: // It may hang on the last message, or be waiting for the next.
			return stack.MarkedAndBusy("in ConsumeClaim", mark)
		}
	}
	return s.reader.Reading("that called Messages")
}
