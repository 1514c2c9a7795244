package partition

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func outside(t *testing.T, name string, run func(o *outsider)) {
	t.Run(name, func(t *testing.T) { run(newOutsider(t, true)) })
}

func withoutReading(t *testing.T, name string, run func(o *outsider)) {
	t.Run(name+", without reading", func(t *testing.T) { run(newOutsider(t, false)) })
}

func eitherWay(t *testing.T, name string, run func(o *outsider)) {
	outside(t, name, run)
	withoutReading(t, name, run)
}

func TestLagFromOutside(t *testing.T) {
	eitherWay(t, "a dead group stalls from when records came", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		g := o.group(50)
		o.counts(g, absent, absent)
		o.rounds(10)
		o.times(g, 0, 0)
		o.write(storedRecord, 30, 0)
		o.rounds(4)
		o.counts(g, 30, 50)
		assert.Equal(o.t, wantOf(3*refresh), o.values(g).StalledTime)
		o.commits[g] = 51
		o.rounds(1)
		assert.Equal(o.t, wantOf(time.Duration(0)), o.values(g).StalledTime)
	})
	outside(t, "a commit waits for an end that is newer", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		g := o.group(40)
		o.round()
		request := o.RequestOffsets(o.now)
		g.Told(At(50), -1, o.now) // Meanwhile the log has grown to 80.
		o.Answered(&request, span(0, 50), o.now)
		o.followUp()
		o.counts(g, 10, 40)
		o.write(storedRecord, 30, 0)
		o.lookUp()
		o.counts(g, 30, 50)
	})
	outside(t, "so it does when look-ups at two leaders cross", func(o *outsider) {
		g := o.group(50)
		older := o.RequestOffsets(o.now)
		o.tell()
		o.RequestOffsets(o.now)
		o.Answered(&older, span(0, 50), o.now)
		o.Publish(o.now)
		o.counts(g, absent, absent)
	})
	outside(t, "and when a look-up has no answer", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		g := o.group(40)
		o.round()
		o.write(storedRecord, 30, 0)
		o.commits[g] = 45
		o.tell()
		o.RequestOffsets(o.now)
		o.Publish(o.now)
		o.counts(g, 10, 40)
	})
	outside(t, "an answer that needs no peek or search shows at once", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		g := o.group(50)
		o.tell()
		request := o.RequestOffsets(o.now)
		o.Answered(&request, span(0, 50), o.now)
		o.counts(g, 0, 50)
	})
	outside(t, "retention has passed the group, and then the commit is past the end", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.write(storedRecord, 1000, time.Minute)
		o.start = 900
		g := o.group(100)
		o.round()
		o.counts(g, 100, -800)
		o.times(g, time.Minute, 0)
		o.timeLeft(g, 0)
		o.start = 950
		o.rounds(1)
		o.times(g, time.Minute+refresh, refresh)
		o.commits[g] = 2000
		o.rounds(1)
		assert.Zero(o.t, o.values(g))
	})
	outside(t, "a silent coordinator makes no group look stuck", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.write(storedRecord, 50, time.Minute)
		g := o.group(20)
		o.round()
		for range 100 {
			o.now += refresh
			o.write(storedRecord, 10, 0)
			o.lookUp()
		}
		o.counts(g, 30, 20)
		o.times(g, time.Minute+2*refresh, 0)
		o.timeLeft(g, 59*time.Minute-100*refresh)
	})
	outside(t, "a silent leader leaves the values, until the group moves on", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		resting, moving := o.group(20), o.group(20)
		o.round()
		o.commits[moving] = 40
		o.now += 4 * refresh
		o.tell()
		o.counts(resting, 30, 20)
		o.counts(moving, absent, absent)
		assert.Equal(o.t, 4*refresh, o.Age(o.now))
	})
	outside(t, "a share group's own count is the limit", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		g := new(GroupCommit)
		o.Add(g)
		g.Told(At(10), 25, o.now)
		o.lookUp()
		o.counts(g, 25, 25)
	})
	outside(t, "nothing survives the topic, nor an answer about it", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		gone, g := o.group(10), o.group(20)
		o.round()
		delete(o.commits, gone)
		assert.Equal(o.t, 1, o.Remove(gone))
		request := o.RequestOffsets(o.now)
		o.Forget()
		o.tell()
		o.Answered(&request, span(0, 50), o.now)
		o.followUp()
		o.counts(g, absent, absent)
		o.round()
		o.counts(g, 30, 20)
	})
}

