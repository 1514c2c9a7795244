package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const megabyte = 1_000_000

// limited is a client at offset 0 of a topic that keeps a week, or a megabyte.
func limited(s *scene, end int64) {
	s.Configured(TopicConfig{RetentionTime: 168 * time.Hour, RetentionBytes: megabyte})
	s.assign(0, span(0, end))
}

// take hands over records that take that many bytes each, if they are neither batched nor compressed.
func (s *scene) take(first, position, bytes int64) {
	s.stamp = s.ago(0)
	s.Counted(position-first, (position-first)*(bytes-RecordOverhead))
	s.pollIn(first, position, span(unknown, s.log.end.Value()))
}

func (s *scene) recordsOf(bytes int64) Peek {
	peek := s.aRecord(0)
	peek.Bytes, peek.Offsets = 10*bytes, 10
	return peek
}

// measured is as if a peek had found the records that were handed over to take 1000 bytes each.
func (s *scene) measured() { s.size.measuredAnywhere(1000, s.size.delivered()) }

func TestTimeLeftBySize(t *testing.T) {
	situation(t, "counts down to 0 before the limit is reached", func(s *scene) {
		limited(s, 10)
		s.take(0, 10, 1000)
		s.measured()
		s.timeLeft(absent)
		for i := int64(1); i < 9; i++ {
			s.refresh(span(0, 10+100*i))
			s.sizeRatio(float64(i) / 10)
			s.timeLeft(time.Duration(8-i) * refresh)
		}
		s.refreshes(1000, span(0, 910))
		s.timeLeft(0)
	})
	situation(t, "is steady for a consumer that keeps up, however the start moves", func(s *scene) {
		limited(s, 0)
		for i := range int64(50) {
			s.refresh(span(max(i/10-1, 0)*1000, 100*i+100))
			s.take(100*i, 100*i+100, 1000)
			s.measured()
			s.timeLeft(40 * second)
		}
		s.wait(3 * refresh)
		s.timeLeft(30 * second)
	})
	situation(t, "is the week while nothing arrives", func(s *scene) {
		limited(s, 0)
		s.sizeRatio(0)
		s.timeLeft(absent)
		s.refresh(span(0, 0))
		s.timeLeft(168 * time.Hour)
		s.Configured(TopicConfig{RetentionBytes: megabyte})
		s.timeLeft(absent)
	})
	situation(t, "is 0 at the margin, whatever the inflow", func(s *scene) {
		limited(s, 901)
		s.take(0, 1, 1000)
		s.peek(s.recordsOf(1000))
		s.timeLeft(0)
	})
	situation(t, "does not go by the records that were handed over, which may be compressed", func(s *scene) {
		limited(s, 901)
		s.take(0, 1, 1000)
		s.refresh(span(0, 1001))
		s.sizeRatio(absent)
		s.timeLeft(absent)
	})
	situation(t, "needs no measure if age would come first even without compression", func(s *scene) {
		limited(s, 1)
		s.Configured(TopicConfig{RetentionTime: time.Minute, RetentionBytes: megabyte})
		s.take(0, 1, 1000)
		s.refresh(span(0, 2))
		s.sizeRatio(absent)
		s.timeLeft(55 * second)
	})
	situation(t, "is absent while the size of records is unknown", func(s *scene) {
		s.Configured(TopicConfig{RetentionBytes: megabyte, RetentionTime: time.Hour, Timestamps: LogAppendTime})
		s.assign(0, span(0, 0))
		s.refresh(span(0, 100))
		s.sizeRatio(absent)
		s.timeLeft(absent)
		s.seek(At(100))
		s.sizeRatio(0)
		s.timeLeft(absent)
	})
	situation(t, "is absent on a compacted topic, whose offsets are not records", func(s *scene) {
		limited(s, 100)
		s.Configured(TopicConfig{RetentionBytes: megabyte, RetentionTime: time.Hour, Compacted: true})
		s.take(0, 1, 1000)
		s.refresh(span(0, 100))
		s.sizeRatio(absent)
		s.timeLeft(absent)
	})
	situation(t, "records behind an open transaction take room too", func(s *scene) {
		limited(s, 1)
		s.take(0, 1, 1000)
		s.measured()
		s.refresh(open(0, 1, 501))
		s.sizeRatio(0.5)
	})
	situation(t, "deleted records take none", func(s *scene) {
		limited(s, 1)
		s.take(0, 1, 1000)
		s.measured()
		s.refresh(span(400, 500))
		s.sizeRatio(0.1)
		s.refresh(span(600, unknown))
		s.sizeRatio(0)
	})
}

func TestInflow(t *testing.T) {
	var s size
	after := func(d time.Duration, end int64) float64 {
		s.noteEnd(At(end), s.lastSeen+d)
		return s.inflow.Value
	}
	assert.Zero(t, after(time.Hour, 1000))
	assert.Zero(t, after(inflowSpan-1, 1001), "too short a time to tell")
	assert.InDelta(t, 100, after(2*second, 1200), 0, "a rise counts at once")
	assert.InDelta(t, 50, after(inflowMemory/2, 1200), 0, "a fall slowly")
	assert.Zero(t, after(2*inflowMemory, 100), "a truncation is no outflow")
}

