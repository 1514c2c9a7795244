package partition

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// behindTheStart is a client with a reset policy, at offset 10 of a log that has 20 to 1000.
func behindTheStart(s *scene, reset Offset) {
	s.claim(Claim{Origin: At(10), Reset: reset})
	s.answer(span(20, 1000))
}

func TestJumps(t *testing.T) {
	situation(t, "a reset to the start", func(s *scene) {
		behindTheStart(s, Earliest())
		assert.Equal(s.t, Lost{Expired: Range{10, 20}}, s.pollIn(22, 23, span(20, 1000)).Lost)
		s.loses(s.refresh(span(20, 1000)), 0, 0)
	})
	situation(t, "a reset to the end", func(s *scene) {
		behindTheStart(s, Latest())
		assert.Equal(s.t, Lost{Range{10, 20}, Range{20, 1000}}, s.pollIn(1000, 1001, span(20, 1001)).Lost)
	})
	situation(t, "without the start in the poll, a look-up finishes the count", func(s *scene) {
		behindTheStart(s, Latest())
		early := s.ask()
		s.loses(s.poll(1000, 1001), 10, 0)
		s.loses(early(span(20, 1001)), 0, 0)
		s.loses(s.answer(span(unknown, 1001)), 0, 0)
		s.loses(s.refresh(span(50, 1001)), 30, 950)
	})
	situation(t, "a gap above the start is no loss", func(s *scene) {
		s.claim(Claim{Origin: At(10), Reset: Latest()})
		s.loses(s.poll(15, 16), 0, 0)
		s.loses(s.answer(span(10, 100)), 0, 0)
		s.loses(s.pollIn(20, 21, span(16, 100)), 0, 0)
	})
	situation(t, "a start that has passed a gap since says nothing about it", func(s *scene) {
		s.assign(10, span(0, 100))
		s.poll(11, 50)
		s.loses(s.refresh(span(40, 100)), 0, 0)
	})
	situation(t, "unless the gap is known to have begun below the start", func(s *scene) {
		s.assign(10, span(12, 100))
		s.loses(s.poll(15, 16), 2, 0)
		s.poll(30, 50)
		s.loses(s.refresh(span(40, 100)), 3, 0)
	})
	situation(t, "the longest gap waits for the look-up", func(s *scene) {
		s.assign(10, span(0, 100))
		s.poll(11, 12)
		s.poll(30, 31)
		s.poll(32, 33)
		s.loses(s.refresh(span(30, 100)), 18, 0)
	})
	situation(t, "records that were prefetched are not lost", func(s *scene) {
		s.assign(10, span(0, 100))
		s.refresh(span(50, 100))
		s.lead(-40)
		s.loses(s.poll(10, 20), 0, 0)
		s.loses(s.poll(unknown, 30), 0, 0)
		s.loses(s.refresh(span(50, 100)), 0, 0)
	})
	situation(t, "going back is no jump", func(s *scene) {
		s.assign(10, span(0, 100))
		s.poll(10, 60)
		s.loses(s.pollIn(50, 51, span(50, 100)), 0, 0)
	})
	situation(t, "a seek is no jump", func(s *scene) {
		behindTheStart(s, Latest())
		s.seek(At(500))
		s.loses(s.pollIn(500, 501, span(20, 1000)), 0, 0)
	})
	situation(t, "markers that were peeked at are not lost", func(s *scene) {
		s.assign(10, span(0, 15))
		s.refresh(span(0, 15))
		s.peek(markersUpTo(15))
		s.loses(s.pollIn(20, 21, span(20, 21)), 5, 0)
	})
	situation(t, "a claim that is read before its poll is recorded does not hide the jump", func(s *scene) {
		behindTheStart(s, Earliest())
		s.claim(Claim{Position: At(25), PollsRecorded: true})
		s.answer(span(20, 1000))
		s.loses(s.poll(20, 25), 10, 0)
	})
	situation(t, "a seek that only a claim shows can lead to one", func(s *scene) {
		s.assign(50, span(20, 100))
		s.poll(50, 60)
		s.claim(Claim{Position: At(10), PollsRecorded: true})
		s.loses(s.poll(20, 21), 10, 0)
	})
	situation(t, "a client has another policy once it reads", func(s *scene) {
		claim := Claim{Origin: At(10), Reset: Latest(), ResetWhileReading: Earliest()}
		s.claim(claim)
		s.loses(s.pollIn(30, 31, span(20, 100)), 10, 10)
		s.loses(s.pollIn(50, 51, span(40, 100)), 9, 0)
	})
}

func TestTheOriginIsToldAfterTheFirstPoll(t *testing.T) {
	late := Claim{Origin: At(10), Reset: Latest()}
	situation(t, "the jump is counted then", func(s *scene) {
		s.poll(1000, 1001)
		s.poll(1002, 1003)
		s.claim(Claim{})
		s.claim(late)
		s.loses(s.answer(span(20, 1003)), 10, 980)
		s.claim(late)
		s.loses(s.answer(span(30, 1003)), 0, 0)
	})
	situation(t, "a symbolic origin has no jump", func(s *scene) {
		s.answer(span(20, 100))
		s.poll(20, 21)
		s.loses(s.claim(Claim{Origin: Earliest()}), 0, 0)
		s.poll(25, 26)
		s.loses(s.answer(span(25, 100)), 4, 0)
	})
	situation(t, "a seek came first", func(s *scene) {
		s.seek(Latest())
		s.poll(1000, 1001)
		s.claim(late)
		s.loses(s.answer(span(20, 1001)), 0, 0)
	})
	situation(t, "nor does the origin undo a seek for the next poll", func(s *scene) {
		s.seek(Latest())
		s.claim(late)
		s.loses(s.pollIn(1000, 1001, span(20, 1001)), 0, 0)
	})
}

