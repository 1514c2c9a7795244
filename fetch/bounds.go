package fetch

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Positions are read again after a look-up, to go with its end offsets. With
// many partitions that is worth its cost only if the look-up was this slow.
const slowLookUp = 50 * time.Millisecond

// question is a partition as it was when a look-up began.
type question struct {
	partition  *partition
	log        uint32
	handed     Offset
	reached    Offset // the furthest position known
	start, end Offset
	gap        gap
	began      time.Duration
}

// answer is what a look-up said to a question.
type answer struct {
	question
	bounds Bounds
}

// askBounds returns the look-up of partitions at their leader.
func (r *refresher) askBounds(broker int32, partitions []*partition) func(ctx context.Context) error {
	r.mu.Lock()
	began, few := r.set.Now(), len(r.owned.all) <= stride
	r.mu.Unlock()
	names := make([]TopicPartition, len(partitions))
	questions := make([]question, len(partitions))
	r.inStrides(len(partitions), func(i int) {
		p := partitions[i]
		p.due = false
		names[i], questions[i] = p.TopicPartition, question{p, p.log, p.handed, higher(p.handed, p.ahead), p.start, p.end, p.unexplained, began}
	})
	return func(ctx context.Context) error {
		bounds, err := r.source.Offsets(ctx, broker, names)
		if few || r.set.Now()-began > slowLookUp {
			r.sync()
		}
		answers, nonsense := match(questions, bounds)
		r.settle(broker, answers)
		if nonsense != nil {
			return errors.Join(err, nonsense)
		}
		return err
	}
}

// match pairs bounds with their questions, and leaves out what makes no sense.
func match(questions []question, bounds []Bounds) (answers []answer, err error) {
	open := make(map[TopicPartition]int, len(questions))
	for i, q := range questions {
		open[q.partition.TopicPartition] = i
	}
	answers = make([]answer, 0, len(questions))
	for _, b := range bounds {
		i, asked := open[b.TopicPartition]
		switch {
		case !asked || !b.Start.known() && !b.End.known():
		case b.Start.after(b.End):
			err = fmt.Errorf("%s/%d starts at %v and ends at %v: %w", b.Topic, b.Partition, b.Start, b.End, errBackwards)
		default:
			delete(open, b.TopicPartition)
			answers = append(answers, answer{questions[i], b})
		}
	}
	return answers, err
}

var errBackwards = errors.New("the log ends before it starts")

// apply takes the answer's bounds and samples the partition.
func (a *answer) apply(now, width time.Duration) {
	p := a.partition
	if p.log != a.log {
		return
	}
	// The broker is right, also about a log that has shrunk, except where a
	// poll has shown higher offsets since the look-up began.
	if start := a.bounds.Start; start.known() && (p.start == a.start || a.start.after(start) || !p.start.after(start)) {
		p.start = start
	}
	if end := a.bounds.End; end.known() {
		if p.end == a.end || a.end.after(end) || !p.end.after(end) {
			p.end = end
		}
		p.endAt, p.answered = max(p.endAt, a.began), true
	}
	if p.handed == a.handed || p.ahead.known() {
		p.moveTo(p.settled(a.bounds), now)
	}
	if p.handed.after(p.end) && a.bounds.End.known() && !a.reached.after(a.bounds.End) && !p.due {
		p.end = p.handed // The consumer has read on since the broker answered.
	}
	if p.position != p.handed && p.position.after(p.end) {
		p.position = p.handed // The markers that a peek found were truncated.
	}
	if a.bounds.End.known() {
		p.history.add(a.bounds.End, p.position, a.began)
	}
	p.explain(a.gap, a.bounds.Start)
	p.sample(now, width)
	p.unsampled = false
	if !p.valid() {
		p.forgetSamples()
	}
}

// settled returns the client's position as far as bounds make it known.
func (p *partition) settled(bounds Bounds) Offset {
	if p.ahead.known() {
		return p.ahead
	}
	return p.handed.within(bounds.Start, bounds.End)
}
