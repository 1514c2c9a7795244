package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/tasks"
)

// Peeks count toward the user's fetch quota, so they are rationed.
const (
	peekBudget   = partition.LargestPeek // bytes per broker per refresh
	smallestPeek = 4 << 10

	// holdTimeout is how long the new end offset of a partition that was
	// caught up waits for a peek to say whether it is only markers.
	holdTimeout = 100 * time.Millisecond
)

var errNothingRead = errors.New("the answer has none of the partitions")

// peekLookUp is one partition's share of a peek.
type peekLookUp struct {
	partition *ownedPartition
	request   partition.PeekRequest
	lastAt    time.Duration // when the partition was last read from
}

// applyAndPeek applies a broker's answers, and reads records where a partition wants that.
func (r *refresher) applyAndPeek(broker int32, answers []offsetsLookUp) {
	c, task := r.consumer, fmt.Sprintf("read records at broker %d", broker)
	now, busy := c.set.Now(), r.runner.Busy(task, nil)

	var peeks []peekLookUp
	var held []*offsetsLookUp
	c.inStrides(len(answers), func(i int) {
		a := &answers[i]
		p := a.partition
		request, wanted := p.state.WantedPeek(a.bounds.End, now)
		if wanted && !busy && !request.Uncommitted && p.state.CaughtUp() {
			held = append(held, a)
		} else {
			r.applyOffsets(a, now)
			request, wanted = p.state.WantedPeek(a.bounds.End, now)
		}
		if wanted && !busy && !p.revoked() {
			peeks = append(peeks, peekLookUp{p, request, p.peekedAt})
		}
	})

	if len(peeks) > 0 && r.mayPeek(broker) {
		done := make(chan struct{})
		r.runner.Go(task, func(ctx context.Context) error {
			defer close(done)
			return r.peek(ctx, broker, ration(peeks))
		})
		if len(held) > 0 {
			select {
			case <-done:
			case <-time.After(min(holdTimeout, r.interval/2)):
			}
		}
	}
	now = c.set.Now()
	c.inStrides(len(held), func(i int) { r.applyOffsets(held[i], now) })
}

// mayPeek grants each broker one peek per refresh.
func (r *refresher) mayPeek(broker int32) (granted bool) {
	r.consumer.locked(func() {
		granted = !r.peeked[broker]
		r.peeked[broker] = true
	})
	return granted
}

// ration shares the budget among the partitions that have waited longest.
func ration(peeks []peekLookUp) []peekLookUp {
	slices.SortStableFunc(peeks, func(a, b peekLookUp) int { return cmp.Compare(a.lastAt, b.lastAt) })
	share := int32(min(max(peekBudget/len(peeks), smallestPeek), partition.UsualPeek))
	left := int32(peekBudget)
	for i := range peeks {
		size := &peeks[i].request.MaxBytes
		*size = max(*size, share)
		left -= *size
		if left < 0 {
			return peeks[:i]
		}
	}
	return peeks
}

// peek makes a request for each isolation level that is wanted.
func (r *refresher) peek(ctx context.Context, broker int32, peeks []peekLookUp) (err error) {
	for _, uncommitted := range [...]bool{false, true} {
		level := slices.DeleteFunc(slices.Clone(peeks), func(l peekLookUp) bool { return l.request.Uncommitted != uncommitted })
		if len(level) > 0 {
			err = cmp.Or(err, r.read(ctx, broker, level))
		}
	}
	return err
}

func (r *refresher) read(ctx context.Context, broker int32, peeks []peekLookUp) error {
	reads := make([]Read, len(peeks))
	for i, l := range peeks {
		reads[i] = Read{
			TopicPartition: l.partition.TopicPartition, Offset: l.request.From.Value(), MaxBytes: l.request.MaxBytes,
			Uncommitted: l.request.Uncommitted, Measure: l.request.Measure,
		}
	}
	answers, err := r.source.Peek(ctx, broker, reads)
	results := make(map[TopicPartition]partition.Peek, len(answers))
	for _, a := range answers {
		results[a.TopicPartition] = partition.Peek{
			Found: a.Found, Timestamp: partition.TimestampOf(a.Timestamp), Timestamps: timestampType(a.AppendTime),
			Next: a.Next.offset, Bytes: a.Bytes, Offsets: a.Offsets,
		}
	}
	now := r.consumer.set.Now()
	r.consumer.inStrides(len(peeks), func(i int) {
		p := peeks[i].partition
		p.peekedAt = now
		if result, answered := results[p.TopicPartition]; answered {
			p.state.Peeked(&peeks[i].request, &result, now)
		}
	})
	if len(answers) == 0 {
		return cmp.Or(err, tasks.Routine(errNothingRead))
	}
	return err
}
