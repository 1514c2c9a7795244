package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const sixDays = 6 * 24 * time.Hour

// shareRound is a round in which Kafka gives a share group's start offset and lag, and some records come just after that.
func (o *outsider) shareRound(g *GroupCommit, start, lag int64, late int) {
	o.now += refresh
	g.Told(At(start), lag, o.now)
	o.write(storedRecord, late, 0)
	o.lookUp()
}

func TestShareGroupsFromOutside(t *testing.T) {
	finished := func(o *outsider) *GroupCommit {
		o.Configured(TopicConfig{RetentionTime: sixDays + 24*time.Hour})
		o.write(storedRecord, 57, sixDays)
		g := new(GroupCommit)
		o.Add(g)
		return g
	}
	eitherWay(t, "retention takes only what was acknowledged", func(o *outsider) {
		g := finished(o)
		o.shareRound(g, 7, 0, 0)
		o.counts(g, 0, 57)
		o.start = 57
		o.shareRound(g, 7, 0, 0)
		o.counts(g, 0, 0)
		o.timeLeft(g, sixDays+24*time.Hour)
	})
	eitherWay(t, "it did so before the watcher began, and a record has come", func(o *outsider) {
		g := finished(o)
		o.start = 57
		o.write(storedRecord, 1, 0)
		o.shareRound(g, 7, 1, 0)
		o.counts(g, 1, 0)
	})
	eitherWay(t, "a new record has its own age", func(o *outsider) {
		g := finished(o)
		o.write(storedRecord, 1, 0)
		o.shareRound(g, 7, 1, 0)
		o.times(g, refresh, 0)
		o.timeLeft(g, sixDays+24*time.Hour-refresh)
	})
	eitherWay(t, "only what was not acknowledged is lost", func(o *outsider) {
		g := finished(o)
		o.write(storedRecord, 20, 0)
		o.start = 77
		o.shareRound(g, 7, 20, 0)
		o.counts(g, 0, -20)
	})
	outside(t, "a dead group on a busy topic stays where it is", func(o *outsider) {
		g := finished(o)
		o.write(storedRecord, 20, time.Hour)
		for _, late := range []int{0, 3, 1, 9, 2} {
			o.shareRound(g, 7, o.end()-57, late)
			assert.Equal(o.t, wantOf[int64](57), o.values(g).Lead)
		}
		o.times(g, time.Hour+5*refresh, 4*refresh)
		assert.Equal(o.t, 1, o.peeks)
	})
	outside(t, "a first acknowledgement is progress, though the start stays", func(o *outsider) {
		g := finished(o)
		o.shareRound(g, 0, 57, 0)
		o.shareRound(g, 0, 57, 0)
		o.times(g, sixDays+2*refresh, refresh)
		o.shareRound(g, 0, 17, 0)
		o.counts(g, 17, 40)
		o.times(g, sixDays+3*refresh, 0)
	})
}

func TestWhatRetentionHasDeletedFromOutside(t *testing.T) {
	// readAll has a group that has read five records, which markers follow.
	readAll := func(o *outsider, markers int) *GroupCommit {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.write(storedRecord, 5, 0)
		o.write(storedMarker, markers, 0)
		return o.group(5)
	}
	eitherWay(t, "one offset that was never seen is no known loss", func(o *outsider) {
		g := readAll(o, 1)
		o.start = 6
		o.round()
		o.counts(g, 0, absent)
		o.timeLeft(g, time.Hour)
	})
	outside(t, "nor are a few in a log of transactions", func(o *outsider) {
		g := readAll(o, 3)
		o.write(storedRecord, 2, 0)
		o.write(storedMarker, 1, 0)
		o.start = 8
		o.round()
		o.counts(g, 3, absent)
	})
	eitherWay(t, "two in any other log are", func(o *outsider) {
		g := readAll(o, 0)
		o.write(storedRecord, 2, 0)
		o.start = 7
		o.round()
		o.counts(g, 0, -2)
	})
	outside(t, "so is one record that was seen", func(o *outsider) {
		g := readAll(o, 0)
		o.write(storedRecord, 1, 0)
		o.round()
		o.start = 6
		o.rounds(3)
		o.counts(g, 0, -1)
	})
	outside(t, "markers before an unread record are not, until that goes too", func(o *outsider) {
		g := readAll(o, 20)
		o.write(storedRecord, 1, 0)
		o.round()
		o.start = 25
		o.rounds(3)
		o.counts(g, 1, 0)
		o.start = 26
		o.rounds(1)
		o.counts(g, 0, -21)
	})
}
