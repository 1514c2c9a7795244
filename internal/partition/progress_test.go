package partition

import (
	"testing"
	"time"
)

// reading is a client without peeks that has been handed offsets 0 to 11 of a log of 500.
func reading(s *scene) Bounds {
	log := span(0, 500)
	s.settings.Peeks = false
	s.assign(0, log)
	s.pollIn(0, 12, log)
	return log
}

func TestStall(t *testing.T) {
	situation(t, "it shows after a refresh, and ends with a poll", func(s *scene) {
		log := reading(s)
		s.wait(refresh - 1)
		s.stalled(0)
		s.wait(1)
		s.stalled(refresh)
		s.pollIn(12, 13, log)
		s.stalled(0)
	})
	situation(t, "it begins when records begin to wait", func(s *scene) {
		s.settings.Peeks = false
		s.assign(5, span(0, 5))
		s.refreshes(9, span(0, 5))
		s.stalled(0)
		s.refreshes(3, span(0, 6))
		s.stalled(2 * refresh)
	})
	situation(t, "what waits may be a marker, until a peek has shown a record", func(s *scene) {
		s.assign(5, span(0, 6))
		s.refresh(span(0, 6))
		s.stalled(0)
		s.peek(s.aRecord(0))
		s.stalled(refresh)
	})
	situation(t, "peeks that fail do not hide it for long", func(s *scene) {
		s.assign(5, span(0, 6))
		s.wait(3*refresh - 1)
		s.stalled(0)
		s.wait(1)
		s.stalled(3 * refresh)
	})
	situation(t, "a short refresh leaves peeks three seconds", func(s *scene) {
		s.settings.Refresh = time.Millisecond
		s.assign(5, span(0, 6))
		s.wait(3*second - 1)
		s.stalled(0)
	})
	situation(t, "it outlasts the end offset", func(s *scene) {
		reading(s)
		s.poll(12, 13)
		s.wait(time.Minute)
		s.lag(absent)
		s.stalled(time.Minute)
	})
	situation(t, "a pause ends it, and the time starts anew", func(s *scene) {
		log := reading(s)
		s.refreshes(2, log)
		s.Paused(false)
		s.stalled(2 * refresh)
		s.Paused(true)
		s.stalled(0)
		s.refreshes(2, log)
		s.stalled(0)
		s.Paused(false)
		s.stalled(0)
		s.refreshes(2, log)
		s.stalled(refresh)
	})
	situation(t, "claims and polls that repeat the position are no progress", func(s *scene) {
		log := reading(s)
		s.refreshes(2, log)
		s.claim(Claim{Position: At(12)})
		s.pollIn(unknown, 12, log)
		s.seek(At(12))
		s.stalled(2 * refresh)
	})
	situation(t, "a claim that moves is", func(s *scene) {
		log := reading(s)
		s.refreshes(2, log)
		s.claim(Claim{Position: At(13), PollsRecorded: true})
		s.stalled(0)
	})
	situation(t, "it goes on after a rebalance, if a record is known to wait", func(s *scene) {
		s.assign(5, span(0, 6))
		s.refresh(span(0, 6))
		s.peek(s.aRecord(0))
		s.rejoin()
		s.claim(Claim{})
		s.assign(5, span(0, 6))
		s.refreshes(2, span(0, 6))
		s.stalled(3 * refresh)

		s.rejoin()
		s.assign(5, span(0, 6))
		s.stalled(0)
	})
	situation(t, "a pause is not undone by a rebalance", func(s *scene) {
		s.assign(5, span(0, 6))
		s.refreshes(4, span(0, 6))
		s.peek(s.aRecord(0))
		s.Paused(true)
		s.rejoin()
		s.assign(5, span(0, 6))
		s.stalled(0)
	})
}

func TestWorkOnRecordsHandedOverEarlier(t *testing.T) {
	situation(t, "a commit that moves is progress", func(s *scene) {
		log := reading(s)
		s.refreshes(2, log)
		s.Committed(At(3), s.now)
		s.stalled(2 * refresh)
		s.Committed(At(4), s.now)
		s.stalled(0)
		s.refresh(log)
		s.Committed(At(4), s.now)
		s.stalled(refresh)
	})
	situation(t, "so is a finished record", func(s *scene) {
		s.refreshes(3, reading(s))
		s.Finished(s.now - 2*refresh)
		s.stalled(2 * refresh)
		s.Finished(s.now - time.Hour)
		s.stalled(2 * refresh)
		s.Finished(s.now)
		s.stalled(0)
	})
}

