package partition

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhereTheClientBegins(t *testing.T) {
	situation(t, "nothing is known but the age", func(s *scene) {
		assert.Zero(s.t, s.claim(Claim{}))
		s.wait(7 * second)
		assert.Equal(s.t, Reading{Age: 7 * second}, s.values())
	})
	situation(t, "the origin stands for the position, once", func(s *scene) {
		assert.True(s.t, s.claim(Claim{Origin: At(4)}).LookUp)
		assert.Equal(s.t, Effects{Sample: true}, s.answer(span(1, 10)))
		assert.False(s.t, s.claim(Claim{Origin: At(6)}).LookUp)
		s.lag(6)
		s.lead(3)
	})
	situation(t, "a symbolic origin is resolved by the first answer", func(s *scene) {
		s.claim(Claim{Origin: Latest()})
		s.answer(span(0, 10))
		s.refresh(span(0, 15))
		s.lag(5)
	})
	situation(t, "a position in the first claim wins over the origin", func(s *scene) {
		s.answer(span(0, 10))
		assert.True(s.t, s.claim(Claim{Origin: At(2), Position: At(5)}).LookUp)
		s.lag(5)
	})
	situation(t, "an answer from before a seek does not resolve it", func(s *scene) {
		s.assign(0, span(0, 10))
		arrive := s.ask()
		assert.True(s.t, s.seek(Latest()).LookUp)
		arrive(span(0, 10))
		s.lag(absent)
		s.refresh(span(0, 12))
		s.lead(12)
	})
	situation(t, "a claim that shows no position does not undo a seek to an unknown one", func(s *scene) {
		s.assign(0, span(0, 10))
		s.seek(Offset{})
		s.claim(Claim{Origin: At(0)})
		s.lag(absent)
	})
	situation(t, "a start at the high watermark is no lag behind an open transaction", func(s *scene) {
		s.assign(100, open(0, 0, 100))
		s.lag(0)
		s.lead(100)
		s.refresh(open(0, 0, 100))
		s.transaction(refresh)
	})
}

func TestPositionAndEndAreOfOneMoment(t *testing.T) {
	situation(t, "a poll with an end offset counts at once", func(s *scene) {
		s.assign(0, span(0, 10))
		assert.True(s.t, s.pollIn(0, 8, span(0, 20)).Sample)
		s.lag(12)
	})
	situation(t, "a poll without one waits for the next answer", func(s *scene) {
		s.assign(0, span(0, 10))
		assert.False(s.t, s.pollIn(0, 8, span(0, unknown)).Sample)
		s.lag(10)
		s.answer(span(0, unknown))
		s.lag(10)
		s.refresh(span(0, 30))
		s.lag(22)
	})
	situation(t, "an answer that does not come takes lag away, and leaves the age", func(s *scene) {
		s.assign(0, span(0, 10))
		s.poll(0, 12)
		s.wait(2 * refresh)
		s.lag(10)
		s.wait(1)
		s.lag(absent)
		s.lead(absent)
		s.age(2*refresh + 1)
	})
	situation(t, "polls do not hide that look-ups fail", func(s *scene) {
		s.assign(0, span(0, 10))
		s.wait(3 * refresh)
		s.pollIn(0, 8, span(0, 20))
		s.lag(12)
		s.age(3 * refresh)
	})
	situation(t, "a step back needs no newer end", func(s *scene) {
		s.assign(8, span(0, 10))
		assert.False(s.t, s.poll(2, 3).Sample)
		s.lag(7)
	})
	situation(t, "a record is in the log, whatever the end offset that came with it", func(s *scene) {
		s.pollIn(0, 8, span(0, 5))
		s.lag(0)
	})
	situation(t, "the consumer overtakes an answer", func(s *scene) {
		s.assign(0, span(0, 10))
		arrive := s.ask()
		s.poll(0, 14)
		arrive(span(0, 12))
		s.lag(0)
	})
	situation(t, "a seek beyond the log is not taken for reading", func(s *scene) {
		s.assign(0, span(0, 10))
		arrive := s.ask()
		s.seek(At(50))
		assert.True(s.t, arrive(span(0, 10)).DropSamples)
		s.lag(absent)
	})
	situation(t, "nor is a first position there", func(s *scene) {
		arrive := s.ask()
		s.claim(Claim{Position: At(50)})
		arrive(span(0, 10))
		s.lag(absent)
	})
	situation(t, "nor is reading on from beyond the log", func(s *scene) {
		s.claim(Claim{Origin: At(50)})
		arrive := s.ask()
		s.poll(50, 51)
		arrive(span(0, 10))
		s.lag(absent)
	})
	situation(t, "a poll that shows only the start is a sample of lead", func(s *scene) {
		s.assign(5, span(0, 10))
		assert.True(s.t, s.pollIn(unknown, unknown, span(2, unknown)).Sample)
		assert.True(s.t, s.pollIn(unknown, unknown, span(unknown, 11)).Sample)
		s.lag(6)
		s.lead(3)
	})
}

