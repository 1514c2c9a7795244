package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func keepsAnHour(s *scene) { s.Configured(TopicConfig{RetentionTime: time.Hour}) }

// watching has seen offsets 0 to 9 arrive between 10 s and 5 s ago, after 10 s without any.
func watching(s *scene) Bounds {
	keepsAnHour(s)
	s.assign(0, span(0, 0))
	s.refreshes(2, span(0, 0))
	s.refreshes(2, span(0, 10))
	return span(0, 10)
}

func TestAgeOfUnreadRecords(t *testing.T) {
	situation(t, "there are none", func(s *scene) {
		s.assign(5, span(0, 5))
		s.waited(0)
		s.timeLeft(absent)
		keepsAnHour(s)
		s.timeLeft(time.Hour)
	})
	situation(t, "they are older than the look-ups", func(s *scene) {
		keepsAnHour(s)
		s.assign(0, span(0, 10))
		s.waited(absent)
		s.timeLeft(absent)
		s.stamp = s.ago(time.Minute)
		s.pollIn(0, 1, span(0, 10))
		s.waited(time.Minute)
		s.timeLeft(59 * time.Minute)
		s.wait(time.Hour)
		s.timeLeft(0)
	})
	situation(t, "the next record has been peeked at", func(s *scene) {
		watching(s)
		s.peek(s.aRecord(time.Minute))
		s.waited(time.Minute)
		s.timeLeft(59 * time.Minute)
	})
	situation(t, "they have been deleted", func(s *scene) {
		s.assign(0, span(5, 10))
		s.timeLeft(absent)
		keepsAnHour(s)
		s.timeLeft(0)
	})
	situation(t, "the last record stands for the next if it fits the look-ups", func(s *scene) {
		log := watching(s)
		for i, c := range []struct{ stamped, waited time.Duration }{{7 * second, 7 * second}, {second, refresh}, {time.Minute, refresh}} {
			s.stamp = s.ago(c.stamped)
			s.pollIn(int64(i), int64(i+1), log)
			s.waited(c.waited)
			s.timeLeft(time.Hour - c.stamped)
		}
	})
	situation(t, "a peek has shown an old timestamp, so the records that wait behind it go by theirs", func(s *scene) {
		log := watching(s)
		s.stamp = s.ago(time.Minute)
		s.peek(s.aRecord(time.Minute))
		s.pollIn(0, 1, log)
		s.waited(time.Minute)

		s.pollIn(1, 10, log)
		s.refreshes(2, log)
		s.refresh(span(0, 11))
		s.waited(0) // This one came after the peek.
	})
	situation(t, "a peek has shown a timestamp that is only a little early", func(s *scene) {
		log := watching(s)
		s.stamp = s.ago(3 * refresh)
		s.peek(s.aRecord(3 * refresh))
		s.pollIn(0, 1, log)
		s.waited(refresh)
	})
	situation(t, "a peek has shown an old record from before the look-ups", func(s *scene) {
		s.assign(0, span(0, 1))
		s.refreshes(2, span(0, 1))
		s.refreshes(2, span(0, 2))
		s.stamp = s.ago(time.Hour)
		s.peek(s.aRecord(time.Hour))
		s.pollIn(0, 1, span(0, 2))
		s.waited(refresh)
	})
	situation(t, "the log was quiet between the last record and the next", func(s *scene) {
		log := watching(s)
		s.stamp = s.ago(7 * second)
		s.pollIn(0, 10, log)
		s.refreshes(100, log)
		s.refresh(span(0, 11))
		s.waited(0)
		s.timeLeft(time.Hour - 7*second)
	})
	situation(t, "a producer's clock is ahead", func(s *scene) {
		log := watching(s)
		s.stamp = s.ago(-time.Minute)
		s.pollIn(0, 10, log)
		s.refresh(span(0, 11))
		s.timeLeft(time.Hour)
	})
	situation(t, "a poll has shown them before any look-up", func(s *scene) {
		watching(s)
		s.wait(second)
		s.pollIn(0, 10, span(0, 12))
		s.wait(second)
		s.waited(second)
	})
	situation(t, "an older answer does not make them older", func(s *scene) {
		log := watching(s)
		arrive := s.ask()
		s.wait(second)
		s.pollIn(0, 10, span(0, 12))
		arrive(log)
		s.waited(0)
	})
	situation(t, "all that is known has been read, and the next answer is yet to come", func(s *scene) {
		watching(s)
		s.wait(second)
		s.poll(0, 10)
		s.lag(10)
		s.waited(0)
	})
	situation(t, "a marker is not a record without a timestamp", func(s *scene) {
		watching(s)
		s.peek(markersUpTo(1))
		s.timeLeft(absent)
	})
	situation(t, "they have no timestamps, so the broker goes by arrival", func(s *scene) {
		log := watching(s)
		s.timeLeft(absent)
		s.pollIn(0, 1, log)
		s.timeLeft(time.Hour - 2*refresh)
	})
	situation(t, "a peek has shown that they have none", func(s *scene) {
		watching(s)
		s.peek(Peek{Found: true})
		s.timeLeft(time.Hour - 2*refresh)
	})
	situation(t, "only some have none", func(s *scene) {
		log := watching(s)
		s.peek(Peek{Found: true})
		s.stamp = s.ago(time.Minute)
		s.pollIn(0, 1, log)
		s.timeLeft(59 * time.Minute)
	})
}

