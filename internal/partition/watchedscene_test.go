package partition

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// storedKind is what an offset of an outsider's log holds.
type storedKind uint8

const (
	storedRecord storedKind = iota
	storedMarker
	storedAborted
)

type stored struct {
	kind      storedKind
	timestamp Timestamp
}

// outsider takes a Watched through rounds against a log in memory.
type outsider struct {
	Watched
	t   *testing.T
	now time.Duration

	entries []stored
	start   int64
	openAt  int64 // where an open transaction begins, or -1
	commits map[*GroupCommit]int64

	peekSize        int // in offsets
	followUps       int
	peeks, searches int // so far
}

func newOutsider(t *testing.T, peeks bool) *outsider {
	o := &outsider{t: t, now: 1000 * time.Hour, openAt: -1, commits: map[*GroupCommit]int64{}, peekSize: 100, followUps: 40}
	o.Watched = NewWatched(&Settings{Refresh: refresh, LookUps: true, Peeks: peeks}, o.now)
	return o
}

func (o *outsider) end() int64 { return int64(len(o.entries)) }

func (o *outsider) write(kind storedKind, n int, age time.Duration) {
	o.entries = append(o.entries, slices.Repeat([]stored{{kind, wallAt(o.now - age)}}, n)...)
}

// truncate cuts the log as an unclean election does.
func (o *outsider) truncate(end int64) { o.entries = o.entries[:end] }

func (o *outsider) group(commit int64) *GroupCommit {
	c := new(GroupCommit)
	o.Add(c)
	o.commits[c] = commit
	return c
}

func (o *outsider) tell() {
	for c, commit := range o.commits {
		c.Told(At(commit), -1, o.now)
	}
}

func (o *outsider) lookUp() {
	request := o.RequestOffsets(o.now)
	o.Answered(&request, span(o.start, o.end()), o.now)
	o.followUp()
}

func (o *outsider) followUp() {
	for range o.followUps {
		if request, wanted := o.WantedPeek(o.now); wanted {
			request.MaxBytes = UsualPeek
			o.Peeked(&request, o.read(request.From.Value()), o.now)
		} else if request, wanted := o.WantedSearch(o.now, wallAt(o.now)); wanted {
			o.Searched(&request, o.find(request.At), o.now, wallAt(o.now))
		}
	}
	o.Publish(o.now)
}

func (o *outsider) read(from int64) *GroupPeek {
	o.peeks++
	to := min(from+int64(o.peekSize), o.end())
	open := o.openAt >= 0 && o.openAt <= to
	if open {
		to = max(o.openAt, from)
	}
	peek := &GroupPeek{Next: At(to), Open: open, Bytes: 1000 * (to - from), Offsets: to - from}
	for offset := from; offset < to; offset++ {
		if e := o.entries[offset]; e.kind == storedRecord {
			peek.Records = append(peek.Records, Record{At(offset), e.timestamp})
		}
	}
	return peek
}

func (o *outsider) find(at Timestamp) Record {
	o.searches++
	for offset := o.start; offset < o.end(); offset++ {
		if e := o.entries[offset]; e.timestamp >= at {
			return Record{At(offset), e.timestamp}
		}
	}
	return Record{}
}

// round is a whole one, at once.
func (o *outsider) round() {
	o.tell()
	o.lookUp()
}

// rounds waits for each of n.
func (o *outsider) rounds(n int) {
	for range n {
		o.now += refresh
		o.round()
	}
}

func (o *outsider) values(c *GroupCommit) GroupReading { return o.Read(c, o.now, wallAt(o.now)) }

func wantOf[N Number](want N) Optional[N] { return optional(want, want != absent) }

func (o *outsider) counts(c *GroupCommit, lag, lead int64) {
	o.t.Helper()
	r := o.values(c)
	assert.Equal(o.t, [2]Optional[int64]{wantOf(lag), wantOf(lead)}, [2]Optional[int64]{r.Lag, r.Lead}, "lag and lead")
}

func (o *outsider) times(c *GroupCommit, lagTime, stalled time.Duration) {
	o.t.Helper()
	r := o.values(c)
	assert.Equal(o.t, [2]Optional[time.Duration]{wantOf(lagTime), wantOf(stalled)}, [2]Optional[time.Duration]{r.LagTime, r.StalledTime}, "lag time and stalled time")
}

func (o *outsider) timeLeft(c *GroupCommit, want time.Duration) {
	o.t.Helper()
	left := o.values(c).LeadTime
	left.Value = left.Value.Round(time.Millisecond)
	assert.Equal(o.t, wantOf(want), left, "lead time")
}