func TestMarkersFromOutside(t *testing.T) {
	committed := func(o *outsider) *GroupCommit {
		o.write(storedRecord, 5, time.Hour)
		o.write(storedMarker, 1, time.Hour)
		return o.group(5)
	}
	outside(t, "a last marker is no lag, and is read once for all groups", func(o *outsider) {
		g, twin := committed(o), o.group(5)
		o.round()
		o.counts(g, 0, 5)
		o.counts(twin, 0, 5)
		late := o.group(5)
		o.rounds(20)
		o.times(late, 0, 0)
		assert.Equal(o.t, [2]int{1, 0}, [2]int{o.peeks, o.searches})
		o.write(storedRecord, 1, 0)
		o.rounds(3)
		o.counts(g, 1, 5)
		o.times(g, 3*refresh, 2*refresh)
	})
	outside(t, "nor is it lost when retention takes it", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		g := committed(o)
		o.round()
		o.start = 6
		o.rounds(1)
		o.counts(g, 0, 0)
		o.timeLeft(g, time.Hour)
	})
	withoutReading(t, "it is lag, but gives no time", func(o *outsider) {
		g := committed(o)
		o.rounds(20)
		assert.Equal(o.t, GroupReading{Lag: wantOf[int64](1), Lead: wantOf[int64](5)}, o.values(g))
		o.write(storedRecord, 100, 0)
		o.rounds(1)
		assert.Equal(o.t, wantOf(time.Duration(0)), o.values(g).StalledTime)
	})
	outside(t, "a long aborted run is no stall while it is read", func(o *outsider) {
		o.followUps = 1
		o.write(storedAborted, 450, time.Hour)
		o.write(storedMarker, 1, time.Hour)
		g := o.group(0)
		o.rounds(4)
		o.counts(g, 51, 0)
		o.times(g, absent, absent)
		o.rounds(1)
		o.counts(g, 0, 0)
		o.times(g, 0, 0)
	})
	outside(t, "an open transaction is lag and no stall, until it commits", func(o *outsider) {
		o.write(storedRecord, 50, time.Minute)
		o.openAt = 10
		g := o.group(10)
		o.rounds(5)
		o.counts(g, 40, 10)
		o.times(g, absent, absent)
		o.openAt = -1
		o.rounds(2)
		o.times(g, time.Minute+7*refresh, refresh)
	})
	outside(t, "groups that keep up on a plain topic cause no reads", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.write(storedRecord, 10, 0)
		near, slow := o.group(9), o.group(9)
		o.round()
		for i := range 120 {
			o.write(storedRecord, 100, 0)
			if o.commits[near] = o.end() - 2; i%6 == 0 {
				o.commits[slow] = o.end() - 50
			}
			o.rounds(1)
		}
		assert.Equal(o.t, [2]int{1, 10}, [2]int{o.peeks, o.searches})
		o.timeLeft(near, time.Hour-refresh)
	})
}

func TestAgesFromOutside(t *testing.T) {
	eitherWay(t, "an old commit, and then a burst after a quiet night", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: 24 * time.Hour})
		o.write(storedRecord, 20, 9*time.Hour)
		o.write(storedRecord, 20, 3*time.Hour)
		g := o.group(20)
		o.round()
		o.times(g, 3*time.Hour, 0)
		o.timeLeft(g, 21*time.Hour)
		o.commits[g] = 40
		o.rounds(7200)
		o.write(storedRecord, 20, 0)
		o.rounds(3)
		assert.InDelta(o.t, 3*refresh, o.values(g).LagTime.Value, float64(refresh))
		assert.InDelta(o.t, 24*time.Hour-3*refresh, o.values(g).LeadTime.Value, float64(refresh))
	})
	eitherWay(t, "retention goes by records that are stamped in the past", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		g := o.group(0)
		o.round()
		for range 30 {
			o.write(storedRecord, 100, 50*time.Minute)
			o.commits[g] = o.end() - 100
			o.rounds(1)
			assert.InDelta(o.t, 10*time.Minute, o.values(g).LeadTime.Value, float64(70*second))
		}
	})
	eitherWay(t, "records without timestamps have no age, and hold up nothing", func(o *outsider) {
		o.entries = make([]stored, 50)
		g := o.group(10)
		o.rounds(3)
		o.times(g, absent, 2*refresh)
		assert.False(o.t, o.values(g).LagTimePending)
		assert.Equal(o.t, 1, o.peeks+o.searches)
	})
	outside(t, "an age that is still sought says so", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.followUps = 0
		o.write(storedRecord, 50, 0)
		g := o.group(10)
		o.round()
		assert.True(o.t, o.values(g).LagTimePending && o.values(g).LeadTimePending)
	})
	outside(t, "an abandoned group does not blur the others' ages", func(o *outsider) {
		o.group(0)
		groups := map[int64]*GroupCommit{}
		for _, roundsBehind := range []int64{2, 12, 100, 3000} {
			groups[roundsBehind] = o.group(0)
		}
		for range 5000 {
			o.write(storedRecord, 10, 0)
			for behind, g := range groups {
				o.commits[g] = max(o.end()-10*behind, 0)
			}
			o.rounds(1)
		}
		for behind, g := range groups {
			age := time.Duration(behind) * refresh
			assert.InDelta(o.t, age, o.values(g).LagTime.Value, float64(age/10+refresh), behind)
		}
		assert.LessOrEqual(o.t, cap(o.log.history), sharedHistorySize)
	})
	withoutReading(t, "when a record came is kept while its group's coordinator is silent", func(o *outsider) {
		g := o.group(0)
		o.round()
		for range 5 {
			o.now += refresh
			o.write(storedRecord, 20, time.Hour)
			o.lookUp()
		}
		o.round()
		o.times(g, 4*refresh, 0)
	})
	outside(t, "the time left by size runs out before the limit", func(o *outsider) {
		o.Configured(TopicConfig{RetentionBytes: megabyte})
		g := o.group(0)
		o.round()
		for i := 1; i < 9; i++ {
			o.write(storedRecord, 100, 0)
			o.rounds(1)
			o.timeLeft(g, time.Duration(8-i)*refresh)
		}
	})
}

