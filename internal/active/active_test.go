package active

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheFirstRemoveOfATicketCounts(t *testing.T) {
	var list List[int]
	var tickets []Ticket
	open, random := map[int]bool{}, rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		if len(tickets) == 0 || random.IntN(3) == 0 {
			open[len(tickets)], tickets = true, append(tickets, list.Add(len(tickets)))
		} else {
			i := random.IntN(len(tickets))
			require.Equal(t, open[i], list.Remove(tickets[i]))
			delete(open, i)
		}
		require.Equal(t, len(open), list.Len())
		require.Equal(t, slices.Sorted(maps.Keys(open)), slices.Sorted(list.All()))
	}
}

func TestAFullListKeepsTheOldestAndCountsTheRest(t *testing.T) {
	var list List[int]
	for i := range Limit {
		list.Add(i)
	}
	extra := list.Add(Limit)
	assert.Equal(t, Limit+1, list.Len())
	assert.Equal(t, Limit-1, slices.Max(slices.Collect(list.All())))
	assert.True(t, list.Remove(extra))
	assert.False(t, list.Remove(extra))
	assert.Equal(t, Limit, list.Len())
}