// try waits, goes back to offset 12 and is handed the records up to position.
func (s *scene) try(after time.Duration, position int64, log Bounds) {
	s.wait(after)
	s.seek(At(12))
	s.pollIn(12, position, log)
}

// retrying has tried offset 12 three times, a second apart.
func retrying(s *scene) Bounds {
	log := reading(s)
	s.wait(second)
	s.pollIn(12, 20, log)
	s.try(second, 20, log)
	s.try(second, 20, log)
	return log
}

func TestRetryLoop(t *testing.T) {
	situation(t, "one seek back is no stall", func(s *scene) {
		log := reading(s)
		s.pollIn(12, 20, log)
		s.try(second, 13, log)
		s.stalled(0)
	})
	situation(t, "a loop is a stall since the first try", func(s *scene) {
		log := retrying(s)
		s.stalled(2 * second)
		s.try(second, 15, log)
		s.pollIn(15, 20, log)
		s.stalled(3 * second)
	})
	situation(t, "polls show one without its seeks", func(s *scene) {
		log := reading(s)
		for range 3 {
			s.wait(second)
			s.pollIn(12, 20, log)
		}
		s.stalled(2 * second)
	})
	situation(t, "getting further ends it", func(s *scene) {
		log := retrying(s)
		s.try(second, 14, log)
		s.try(second, 14, log)
		s.pollIn(14, 20, log)
		s.stalled(4 * second)
		s.pollIn(20, 21, log)
		s.stalled(0)
	})
	situation(t, "a log that grows does not", func(s *scene) {
		s.assign(12, span(0, 13))
		s.pollIn(12, 13, span(0, 13))
		s.try(second, 13, span(0, 13))
		s.try(2*second, 13, span(0, 13))
		s.try(second, 13, span(0, 13))
		s.pollIn(13, 14, span(0, 14))
		s.wait(2*2*second + refresh)
		s.stalled(13 * second)
		s.wait(1)
		s.stalled(0)
	})
	situation(t, "nor if the longest try has just missed the log's end", func(s *scene) {
		s.assign(12, span(0, 13))
		s.pollIn(12, 13, span(0, 13))
		s.try(second, 13, span(0, 13))
		s.try(second, 15, span(0, 16))
		s.try(second, 13, span(0, 17))
		s.pollIn(13, 17, span(0, 17))
		s.stalled(3 * second)
		s.wait(2*second + refresh + 1)
		s.stalled(0)
	})
	situation(t, "a long wait before the next try does not", func(s *scene) {
		log := retrying(s)
		s.seek(At(12))
		s.refreshes(4, log)
		s.stalled(2*second + 4*refresh)
		s.Paused(true)
		s.stalled(0)
	})
	situation(t, "a loop that is over does not come back with a seek", func(s *scene) {
		log := retrying(s)
		s.refreshes(2, log)
		s.stalled(2 * refresh)
		s.seek(At(12))
		s.stalled(0)
	})
	situation(t, "going back to another offset is another loop", func(s *scene) {
		log := retrying(s)
		s.seek(At(15))
		s.pollIn(15, 20, log)
		s.stalled(0)
	})
	situation(t, "a replay every few minutes is none", func(s *scene) {
		log := reading(s)
		s.pollIn(12, 20, log)
		s.try(longestRetry+1, 20, log)
		s.try(longestRetry+1, 20, log)
		s.stalled(0)
		s.try(second, 20, log)
		s.stalled(second)
	})
	situation(t, "slow tries are awaited for two minutes at most", func(s *scene) {
		s.assign(12, span(0, 13))
		s.pollIn(12, 13, span(0, 13))
		s.try(100*second, 13, span(0, 13))
		s.try(100*second, 13, span(0, 13))
		s.wait(longestRetry + 1)
		s.answer(span(0, 13))
		s.stalled(0)
	})
	situation(t, "a client without polls retries by joining again", func(s *scene) {
		for range 4 {
			s.wait(second)
			s.rejoin()
			s.claim(Claim{Origin: At(12), Position: At(13), End: At(500)})
			s.claim(Claim{Origin: At(12), Position: At(13), End: At(500)})
		}
		s.stalled(3 * second)
	})
	situation(t, "claims that run ahead of their polls are no tries", func(s *scene) {
		log := reading(s)
		for range 3 {
			s.wait(second)
			s.claim(Claim{Position: At(12), PollsRecorded: true})
			s.claim(Claim{Position: At(13), PollsRecorded: true})
		}
		s.pollIn(12, 13, log)
		s.stalled(0)
	})
}
