package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// batch is a peek's result with records of those ages, from an offset on.
func (s *scene) batch(from int64, ages ...time.Duration) Peek {
	peek := s.aRecord(ages[0])
	peek.Records = new(Records)
	for i, age := range ages {
		peek.Records.Add(At(from+int64(i)), s.ago(age))
	}
	return peek
}

func TestRecordsKeepTimestampsInSteps(t *testing.T) {
	var r Records
	for offset, timestamp := range []Timestamp{1000, 1100, 900, 1101, 1000} {
		r.Add(At(int64(offset)), timestamp)
	}
	assert.Equal(t, []step{{At(3), 1000}, {At(4), 1101}, {At(5), 1000}}, r.steps)

	for i := range int64(100) {
		r.Add(At(5+i), Timestamp(2000+1000*i))
	}
	last := r.steps[mostSteps-1]
	r.Add(At(105), last.timestamp)
	assert.Len(t, r.steps, mostSteps)
	assert.Equal(t, last, r.steps[mostSteps-1], "the records in between are of other times")
	_, kept := r.timestampAt(last.to)
	assert.False(t, kept)
}

func TestABatchIsReadOnce(t *testing.T) {
	read := func(s *scene) {
		resting(s, span(0, 50))
		s.peek(s.batch(10, time.Hour, time.Minute, time.Second))
	}
	situation(t, "while the client works through it", func(s *scene) {
		read(s)
		s.poll(10, 11)
		s.wait(refresh)
		s.wantsPeek(false)
		s.refresh(span(0, 50))
		s.waited(time.Minute + 2*refresh)
		s.poll(11, 13)
		s.refresh(span(0, 50))
		s.wantsPeek(true)
	})
	situation(t, "and says nothing of earlier offsets", func(s *scene) {
		read(s)
		s.seek(At(9))
		s.refresh(span(0, 50))
		s.wantsPeek(true)
	})
	situation(t, "or of a log that was cut", func(s *scene) {
		read(s)
		s.refresh(span(0, 12))
		s.wantsPeek(true)
	})
	situation(t, "a record whose timestamp was not kept gets no other's", func(s *scene) {
		resting(s, span(0, 500))
		ages := make([]time.Duration, mostSteps+10)
		for i := range ages {
			ages[i] = time.Hour - time.Duration(i)*second
		}
		s.peek(s.batch(10, ages...))
		s.poll(10, 15+mostSteps)
		s.refresh(span(0, 500))
		s.wantsPeek(false)
		assert.Equal(s.t, At(10), s.log.first.position)
	})
	situation(t, "records behind an open transaction may yet be aborted", func(s *scene) {
		s.Configured(TopicConfig{RetentionTime: time.Hour})
		resting(s, open(0, 10, 13))
		s.refresh(open(0, 10, 13))
		assert.True(s.t, s.peek(s.batch(10, 0, 0, 0)).Uncommitted)
		s.refresh(open(0, 14, 14))
		s.wantsPeek(true)
	})
}

func TestAPausedPartitionIsReadOnlyForWhatIsNotKnown(t *testing.T) {
	pause := func(s *scene, end int64) {
		s.assign(9, span(0, end))
		s.poll(9, 10)
		s.Paused(true)
		s.refresh(span(0, end))
	}
	situation(t, "its last record has given its age", func(s *scene) {
		s.stamp = s.ago(time.Hour)
		pause(s, 50)
		s.wantsPeek(false)
		s.Paused(false)
		s.wantsPeek(true)
	})
	situation(t, "its records were seen to arrive", func(s *scene) {
		s.assign(10, span(0, 10))
		s.Paused(true)
		s.refreshes(2, span(0, 50))
		s.wantsPeek(false)
	})
	situation(t, "nothing has", func(s *scene) {
		pause(s, 50)
		s.wantsPeek(true)
	})
	situation(t, "a last offset may be a marker", func(s *scene) {
		s.stamp = s.ago(time.Hour)
		pause(s, 11)
		s.wantsPeek(true)
	})
}

func TestWhatAnIdleClientWillFetchByItself(t *testing.T) {
	for name, c := range map[string]struct {
		idle, passesMarkers bool
		log                 Bounds
		refreshes           int
		want                int64
	}{
		"a backlog":                      {true, false, span(0, 50), 1, 40},
		"nothing while it is busy":       {false, false, span(0, 50), 1, 0},
		"not what may be a marker":       {true, false, span(0, 11), 1, 0},
		"not what may have been aborted": {true, false, open(0, 50, 50), 1, 0},
		"unless it shows passing that":   {true, true, open(0, 50, 50), 4, 40},
		"not after a very long wait":     {true, false, span(0, 50), int(longestTurn / refresh), 0},
	} {
		situation(t, name, func(s *scene) {
			s.idle, s.settings.PassesMarkers = c.idle, c.passesMarkers
			s.assign(10, c.log)
			s.refreshes(c.refreshes, c.log)
			request, _ := s.askPeek()
			assert.Equal(s.t, c.want, request.Awaited)
			assert.Equal(s.t, c.idle, request.Overdue)
		})
	}
	situation(t, "records that have just arrived are not overdue", func(s *scene) {
		s.idle = true
		resting(s, span(0, 10))
		s.refresh(span(0, 50))
		request, _ := s.askPeek()
		assert.False(s.t, request.Overdue)
	})
}

func TestAWithheldPeekLeavesAStallInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		idle bool
		log  Bounds
		want time.Duration
	}{
		"before a few offsets":             {false, span(0, 10+fewMarkers), absent},
		"not before many":                  {true, span(0, 11+fewMarkers), 4 * refresh},
		"unless they may be aborted":       {true, open(0, 50, 50), absent},
		"which a busy client would not be": {false, open(0, 50, 50), 4 * refresh},
	} {
		situation(t, name, func(s *scene) {
			s.idle = c.idle
			s.assign(10, c.log)
			s.refreshes(4, c.log)
			s.stalled(4 * refresh)
			request, arrive := s.askPeek()
			s.PeekWithheld(&request)
			s.stalled(c.want)
			arrive(s.aRecord(0))
			s.PeekWithheld(&request)
			s.stalled(4 * refresh)
		})
	}
	situation(t, "not if it was for an earlier position", func(s *scene) {
		resting(s, span(0, 12))
		request, _ := s.askPeek()
		s.poll(10, 11)
		s.PeekWithheld(&request)
		s.refreshes(4, span(0, 12))
		s.stalled(4 * refresh)
	})
}