func TestSizeOfRecords(t *testing.T) {
	situation(t, "older records count for less", func(s *scene) {
		limited(s, 1_000_000)
		s.take(0, 100*recentRecords, 100)
		s.Refreshed(false, 0, s.now)
		s.Counted(recentRecords, recentRecords*(300-RecordOverhead))
		assert.InDelta(s.t, 200, s.size.delivered(), 0)
	})
	situation(t, "the newest are measured once a minute while they matter", func(s *scene) {
		limited(s, 501)
		s.take(0, 1, 1000)
		request := s.peek(s.recordsOf(200))
		assert.Equal(s.t, At(501-UsualPeek/1000), request.From)
		assert.True(s.t, request.Measure)
		s.sizeRatio(0.1)

		s.refreshes(surveyRefreshes-1, span(0, 502))
		s.take(1, 2, 1000)
		s.wantsPeek(false)
		s.refresh(span(0, 503))
		s.take(2, 3, 1000)
		s.peek(markersUpTo(503))
		s.sizeRatio(0.1)
		s.refreshes(surveyRefreshes, span(0, 503))
		s.take(3, 4, 1000)
		s.wantsPeek(false)
	})
	situation(t, "a small backlog is measured every ten minutes, or sooner if the records change", func(s *scene) {
		limited(s, 20)
		s.take(0, 1, 1000)
		s.peek(s.recordsOf(200))
		s.sizeRatio(0.0038)
		s.refreshes(slowSurveyRefreshes-1, span(0, 21))
		s.take(1, 2, 1000)
		s.wantsPeek(false)
		s.refresh(span(0, 21))
		s.take(2, 3, 1000)
		s.peek(s.recordsOf(200))
		s.refreshes(surveyRefreshes, span(0, 22))
		s.take(3, 12, 100)
		s.wantsPeek(true)
	})
	situation(t, "a client that keeps up has them measured only if the log grows", func(s *scene) {
		limited(s, 100)
		s.take(0, 100, 1000)
		s.refresh(span(0, 100))
		s.wantsPeek(false)
		s.refresh(span(0, 200))
		s.take(100, 200, 1000)
		assert.Equal(s.t, At(200-UsualPeek/1000), s.peek(s.recordsOf(100)).From)
		s.timeLeft(445 * second)
	})
	situation(t, "a paused partition has them measured too", func(s *scene) {
		limited(s, 101)
		s.take(0, 1, 1000)
		s.Paused(true)
		s.refresh(span(0, 101))
		assert.True(s.t, s.peek(s.recordsOf(100)).sizeOnly)
		s.sizeRatio(0.01)
	})
	situation(t, "compressed records matter by their full size, since the next may not compress", func(s *scene) {
		limited(s, 101)
		s.take(0, 1, 1000)
		s.refresh(span(0, 101))
		s.peek(s.recordsOf(100))
		s.wantsPeek(true)
	})
	situation(t, "a few small records do not", func(s *scene) {
		limited(s, 100)
		s.refresh(span(0, 100))
		s.peek(s.recordsOf(100))
		s.wantsPeek(false)
	})
	situation(t, "after a peek that does not measure, the size has its turn, and again after a failure", func(s *scene) {
		limited(s, 11)
		s.take(0, 1, 1000)
		s.refresh(span(0, 11))
		s.peek(s.aRecord(0))
		s.sizeRatio(absent)
		s.take(1, 2, 1000)
		s.refresh(span(0, 11))
		assert.True(s.t, s.peek(Peek{}).sizeOnly)
		assert.False(s.t, s.peek(s.aRecord(0)).sizeOnly)
		s.refreshes(surveyRefreshes, span(0, 11))
		s.peek(s.recordsOf(100))
		s.sizeRatio(0.0009)
	})
	situation(t, "a measure grows with the records, and does not shrink", func(s *scene) {
		limited(s, 102)
		s.take(0, 1, 1000)
		s.peek(s.recordsOf(200))
		s.take(1, 2, 3000)
		s.sizeRatio(0.04)
		s.Counted(1000, 0)
		s.sizeRatio(0.02)
	})
	situation(t, "so it does with records that come while the peek is on its way", func(s *scene) {
		limited(s, 102)
		s.take(0, 1, 1000)
		_, arrive := s.askPeek()
		s.take(1, 2, 3000)
		arrive(s.recordsOf(200))
		s.sizeRatio(0.04)
	})
	situation(t, "a peek that the first record overtakes is made again", func(s *scene) {
		limited(s, 101)
		_, arrive := s.askPeek()
		s.take(0, 1, 1000)
		arrive(s.recordsOf(100))
		s.sizeRatio(0.01)
		s.wantsPeek(true)
	})
	situation(t, "a measure from before the first record is made again", func(s *scene) {
		limited(s, 101)
		assert.Equal(s.t, At(0), s.peek(s.recordsOf(100)).From)
		s.sizeRatio(0.0101)
		s.wantsPeek(false)
		s.take(0, 1, 1000)
		s.sizeRatio(0.01)
		s.wantsPeek(true)
	})
	situation(t, "the oldest unread records count if they are the larger", func(s *scene) {
		limited(s, 100)
		s.peek(s.recordsOf(1000))
		s.refresh(span(0, 100))
		s.peek(s.recordsOf(3000))
		s.sizeRatio(0.3)
		s.seek(At(50))
		s.sizeRatio(0.05)
	})
	situation(t, "they stand for the newest until those are measured", func(s *scene) {
		limited(s, 100)
		s.refresh(span(0, 100))
		s.peek(Peek{Next: At(10), Bytes: 700, Offsets: 10})
		s.sizeRatio(absent)
		s.peek(s.recordsOf(200_000))
		s.seek(At(99))
		s.sizeRatio(0.2)
		assert.Equal(s.t, At(99), s.peek(s.aRecord(0)).From)
		s.sizeRatio(0.2)
	})
}