func TestOutsideSimulation(t *testing.T) {
	for seed := range uint64(1000) {
		simulateOutside(t, seed)
	}
}

func simulateOutside(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	o := newOutsider(t, seed%3 > 0)
	o.peekSize, o.followUps = 1+random.IntN(30), random.IntN(4)
	type pair struct {
		commit, start, end int64
		rest               time.Duration
	}
	groups := []*GroupCommit{o.group(0), o.group(0), o.group(0)}
	movedAt, told, shown := map[*GroupCommit]time.Duration{}, map[*GroupCommit]pair{}, map[*GroupCommit]pair{}
	for step := range 80 {
		o.now += time.Duration(random.Int64N(int64(refresh)))
		g := groups[random.IntN(len(groups))]
		switch random.IntN(7) {
		case 0, 1:
			o.write(storedKind(random.IntN(3)), 1+random.IntN(1<<random.IntN(5)), 0)
		case 2:
			o.commits[g] = max(o.end()-random.Int64N(1<<random.IntN(6)), 0)
		case 3:
			o.start += random.Int64N(o.end()-o.start+1) / 3
		case 4, 5:
			o.tell()
			for _, g := range groups {
				if last, known := told[g]; !known || last.commit != o.commits[g] {
					movedAt[g] = o.now
				}
				told[g] = pair{commit: o.commits[g], end: -1, rest: o.now - movedAt[g]}
			}
		case 6:
			o.lookUp()
			for g, p := range told {
				if p.end < 0 {
					p.start, p.end = o.start, o.end()
					told[g], shown[g] = p, p
				}
			}
		}
		for _, g := range groups {
			r, where := o.values(g), fmt.Sprint("seed ", seed, " step ", step)
			p, known := shown[g]
			if !r.Lag.OK {
				require.True(t, !known || told[g].commit != p.commit, where)
				continue
			}
			records := countRecords(o.entries[max(p.commit, p.start):p.end])
			require.True(t, known, where)
			require.True(t, records <= r.Lag.Value && r.Lag.Value <= p.end-max(p.commit, p.start), where)
			require.True(t, o.allowsLead(r.Lead, p.commit, p.start), where)
			require.LessOrEqual(t, r.StalledTime.Value, p.rest, where)
			require.False(t, r.StalledTime.Value > 0 && records == 0 && r.Lag.Value <= fewMarkers, where)
		}
	}
}

// allowsLead reports whether a lead is true, or absent for want of knowing a few deleted offsets.
func (o *outsider) allowsLead(lead Optional[int64], commit, start int64) bool {
	lost := countRecords(o.entries[min(commit, start):start])
	if !lead.OK {
		return commit < start && lost <= fewMarkers
	}
	return lead.Value == commit-start || lead.Value == 0 && commit < start && lost == 0
}

func countRecords(entries []stored) (n int64) {
	for _, e := range entries {
		if e.kind == storedRecord {
			n++
		}
	}
	return n
}
