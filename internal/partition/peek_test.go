package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// resting is a client that has stayed at offset 10 for a refresh.
func resting(s *scene, log Bounds) {
	s.assign(10, log)
	s.refresh(log)
}

func TestWhenToPeek(t *testing.T) {
	situation(t, "at a client that rests before offsets, until a record is found", func(s *scene) {
		s.assign(10, span(0, 11))
		s.wantsPeek(false)
		s.wait(refresh / 2)
		request := s.peek(s.aRecord(0))
		assert.Equal(s.t, At(10), request.From)
		assert.False(s.t, request.Uncommitted || request.Measure)
		s.refreshes(20, span(0, 12))
		s.wantsPeek(false)
		s.poll(10, 11)
		s.refresh(span(0, 12))
		s.wantsPeek(true)
	})
	situation(t, "not without a way to", func(s *scene) {
		s.settings.Peeks = false
		resting(s, span(0, 11))
		s.wantsPeek(false)
	})
	situation(t, "not without a position", func(s *scene) {
		s.refresh(span(0, 11))
		s.wantsPeek(false)
	})
	situation(t, "not at the end of the log", func(s *scene) {
		resting(s, span(0, 10))
		s.wantsPeek(false)
	})
	situation(t, "a client that passes markers by itself is given time, while it polls", func(s *scene) {
		s.settings.PassesMarkers = true
		resting(s, span(0, 11))
		s.wantsPeek(true)
		s.idle = true
		s.refresh(span(0, 11))
		s.wantsPeek(false)
		s.refresh(span(0, 11))
		s.wantsPeek(true)
	})
	situation(t, "an answer is worth holding back only for a client at the end", func(s *scene) {
		s.assign(10, span(0, 10))
		assert.True(s.t, s.CaughtUp())
		s.poll(10, 11)
		assert.False(s.t, s.CaughtUp())
		s.refresh(span(0, 12))
		assert.False(s.t, s.CaughtUp())
	})
}

func TestMarkers(t *testing.T) {
	situation(t, "are no lag", func(s *scene) {
		s.idle = true
		resting(s, span(0, 11))
		s.peek(markersUpTo(11))
		s.lag(0)
		s.lead(11)
		s.stalled(0)
	})
	situation(t, "a peek goes no further than the end that it was made for", func(s *scene) {
		resting(s, span(0, 11))
		s.peek(markersUpTo(15))
		s.lead(11)
	})
	situation(t, "a peek for an older position moves nothing", func(s *scene) {
		resting(s, span(0, 11))
		_, arrive := s.askPeek()
		s.seek(At(3))
		arrive(markersUpTo(11))
		s.lag(8)
	})
	situation(t, "a late peek does not replace a newer one", func(s *scene) {
		resting(s, span(0, 20))
		_, arrive := s.askPeek()
		s.seek(At(15))
		s.refresh(span(0, 20))
		s.peek(s.aRecord(second))
		arrive(s.aRecord(time.Minute))
		s.waited(second)
	})
	situation(t, "below the log's start nothing is passed over", func(s *scene) {
		resting(s, span(15, 16))
		assert.Equal(s.t, At(15), s.peek(markersUpTo(16)).From)
		s.lead(-5)
		s.wantsPeek(false)
	})
	situation(t, "a batch that does not fit is asked for with more room", func(s *scene) {
		s.idle = true
		resting(s, span(0, 11))
		for _, want := range []int32{UsualPeek, 4 * UsualPeek, LargestPeek, LargestPeek} {
			assert.Equal(s.t, want, s.peek(markersUpTo(10)).MaxBytes)
			s.lag(1)
		}
	})
}

func TestALongAbortedRun(t *testing.T) {
	log := span(0, 10_000)
	oneBatch := Peek{Next: At(110), Bytes: 1 << 20, Offsets: 100}
	passed := func(s *scene) {
		s.idle = true
		resting(s, log)
		s.peek(oneBatch)
		s.wantsPeek(false)
		s.lag(absent)
		s.refreshes(5, log)
	}
	situation(t, "is not read again behind an idle client", func(s *scene) {
		passed(s)
		s.wantsPeek(false)
		s.lag(absent)
		s.stalled(0)
		s.refresh(span(0, 10_002))
		s.lag(2)
	})
	situation(t, "a marker after it does not make its lag known", func(s *scene) {
		passed(s)
		s.refresh(span(0, 10_001))
		s.peek(markersUpTo(10_001))
		s.lag(absent)
	})
	situation(t, "is read on behind a client that does not poll", func(s *scene) {
		resting(s, log)
		s.peek(oneBatch)
		s.refreshes(3, log)
		s.lag(9890)
		s.wantsPeek(true)
	})
	situation(t, "a read counts as full if its size is not told", func(s *scene) {
		s.idle = true
		resting(s, log)
		s.peek(markersUpTo(20))
		s.refresh(log)
		s.stalled(0)
		assert.Equal(s.t, At(20), s.peek(markersUpTo(60)).From)
		s.wantsPeek(false)
	})
}

