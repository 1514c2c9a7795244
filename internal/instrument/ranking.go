package instrument

import (
	"cmp"
	"iter"
	"slices"

	"go.opentelemetry.io/otel/metric"
)

// Worst says which of a gauge's values matter most.
type Worst int

// The orders of a [Ranking].
const (
	Highest Worst = -1
	Lowest  Worst = 1

	// Unranked spares the sorting, for a provider that keeps every series.
	Unranked Worst = 0
)

// Ranking orders the series of one gauge worst first. The SDK keeps the first series of each
// collection up to its limit and folds the rest, and we can neither read that limit nor lift it.
// Equal values stay in the order in which they were added, so that the same ones are kept each time.
//
// The zero value is empty. It keeps its buffers for the next gauge.
type Ranking[N int64 | float64] struct {
	points []rankedPoint[N]
	tags   [][]metric.ObserveOption
}

type rankedPoint[N int64 | float64] struct {
	value N
	index int // in tags
}

// Add adds a series.
func (r *Ranking[N]) Add(value N, tags []metric.ObserveOption) {
	r.points, r.tags = append(r.points, rankedPoint[N]{value, len(r.tags)}), append(r.tags, tags)
}

// Take gives the series that were added, worst first, and forgets them.
func (r *Ranking[N]) Take(worst Worst) iter.Seq2[N, []metric.ObserveOption] {
	return func(yield func(N, []metric.ObserveOption) bool) {
		if worst != Unranked {
			slices.SortFunc(r.points, func(a, b rankedPoint[N]) int {
				return cmp.Or(int(worst)*cmp.Compare(a.value, b.value), a.index-b.index)
			})
		}
		for _, p := range r.points {
			if !yield(p.value, r.tags[p.index]) {
				break
			}
		}
		clear(r.tags)
		r.points, r.tags = r.points[:0], r.tags[:0]
	}
}