func TestAnAbandonedCommit(t *testing.T) {
	situation(t, "is counted once", func(s *scene) {
		claim := Claim{Origin: Latest(), Abandoned: At(10)}
		assert.True(s.t, s.claim(claim).LookUp)
		s.loses(s.answer(span(20, 1000)), 10, 980)
		assert.False(s.t, s.claim(claim).LookUp)
		s.loses(s.refresh(span(30, 1100)), 0, 0)
	})
	situation(t, "leads to the start, if the origin is not told", func(s *scene) {
		s.claim(Claim{Position: At(25)})
		assert.True(s.t, s.claim(Claim{Position: At(25), Abandoned: At(10)}).LookUp)
		s.loses(s.answer(span(20, 1000)), 10, 0)
	})
}

func TestAnOffsetIsCountedOnce(t *testing.T) {
	jumpAgain := func(s *scene, origin, start int64) Effects {
		s.rejoin()
		s.assign(origin, span(start, 1000))
		return s.pollIn(start, start+1, span(start, 1000))
	}
	situation(t, "each assignment makes the jump until there is a commit", func(s *scene) {
		s.loses(jumpAgain(s, 10, 20), 10, 0)
		s.loses(jumpAgain(s, 10, 20), 0, 0)
		s.loses(jumpAgain(s, 10, 25), 5, 0)
	})
	situation(t, "what was skipped does not expire later", func(s *scene) {
		behindTheStart(s, Latest())
		s.loses(s.pollIn(1000, 1001, span(20, 1001)), 10, 980)
		s.loses(jumpAgain(s, 10, 25), 0, 0)
	})
	situation(t, "a log that starts lower is another log", func(s *scene) {
		s.loses(jumpAgain(s, 10, 20), 10, 0)
		s.loses(jumpAgain(s, 1, 5), 4, 0)
	})
}

func TestAResetOnAQuietTopic(t *testing.T) {
	log := span(20, 1000)
	situation(t, "an idle client has gone to the end", func(s *scene) {
		behindTheStart(s, Latest())
		s.idle = true
		s.loses(s.refresh(log), 10, 980)
		s.lag(0)
		s.stalled(0)
		s.claim(Claim{Position: At(10), Reset: Latest(), PollsRecorded: true})
		s.lag(0)
		s.loses(s.pollIn(1000, 1001, span(20, 1001)), 0, 0)
	})
	situation(t, "a drained client has too", func(s *scene) {
		behindTheStart(s, Latest())
		s.claim(Claim{Reset: Latest(), Drained: true})
		s.loses(s.refresh(log), 10, 980)
	})
	situation(t, "one that does not poll keeps its negative lead", func(s *scene) {
		behindTheStart(s, Latest())
		s.refreshes(3, log)
		s.lag(990)
		s.lead(-10)
	})
	situation(t, "so does one that is paused", func(s *scene) {
		behindTheStart(s, Latest())
		s.idle = true
		s.Paused(true)
		s.refreshes(3, log)
		s.lead(-10)
	})
	situation(t, "and one without a policy", func(s *scene) {
		behindTheStart(s, Offset{})
		s.idle = true
		s.refreshes(3, log)
		s.lead(-10)
	})
	situation(t, "the client needs time after the end has moved", func(s *scene) {
		behindTheStart(s, Latest())
		s.idle = true
		s.loses(s.refresh(span(20, 1001)), 0, 0)
		s.loses(s.refresh(span(20, 1001)), 10, 981)
	})
	situation(t, "and after it has moved itself", func(s *scene) {
		behindTheStart(s, Latest())
		s.wait(refresh)
		s.poll(10, 12)
		s.Refreshed(true, s.now, s.now)
		s.loses(s.answer(log), 0, 0)
	})
	situation(t, "an end offset from before a seek does not put the client out of range", func(s *scene) {
		s.claim(Claim{Origin: At(30), Reset: Latest(), Drained: true})
		slow := s.ask()
		s.seek(At(1000))
		s.poll(1000, 1007)
		s.wait(refresh)
		s.Refreshed(true, s.now, s.now)
		slow(log)
		s.answer(span(20, 1007))
		s.lag(0)
		s.lead(987)
	})
	situation(t, "a client within the log stays", func(s *scene) {
		s.claim(Claim{Origin: At(30), Reset: Latest(), Drained: true})
		s.refreshes(3, log)
		s.lag(970)
	})
	situation(t, "from beyond the end, only a reset to the end is silent", func(s *scene) {
		s.claim(Claim{Origin: At(2000), Reset: Earliest(), Drained: true})
		s.refreshes(3, log)
		s.lag(absent)
		s.claim(Claim{Reset: Latest(), Drained: true})
		s.loses(s.refresh(log), 0, 0)
		s.lag(0)
	})
}
