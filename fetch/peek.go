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

const (
	// holdTimeout is how long the new end offset of a partition that was
	// caught up waits for a peek to say whether it is only markers.
	holdTimeout = 100 * time.Millisecond

	// longestThrottle is how long a client at its quota may go without a record.
	// Kafka's quota window is 11 s, and a fetch can be refused in two of them.
	longestThrottle = 30 * time.Second
)

var errNothingRead = errors.New("the answer has none of the partitions")

type peekLookUp = lookup.Peek[*ownedPartition]

// applyAndPeek applies a broker's answers, and reads records where a partition wants that.
func (r *refresher) applyAndPeek(broker int32, answers []offsetsLookUp) {
	c, task := r.consumer, fmt.Sprintf("read records at broker %d", broker)
	now, busy, denied := c.set.Now(), r.runner.Busy(task, nil), r.runner.DeniedTopics(lookup.Read)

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
		if wanted && !busy && !p.revoked() && !denied[p.Topic] && !c.leavesToClient(p, &request, now) {
			peeks = append(peeks, peekLookUp{Partition: p, Request: request, LastAt: p.peekedAt})
		}
	})

	if len(peeks) > 0 && r.runner.Budget.Take(broker) {
		done := make(chan struct{})
		r.runner.Go(task, func(ctx context.Context) error {
			defer close(done)
			return r.peek(ctx, broker, lookup.Ration(peeks))
		})
		if len(held) > 0 {
			select {
			case <-done:
			case <-time.After(min(holdTimeout, r.interval/2)):
			}
		}
	} else {
		c.inStrides(len(peeks), func(i int) { peeks[i].Partition.state.PeekWithheld(&peeks[i].Request) })
	}
	now = c.set.Now()
	c.inStrides(len(held), func(i int) { r.applyOffsets(held[i], now) })
}

// leavesToClient reports whether the application is waiting for a backlog that its
// client is fetching. Then a quota or the network is the limit, even if the client
// shows no throttle, and what a peek took would be missing there. The caller holds the lock.
func (c *consumer) leavesToClient(p *ownedPartition, request *partition.PeekRequest, now time.Duration) bool {
	records, bytes := p.topic.records, p.topic.bytes
	if records == 0 {
		records, bytes = c.activity.records, c.activity.bytes
	}
	return records > 0 && now-c.activity.deliveredAt < longestThrottle &&
		float64(request.Awaited)*float64(bytes)/float64(records) > partition.UsualPeek
}

// peek makes a request for each isolation level that is wanted.
func (r *refresher) peek(ctx context.Context, broker int32, peeks []peekLookUp) (err error) {
	for _, uncommitted := range [...]bool{false, true} {
		level := slices.DeleteFunc(slices.Clone(peeks), func(l peekLookUp) bool { return l.Request.Uncommitted != uncommitted })
		if len(level) > 0 {
			err = cmp.Or(err, r.read(ctx, broker, level))
		}
	}
	return err
}

func (r *refresher) read(ctx context.Context, broker int32, peeks []peekLookUp) error {
	var asked, measured int64
	reads := make([]Read, len(peeks))
	for i, l := range peeks {
		reads[i] = Read{
			TopicPartition: l.Partition.TopicPartition, Offset: l.Request.From.Value(), MaxBytes: l.Request.MaxBytes,
			Uncommitted: l.Request.Uncommitted, Measure: l.Request.Measure, SizeOnly: l.Request.SizeOnly(),
		}
		asked += int64(l.Request.MaxBytes)
	}
	ctx, finish := r.runner.Budget.Meter(ctx, broker)
	answers, err := r.source.Peek(ctx, broker, reads)
	results := make(map[TopicPartition]partition.Peek, len(answers))
	for _, a := range answers {
		results[a.TopicPartition] = partition.Peek{
			Found: a.Found, Timestamp: partition.TimestampOf(a.Timestamp), Timestamps: timestampType(a.AppendTime),
			Next: a.Next.offset, Bytes: a.Bytes, Offsets: a.Offsets, Records: a.records,
		}
		measured += max(a.Bytes, 0)
	}
	finish(cmp.Or(measured, asked))

	now, heldBack := r.consumer.set.Now(), false
	r.consumer.inStrides(len(peeks), func(i int) {
		p := peeks[i].Partition
		p.peekedAt = now
		if result, answered := results[p.TopicPartition]; answered {
			heldBack = heldBack || result.Found && peeks[i].Request.Overdue && result.Bytes > partition.UsualPeek
			p.state.Peeked(&peeks[i].Request, &result, now)
		}
	})
	if heldBack {
		r.runner.Budget.Throttled(time.Millisecond) // The client would have these records, if it could fetch as it liked.
	}
	if len(answers) == 0 {
		return cmp.Or(err, lookup.Routine(errNothingRead))
	}
	return err
}
