package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func (s *scene) lastKnown() Reading { return s.LastKnown(s.now, wallAt(s.now)) }

func TestLookUpsThatFail(t *testing.T) {
	situation(t, "hide a stuck client's lag, and not how long its record has waited", func(s *scene) {
		s.Configured(TopicConfig{RetentionTime: time.Hour})
		s.assign(4, open(0, 10, 12))
		s.refresh(open(0, 10, 12))
		s.peek(s.aRecord(time.Minute))
		s.wait(3 * refresh)
		s.lag(6)
		s.wait(refresh)
		s.lag(absent)
		s.lead(absent)
		s.transaction(absent)
		s.waited(80 * second)
		s.timeLeft(time.Hour - 80*second)
		s.stalled(25 * second)
		shows(s, "the verdict's lag", 6, s.lastKnown().Lag)

		s.answer(span(0, 30))
		s.lag(26)
	})
	situation(t, "leave no sign that a client is caught up", func(s *scene) {
		s.Configured(TopicConfig{RetentionTime: time.Hour})
		s.assign(10, span(0, 10))
		s.wait(4 * refresh)
		assert.Equal(s.t, Reading{Age: 4 * refresh, Stale: true}, s.values())
	})
	situation(t, "hide what is left by size, which the inflow decides", func(s *scene) {
		limited(s, 100)
		s.refresh(span(0, 200))
		s.peek(s.recordsOf(1000))
		s.wait(4 * refresh)
		s.sizeRatio(absent)
		s.timeLeft(absent)
	})
	situation(t, "do not give time back that has run out", func(s *scene) {
		limited(s, 100)
		s.refresh(span(100, 100))
		s.wait(4 * refresh)
		s.timeLeft(0)
	})
	situation(t, "are made up for by a new fetch, and not by prefetched records", func(s *scene) {
		s.assign(0, span(0, 10))
		s.wait(4 * refresh)
		s.pollIn(0, 1, span(0, 10))
		s.lag(absent)
		s.pollIn(1, 2, span(0, 20))
		s.lag(18)
	})
}

func TestAnAnswerThatLacksThePartition(t *testing.T) {
	situation(t, "hides its values, and the stall goes on if it was wrong", func(s *scene) {
		s.assign(4, span(0, 10))
		s.refreshes(10, span(0, 10))
		s.Missing()
		assert.Equal(s.t, Reading{Stale: true}, s.values())
		shows(s, "the verdict's stall", 10*refresh, s.lastKnown().StalledTime)
		s.TopicFound([16]byte{}, s.now)
		s.refresh(span(0, 10))
		s.stalled(11 * refresh)
	})
	situation(t, "twice ends them, whatever the client remembers", func(s *scene) {
		s.assign(4, span(0, 10))
		s.deleted()
		s.claim(Claim{Position: At(4), Commit: At(4)})
		s.pollIn(4, 5, span(0, 10))
		assert.Zero(s.t, s.values())
		assert.Zero(s.t, s.lastKnown())
	})
}
