package lookup

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const smallestPeek = 4 << 10

// Peek is one partition's share of a read.
type Peek[P any] struct {
	Partition P
	Request   partition.PeekRequest
	LastAt    time.Duration // when the partition was last read from
}

// Ration shares the budget among the partitions that have waited longest. Those
// that may hold only markers come first, since a large batch ends a response.
func Ration[P any](peeks []Peek[P]) []Peek[P] {
	rank := func(p Peek[P]) int {
		if p.Request.Small {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(peeks, func(a, b Peek[P]) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.LastAt, b.LastAt)) })
	share := int32(min(max(BudgetBytes/len(peeks), smallestPeek), partition.UsualPeek))
	left := int32(BudgetBytes)
	for i := range peeks {
		size := &peeks[i].Request.MaxBytes
		*size = max(*size, share)
		left -= *size
		if left < 0 {
			return peeks[:i]
		}
	}
	return peeks
}