func TestWithoutLookUps(t *testing.T) {
	situation(t, "polls give the bounds and the age", func(s *scene) {
		s.settings.LookUps = false
		s.pollIn(2, 5, span(2, 10))
		s.wait(second)
		s.poll(5, 7)
		s.lag(3)
		s.lead(5)
		s.age(second)
		s.pollIn(0, 1, span(0, 4))
		s.lag(3)
		s.lead(1)
		s.age(0)
	})
}

func TestClaimsAndPolls(t *testing.T) {
	situation(t, "a claim that was read before a poll does not undo it", func(s *scene) {
		s.assign(0, span(0, 10))
		s.pollIn(0, 8, span(0, 10))
		s.Claimed(&Claim{Position: At(3)}, s.serial-1, s.now)
		s.lag(2)
	})
	situation(t, "a claim shows a seek that no one told of", func(s *scene) {
		s.assign(0, span(0, 10))
		assert.False(s.t, s.claim(Claim{Position: At(8), End: At(12)}).LookUp)
		s.lag(4)
		assert.True(s.t, s.claim(Claim{Position: At(3)}).LookUp)
		s.lag(9)
	})
	situation(t, "an end offset that a client repeats does not undo a truncation", func(s *scene) {
		s.claim(Claim{Position: At(2), End: At(10)})
		s.answer(span(0, 6))
		s.claim(Claim{Position: At(2), End: At(10)})
		s.lag(4)
	})
}

func TestAnswersAndPollsCross(t *testing.T) {
	situation(t, "a later answer has come first", func(s *scene) {
		s.assign(0, span(0, 10))
		arrive := s.ask()
		s.answer(span(0, 5))
		assert.Zero(s.t, arrive(span(0, 10)))
		s.lag(5)
	})
	situation(t, "a poll has shown more than the answer", func(s *scene) {
		s.assign(5, span(0, 10))
		arrive := s.ask()
		s.pollIn(5, 6, span(3, 20))
		arrive(span(1, 12))
		s.lag(14)
		s.lead(3)
	})
	situation(t, "prefetched bounds are older than the answer", func(s *scene) {
		s.assign(5, span(3, 20))
		s.pollIn(5, 6, span(0, 10))
		s.lag(14)
		s.lead(3)
	})
	situation(t, "a collection has read the clock before the answer", func(s *scene) {
		s.assign(5, span(0, 10))
		s.wait(-1)
		s.age(0)
		s.settings.LookUps = false
		s.age(0)
	})
	situation(t, "an answer without an end leaves the age growing", func(s *scene) {
		s.assign(5, span(0, 10))
		s.refresh(span(2, unknown))
		s.lead(3)
		s.age(refresh)
	})
}

