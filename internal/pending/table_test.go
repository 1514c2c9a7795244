package pending

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATableAgreesWithAMap(t *testing.T) {
	for _, ids := range []uint64{10, 3000} {
		random, table, model := rand.New(rand.NewPCG(ids, 1)), NewTable[uint64](), map[uint64]time.Duration{}
		var added int64
		for step := range 40_000 {
			id, now := 176*random.Uint64N(ids), time.Duration(step)
			_, known := model[id]
			if fills := step/10_000%2 == 0; fills == (random.IntN(20) > 0) {
				if known || random.IntN(100) == 0 {
					require.Equal(t, !known, table.AddNew(id, now, id))
				} else {
					table.Add(id, now, id)
				}
				if !known {
					model[id] = now
					added++
				}
			} else {
				note, found := table.Remove(id)
				require.Equal(t, known, found)
				require.True(t, !found || note == id)
				delete(model, id)
			}
			if step%700 == 0 && len(model) > 0 {
				require.Equal(t, table.origin.Add(slices.Min(slices.Collect(maps.Values(model)))), table.Oldest())
			}
		}
		assert.Equal(t, added, table.Added())
		assert.ElementsMatch(t, slices.Collect(maps.Keys(model)), table.Drain())
		assert.Zero(t, table.Oldest())
	}
}

func TestARecordThatIsAlwaysSentAgainBeforeItsOutcomeDoesNotLookStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable[struct{}]()
		table.Add(1, table.Now(), struct{}{})
		for range 100 {
			table.Add(1, table.Now(), struct{}{})
			time.Sleep(time.Second)
			table.Remove(1)
		}
		assert.Equal(t, time.Now().Add(-time.Second), table.Oldest())
		table.Add(1, table.Now(), struct{}{})
		table.Oldest() // The copies then have one entry.
		time.Sleep(time.Second)
		table.Remove(1)
		assert.Equal(t, time.Now(), table.Oldest())
		assert.Len(t, table.Drain(), 1)
	})
}

func TestRecordsThatWereAddedTogetherKeepTheirTimeUntilTheLastHasEnded(t *testing.T) {
	table := NewTable[string]()
	table.AddTogether(1, 5, time.Second, "note")
	for _, records := range []int32{2, 3} {
		assert.Equal(t, table.origin.Add(time.Second), table.Oldest())
		note, found := table.RemoveSome(1, records)
		assert.True(t, found)
		assert.Equal(t, "note", note)
	}
	assert.Zero(t, table.Oldest())
	assert.EqualValues(t, 5, table.Added())
}

func TestARecordThatIsStuckHoldsNoRoomForThoseThatPassIt(t *testing.T) {
	table := NewTable[struct{}]()
	table.Add(0, time.Second, struct{}{})
	for range 100_000 {
		table.Add(Step, time.Minute, struct{}{})
		table.Remove(Step)
	}
	for s := range table.each {
		assert.LessOrEqual(t, cap(s.queue), leastEntries)
	}
	assert.Equal(t, table.origin.Add(time.Second), table.Oldest())
}

func TestTheMemoryOfABacklogIsGivenBack(t *testing.T) {
	const records = 100_000
	table := NewTable[struct{}]()
	fillAndEmpty := func() {
		for id := range uint64(records) {
			table.Add(id*Step, 0, struct{}{})
		}
		for id := range uint64(records) {
			table.Remove(id * Step)
		}
		table.Oldest()
	}
	assert.Zero(t, testing.AllocsPerRun(2, fillAndEmpty), "not while it is needed")
	table.Oldest()
	for s := range table.each {
		assert.LessOrEqual(t, cap(s.entries)+cap(s.queue), leastEntries)
	}
}
