package capacity

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// counter feeds a Meter in each round.
type counter struct {
	Meter
	now time.Duration
}

// run adds records each time that every has passed, and returns the rate of each round.
func (c *counter) run(d time.Duration, records int64, every time.Duration) (rates []Rate) {
	for range d / round {
		c.Note(records*int64((c.now+round)/every-c.now/every), c.now+round, defaults)
		c.now += round
		rates = append(rates, c.Rate(c.now, defaults))
	}
	return rates
}

func allAre(t *testing.T, want, delta float64, rates []Rate) {
	t.Helper()
	require.NotEmpty(t, rates)
	for i, r := range rates {
		require.True(t, r.Known, "round %d", i)
		require.InDelta(t, want, r.PerSecond, delta, "round %d", i)
	}
}

func TestARateIsUnknownForSixRoundsAndThenExact(t *testing.T) {
	rates := new(counter).run(time.Hour, 100, time.Second)
	for _, r := range rates[:6] {
		assert.False(t, r.Known)
	}
	allAre(t, 100, 1e-6, rates[7:])
}

func TestStepsOfAnyLengthGiveAFlatRate(t *testing.T) {
	for _, every := range []time.Duration{10 * time.Second, 30 * time.Second, time.Minute, 3 * time.Minute} {
		rates := new(counter).run(time.Hour, 100*int64(every/time.Second), every)
		allAre(t, 100, 1e-6, rates[max(2*every, time.Minute)/round:])
	}
}

func TestACountThatStopsReadsZeroAfterAMinute(t *testing.T) {
	var c counter
	c.run(time.Hour, 100, time.Second)
	allAre(t, 0, 0, c.run(3*time.Minute, 0, time.Second)[11:])
	allAre(t, 50, 5, c.run(20*time.Minute, 50, time.Second)[17:])
	allAre(t, 0, 0, new(counter).run(time.Hour, 0, time.Second)[12:])
}

func TestAnOldRateIsUnknown(t *testing.T) {
	var c counter
	c.run(time.Minute, 100, time.Second)
	assert.True(t, c.Rate(c.now+4*round, defaults).Known)
	assert.False(t, c.Rate(c.now+5*round, defaults).Known)
}

func TestAMetersMemoryIsBounded(t *testing.T) {
	var c counter
	c.run(24*time.Hour, 1e9, time.Second)
	assert.Equal(t, mostMoves, cap(c.moves))
	assert.InEpsilon(t, 1e9, c.rate.PerSecond, 1e-6)
}

func TestACursorCountsOnlyWhatWasRead(t *testing.T) {
	var c Cursor
	for _, m := range []struct {
		offset, start int64
		want          Step
	}{
		{100, 0, Step{}}, {150, 0, Step{Records: 50}},
		{149, 0, Step{}}, {160, 0, Step{Records: 10}}, // back over a marker
		{160, 900, Step{}}, {950, 900, Step{Records: 50}}, // retention has passed it
		{990, 990, Step{Records: 40}}, // what was read is deleted at once
		{5, 0, Step{Back: true}}, {6, 0, Step{Records: 1}},
	} {
		assert.Equal(t, m.want, c.Move(m.offset, m.start), "to %d", m.offset)
	}
}
