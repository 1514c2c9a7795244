package fetch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// Peeks count toward the user's fetch quota, so they are rationed.
const (
	peekBudget   = 1 << 20 // bytes per broker per refresh
	smallestPeek = 4 << 10
	usualPeek    = 64 << 10

	// peekPatience is how long the new end offset of a partition that was
	// caught up waits for a peek to say whether it is only markers.
	peekPatience = 100 * time.Millisecond
)

// peekState is what is known of the records at a partition's position.
type peekState struct {
	found     bool  // a real record is next, so there is nothing more to learn
	nextStamp stamp // of that record
	peekSize  int32
	peekedAt  time.Duration
}

// settle applies a broker's answers, then peeks where a position has stopped.
func (r *refresher) settle(broker int32, answers []answer) {
	task := fmt.Sprintf("read records at broker %d", broker)
	now, width := r.set.Now(), r.set.Config.Window
	canPeek := r.source.Peek != nil && !r.lanes.Busy(task, nil)

	var stopped []candidate
	var held []*answer
	r.inStrides(len(answers), func(i int) {
		a := &answers[i]
		p := a.partition
		resting := func() bool { return canPeek && !p.found && !p.ahead.known() && now-p.movedAt >= r.interval/2 }
		if lag, ok := p.lag(); resting() && ok && lag == 0 && a.bounds.End.after(p.position) {
			held = append(held, a)
		} else {
			a.apply(now, width)
		}
		if from := higher(p.position, p.start); resting() && p.position.known() && p.valid() && a.bounds.End.after(from) {
			stopped = append(stopped, candidate{p, p.log, p.position, from, a.bounds.End, p.peekState})
		}
	})

	if len(stopped) > 0 && r.mayPeek(broker) {
		done := make(chan struct{})
		r.lanes.Go(task, func(ctx context.Context) error {
			defer close(done)
			return r.peek(ctx, broker, stopped)
		})
		if len(held) > 0 {
			select {
			case <-done:
			case <-time.After(min(peekPatience, r.interval/2)):
			}
		}
	}
	now = r.set.Now()
	r.inStrides(len(held), func(i int) { held[i].apply(now, width) })
}

// mayPeek grants each broker one peek per refresh.
func (r *refresher) mayPeek(broker int32) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	granted := !r.peeked[broker]
	r.peeked[broker] = true
	return granted
}

// candidate is a lagging partition whose position has stopped.
type candidate struct {
	partition *partition
	log       uint32
	position  Offset
	from, end Offset // the range to look at
	peekState
}

// ration shares the budget among the candidates that have waited longest.
func ration(candidates []candidate) []Read {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.peekedAt, b.peekedAt) })
	share := int32(min(max(peekBudget/len(candidates), smallestPeek), usualPeek))
	var reads []Read
	left := int32(peekBudget)
	for _, c := range candidates {
		size := max(c.peekSize, share)
		if left -= size; left < 0 {
			break
		}
		offset, _ := c.from.Value()
		reads = append(reads, Read{c.partition.TopicPartition, offset, size})
	}
	return reads
}

func (r *refresher) peek(ctx context.Context, broker int32, candidates []candidate) error {
	reads := ration(candidates)
	peeks, err := r.source.Peek(ctx, broker, slices.Clone(reads))
	results := make(map[TopicPartition]Peek, len(peeks))
	for _, peek := range peeks {
		results[peek.TopicPartition] = peek
	}
	now := r.set.Now()
	r.inStrides(len(reads), func(i int) {
		c := candidates[i]
		p := c.partition
		if p.log != c.log || p.position != c.position {
			return
		}
		p.peekedAt = now
		result, answered := results[p.TopicPartition]
		switch {
		case !answered:
		case result.Found || c.from != c.position:
			p.found, p.nextStamp = true, stampOf(result.Timestamp)
		default:
			// What was read held only markers, or less than one batch.
			p.skipTo(result.Next, c.end)
			p.peekSize = min(4*reads[i].MaxBytes, peekBudget)
			if p.position == c.end {
				p.peekSize = 0
			}
		}
	})
	return err
}

// skipTo moves the position over offsets that hold nothing for the
// application, but not past end, the end offset that the peek was made for.
func (p *partition) skipTo(next, end Offset) {
	if next.after(end) {
		next = end
	}
	if next.after(p.position) {
		p.position, p.end = next, higher(p.end, next)
	}
}