func TestTruncation(t *testing.T) {
	situation(t, "a position beyond the end has no values", func(s *scene) {
		s.assign(8, span(0, 10))
		assert.True(s.t, s.refresh(span(0, 5)).DropSamples)
		assert.Equal(s.t, Reading{}, s.values())
		s.poll(9, 12)
		s.refresh(span(0, 15))
		s.lag(3)
	})
	situation(t, "markers that were passed over are gone", func(s *scene) {
		s.assign(4, span(0, 10))
		s.refresh(span(0, 10))
		s.peek(markersUpTo(10))
		s.refresh(span(0, 6))
		s.lag(2)
	})
	situation(t, "the record that was peeked at is gone", func(s *scene) {
		s.assign(4, span(0, 10))
		s.refresh(span(0, 10))
		s.peek(s.aRecord(second))
		s.refresh(span(0, 6))
		s.waited(absent)
		_, arrive := s.askPeek()
		s.refresh(span(0, 5))
		arrive(s.aRecord(second))
		s.waited(absent)
	})
}

func TestReplacedTopic(t *testing.T) {
	first, other := [16]byte{1}, [16]byte{2}
	inFirst := func(s *scene, position int64) {
		s.assign(position, span(0, 10))
		assert.Zero(s.t, s.TopicFound(first, s.now))
		s.wait(second)
	}
	situation(t, "the same id, or none, changes nothing", func(s *scene) {
		inFirst(s, 4)
		assert.Zero(s.t, s.TopicFound([16]byte{}, s.now))
		assert.Zero(s.t, s.TopicFound(first, s.now))
		s.lag(6)
	})
	situation(t, "a position in the old log says nothing of the new", func(s *scene) {
		inFirst(s, 4)
		arrive := s.ask()
		assert.Equal(s.t, Effects{LookUp: true, DropSamples: true}, s.TopicFound(other, s.now))
		assert.Zero(s.t, arrive(span(0, 10)))
		s.claim(Claim{Reset: Earliest(), Drained: true})
		s.refresh(span(6, 20))
		s.loses(s.refresh(span(6, 20)), 0, 0)
		assert.Equal(s.t, Reading{}, s.values())
		s.wantsPeek(false)

		s.loses(s.poll(6, 7), 0, 0)
		s.lag(13)
	})
	situation(t, "offset 0 is in every log", func(s *scene) {
		inFirst(s, 0)
		s.TopicFound(other, s.now)
		s.answer(span(0, 3))
		s.lag(3)
	})
	situation(t, "a client that has just moved may be in the new log", func(s *scene) {
		inFirst(s, 4)
		s.poll(0, 1)
		s.TopicFound(other, s.now)
		s.answer(span(0, 3))
		s.lag(2)
	})
	situation(t, "an answer with no id does not show that the old log was still there", func(s *scene) {
		inFirst(s, 4)
		s.poll(0, 1)
		s.wait(second)
		s.TopicFound([16]byte{}, s.now)
		s.TopicFound(other, s.now)
		s.answer(span(0, 3))
		s.lag(2)
	})
	situation(t, "a deleted topic has only an age", func(s *scene) {
		inFirst(s, 4)
		assert.True(s.t, s.deleted().DropSamples)
		assert.Equal(s.t, Reading{Age: second}, s.values())
	})
}

func TestOpenTransaction(t *testing.T) {
	situation(t, "it is timed from the first answer that shows it", func(s *scene) {
		s.assign(0, open(0, 0, 0))
		s.refresh(open(0, 0, 0))
		s.transaction(0)
		s.refreshes(3, open(0, 0, 8))
		s.transaction(2 * refresh)
		s.lag(0)
		s.stalled(0)
	})
	situation(t, "transactions that overlap are not one", func(s *scene) {
		s.assign(0, open(0, 2, 8))
		s.refresh(open(0, 6, 12))
		s.transaction(0)
		s.refresh(open(0, 6, 12))
		s.transaction(refresh)
		s.wait(second)
		s.pollIn(0, 7, span(0, 7))
		s.transaction(0)
	})
	situation(t, "retention does not end it", func(s *scene) {
		s.assign(0, open(0, 0, 8))
		s.refresh(open(3, 3, 8))
		s.transaction(refresh)
		s.refresh(open(9, 9, 9))
		s.transaction(0)
	})
	situation(t, "read_uncommitted does not see it", func(s *scene) {
		s.assign(0, span(0, 8))
		s.transaction(absent)
	})
}
