package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// Positions are read again after a look-up, to go with its end offsets. With
// many partitions that is worth its cost only if the look-up was this slow.
const slowLookUp = 50 * time.Millisecond

var (
	errBackwards = errors.New("the log ends before it starts")
	errLeftOut   = errors.New("the answer leaves the partition out")
)

// offsetsLookUp is one partition's share of a look-up of offsets.
type offsetsLookUp struct {
	partition *ownedPartition
	request   partition.OffsetsRequest
	bounds    partition.Bounds // the zero value until it is answered
}

func (l offsetsLookUp) unanswered() bool { return l.bounds == partition.Bounds{} }

// askOffsets returns the look-up of partitions at their leader.
func (r *refresher) askOffsets(broker int32, partitions []*ownedPartition) func(ctx context.Context) error {
	c := r.consumer
	c.mu.Lock()
	began, few := c.set.Now(), len(c.assignment.all) <= stride
	c.mu.Unlock()
	names := make([]TopicPartition, len(partitions))
	lookUps := make([]offsetsLookUp, len(partitions))
	c.inStrides(len(partitions), func(i int) {
		p := partitions[i]
		p.due = p.leader != broker // A new leader that has been found meanwhile must be asked too.
		names[i], lookUps[i] = p.TopicPartition, offsetsLookUp{partition: p, request: p.state.RequestOffsets(began)}
	})
	return func(ctx context.Context) error {
		bounds, err := r.source.Offsets(ctx, broker, names)
		if few || c.set.Now()-began > slowLookUp {
			c.syncClaims()
		}
		if nonsense := match(lookUps, bounds); nonsense != nil {
			err = errors.Join(err, nonsense)
		}
		if i := slices.IndexFunc(lookUps, offsetsLookUp.unanswered); i >= 0 {
			err = cmp.Or(err, lookup.Routine(fmt.Errorf("%s: %w", lookUps[i].partition.quoted(), errLeftOut)))
		}
		r.applyAndPeek(broker, slices.DeleteFunc(lookUps, offsetsLookUp.unanswered))
		return err
	}
}

// match gives each look-up its bounds, and leaves out those that make no sense.
func match(lookUps []offsetsLookUp, bounds []Bounds) (err error) {
	index := make(map[TopicPartition]int, len(lookUps))
	for i := range lookUps {
		index[lookUps[i].partition.TopicPartition] = i
	}
	for _, b := range bounds {
		i, asked := index[b.TopicPartition]
		start, end := b.Start.offset, b.End.offset
		switch {
		case !asked || !lookUps[i].unanswered() || !start.Known() && !end.Known():
		case start.After(end):
			err = fmt.Errorf("%s starts at %v and ends at %v: %w", b.quoted(), start, end, errBackwards)
		default:
			lookUps[i].bounds = partition.Bounds{Start: start, End: end, HighWatermark: b.HighWatermark.offset}
		}
	}
	return err
}

// applyOffsets takes an answer. The caller holds the lock.
func (r *refresher) applyOffsets(l *offsetsLookUp, now time.Duration) {
	// The next assignment has the memory of what was lost, and would count it again.
	if p := l.partition; !p.revoked() {
		p.unanswered = false
		r.consumer.silence.answered(false)
		r.consumer.carryOut(p, p.state.Answered(&l.request, l.bounds, now), now)
	}
}
