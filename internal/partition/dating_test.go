package partition

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeHourly writes 20 records for each of the last 10 hours, so that offset 0 is 10 hours old and 180 is one.
func (o *outsider) writeHourly() {
	for hours := time.Duration(10); hours > 0; hours-- {
		o.write(storedRecord, 20, hours*time.Hour)
	}
}

func TestSearches(t *testing.T) {
	withoutReading(t, "a commit that goes back is dated anew", func(o *outsider) {
		o.writeHourly()
		g := o.group(140)
		o.round()
		o.times(g, 3*time.Hour, 0)
		o.commits[g] = 40
		o.round()
		o.times(g, 8*time.Hour, 0)
	})
	withoutReading(t, "so is one that moves beyond the bounds of the last search", func(o *outsider) {
		o.writeHourly()
		g := o.group(45)
		o.round()
		o.times(g, 8*time.Hour, 0)
		o.commits[g] = 140
		o.round()
		o.times(g, 3*time.Hour, 0)
	})
	outside(t, "one that gets nowhere among timestamps out of order is given up", func(o *outsider) {
		o.write(storedRecord, 1, 0)
		o.writeHourly()
		g := o.group(1)
		o.round()
		o.settings.Peeks, o.commits[g] = false, 100
		o.rounds(3)
		o.times(g, absent, 2*refresh)
		assert.False(o.t, o.values(g).LagTimePending)
		assert.Equal(o.t, mostTries, o.searches)
	})
	outside(t, "there is none for a group that a peek has shown to have no lag", func(o *outsider) {
		o.Configured(TopicConfig{RetentionTime: time.Hour})
		o.write(storedMarker, 1, 0)
		g := o.group(0)
		o.round()
		o.counts(g, 0, 0)
		assert.Zero(o.t, o.searches)
	})
	withoutReading(t, "an answer from before a truncation is void", func(o *outsider) {
		o.write(storedRecord, 50, time.Hour)
		g := o.group(0)
		o.followUps = 0
		o.round()
		request, wanted := o.WantedSearch(o.now, wallAt(o.now))
		require.True(o.t, wanted)
		late := o.find(request.At)

		o.truncate(0)
		o.write(storedRecord, 30, time.Minute)
		o.round()
		_, wanted = o.WantedSearch(o.now, wallAt(o.now))
		require.True(o.t, wanted)
		o.Searched(&request, late, o.now, wallAt(o.now))
		o.followUps = 1
		o.followUp()
		o.times(g, time.Minute, 0)
	})
}

func TestASearchIsRightInFewSteps(t *testing.T) {
	var searches, most int
	const seeds = 300
	for seed := range uint64(seeds) {
		random, o := rand.New(rand.NewPCG(seed, 0)), newOutsider(t, false)
		// Bursts and quiet spells of every length, over up to a week.
		for age := time.Duration(random.Int64N(int64(168 * time.Hour))); age > second; age -= time.Duration(float64(age) * random.Float64() * random.Float64() / 2) {
			o.write(storedRecord, 1+random.IntN(1<<random.IntN(8)), age)
		}
		commit := random.Int64N(o.end())
		o.write(storedRecord, fewMarkers, 0)
		g := o.group(commit)
		o.round()
		age, found := wallAt(o.now).since(o.entries[commit].timestamp), o.values(g).LagTime
		require.True(t, found.OK, seed)
		require.GreaterOrEqual(t, found.Value, age, seed)
		require.LessOrEqual(t, found.Value, age+max(age/searchParts, second), seed)
		searches, most = searches+o.searches, max(most, o.searches)
	}
	assert.LessOrEqual(t, searches/seeds, 10)
	assert.LessOrEqual(t, most, 30)
}