func TestTimestampsInClaims(t *testing.T) {
	polled := func(s *scene) {
		s.assign(0, span(0, 10))
		s.stamp = s.ago(time.Minute)
		s.pollIn(0, 5, span(0, 10))
	}
	situation(t, "a claim at the polled position keeps the poll's, unless it has its own", func(s *scene) {
		polled(s)
		s.claim(Claim{Position: At(5)})
		s.waited(time.Minute)
		s.claim(Claim{Position: At(5), Timestamp: s.ago(second)})
		s.waited(second)
	})
	situation(t, "a claim elsewhere drops it", func(s *scene) {
		polled(s)
		s.claim(Claim{Position: At(7)})
		s.waited(absent)
	})
	situation(t, "so does one that goes back to the polled position", func(s *scene) {
		polled(s)
		s.claim(Claim{Position: At(7), Timestamp: s.ago(second)})
		s.claim(Claim{Position: At(5)})
		s.waited(absent)
	})
}

func TestWhoStampsTheRecords(t *testing.T) {
	situation(t, "a producer's timestamp counts once the topic is known to keep it", func(s *scene) {
		s.settings.ProducerTimestamps = true
		s.assign(0, span(0, 10))
		s.stamp = s.ago(3 * time.Hour)
		s.pollIn(0, 1, span(0, 10))
		s.waited(absent)
		s.peek(s.aRecord(second))
		keepsAnHour(s)
		s.pollIn(1, 2, span(0, 10))
		s.waited(3 * time.Hour)
		s.Configured(TopicConfig{Timestamps: LogAppendTime})
		s.waited(second)
	})
	situation(t, "the broker's are the time of arrival", func(s *scene) {
		watching(s)
		s.Configured(TopicConfig{RetentionTime: time.Hour, Timestamps: LogAppendTime})
		s.timeLeft(time.Hour - 2*refresh)
	})
	situation(t, "the broker's count for records that were there before the look-ups", func(s *scene) {
		s.Configured(TopicConfig{RetentionTime: time.Hour, Timestamps: LogAppendTime})
		s.assign(0, span(0, 10))
		s.stamp = s.ago(time.Minute)
		s.pollIn(0, 1, span(0, 10))
		s.timeLeft(59 * time.Minute)
	})
	situation(t, "a peek that finds no record does not tell", func(s *scene) {
		s.Configured(TopicConfig{RetentionTime: time.Hour, Timestamps: LogAppendTime})
		s.assign(0, open(0, 0, 0))
		s.refreshes(2, open(0, 0, 5))
		s.peek(markersUpTo(1))
		assert.Equal(s.t, LogAppendTime, s.log.config.Timestamps)
	})
}

func TestHistory(t *testing.T) {
	ends := func(h history) (ends []int64) {
		for _, e := range h {
			ends = append(ends, e.end.Value())
		}
		return ends
	}
	t.Run("keeps one entry before the position", func(t *testing.T) {
		var h history
		for end := range int64(5) {
			h.add(At(10*end), Latest(), time.Duration(end))
		}
		h.add(At(50), At(25), 5)
		assert.Equal(t, []int64{20, 30, 40, 50}, ends(h))
	})
	t.Run("starts anew after a truncation", func(t *testing.T) {
		var h history
		h.add(At(10), At(0), 1)
		h.add(At(5), At(0), 2)
		assert.Equal(t, []int64{5}, ends(h))
	})
	t.Run("stays small, and even", func(t *testing.T) {
		var h history
		const n = 10_000
		for i := range int64(n) {
			h.add(At(i), At(0), time.Duration(i))
		}
		assert.Equal(t, historySize, cap(h))
		for i := range h[1:] {
			assert.Less(t, h[i+1].first-h[i].last, time.Duration(n/10))
		}
		at := int64(n)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			h.add(At(at), At(0), time.Duration(at))
			at++
		}))
	})
	t.Run("takes little room for a client that keeps up", func(t *testing.T) {
		var h history
		for i := range int64(100) {
			h.add(At(i), At(i), time.Duration(i))
		}
		assert.Equal(t, 2, cap(h))
	})
}