func TestPeekBehindATransaction(t *testing.T) {
	hour := TopicConfig{RetentionTime: time.Hour}
	situation(t, "gives the age of the records there, once", func(s *scene) {
		s.Configured(hour)
		s.assign(10, open(0, 10, 800))
		s.wantsPeek(false)
		s.refresh(open(0, 10, 800))
		s.timeLeft(absent)
		assert.True(s.t, s.peek(s.aRecord(time.Minute)).Uncommitted)
		s.timeLeft(59 * time.Minute)
		s.lag(0)
		s.waited(0)
		s.wantsPeek(false)

		s.refresh(open(0, 801, 801))
		s.wantsPeek(true) // They may have been aborted.
	})
	situation(t, "passes over nothing", func(s *scene) {
		s.Configured(hour)
		resting(s, open(0, 10, 800))
		s.peek(markersUpTo(10))
		s.wantsPeek(true)
		s.peek(markersUpTo(11))
		s.wantsPeek(false)
		s.lead(10)
	})
	situation(t, "is not needed where nothing is deleted", func(s *scene) {
		resting(s, open(0, 10, 800))
		s.wantsPeek(false)
		s.Configured(TopicConfig{RetentionBytes: 1 << 30})
		s.wantsPeek(true)
	})
	situation(t, "nor for a client that began after them", func(s *scene) {
		s.Configured(hour)
		resting(s, open(0, 5, 10))
		s.wantsPeek(false)
	})
}

func TestPeekForATimestamp(t *testing.T) {
	// moving is a client whose claims show progress and no timestamps.
	moving := func(s *scene, config TopicConfig) {
		s.Configured(config)
		s.assign(0, span(0, 100))
		s.wantsPeek(false)
		s.claim(Claim{Position: At(10)})
		s.answer(span(0, 100))
	}
	moveOn := func(s *scene, refreshes int) {
		for range refreshes {
			s.refresh(span(0, 100))
			s.claim(Claim{Position: At(s.cursor.next.Value() + 1)})
		}
	}
	hour := TopicConfig{RetentionTime: time.Hour}
	situation(t, "is made once a minute, and is good for a little longer", func(s *scene) {
		moving(s, hour)
		s.peek(s.aRecord(time.Minute))
		moveOn(s, surveyRefreshes-1)
		s.wantsPeek(false)
		moveOn(s, 1)
		s.wantsPeek(true)
		s.timeLeft(58 * time.Minute)
		moveOn(s, 2)
		s.timeLeft(absent)
	})
	situation(t, "says nothing of earlier records", func(s *scene) {
		moving(s, hour)
		s.peek(s.aRecord(time.Minute))
		s.seek(At(5))
		s.timeLeft(absent)
	})
	situation(t, "is made at once after the process has started", func(s *scene) {
		s.now = 0
		s.rejoin()
		moving(s, hour)
		s.wantsPeek(true)
	})
	situation(t, "is not needed without retention by age", func(s *scene) {
		moving(s, TopicConfig{})
		s.wantsPeek(false)
		s.settings.ProducerTimestamps = true
		s.wantsPeek(true) // It tells whether the polls' timestamps are the log's.
	})
	situation(t, "nor if the client shows one", func(s *scene) {
		moving(s, hour)
		s.claim(Claim{Position: At(11), Timestamp: s.ago(0)})
		s.wantsPeek(false)
	})
	situation(t, "nor if the records have none", func(s *scene) {
		moving(s, hour)
		s.poll(10, 11)
		s.wantsPeek(false)
	})
	situation(t, "nor if the broker has stamped records that were seen to arrive", func(s *scene) {
		moving(s, TopicConfig{Timestamps: LogAppendTime})
		s.wantsPeek(true)
		s.refresh(span(0, 200))
		s.claim(Claim{Position: At(150)})
		s.wantsPeek(false)
	})
}
