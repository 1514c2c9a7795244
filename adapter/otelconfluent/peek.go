//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const (
	// peekFetches is how many fetches a read_committed peek may make without a result.
	peekFetches = 16

	// tick is the time between two looks at the queue. A Poll that waited would empty
	// it before librdkafka had seen it full, and so let the next batch be fetched.
	tick = 2 * time.Millisecond
)

// reading is a peek in progress. The client cannot make a single Fetch, so it
// consumes each partition until one batch has come, or the end of the log.
type reading struct {
	*handle
	open  map[fetch.TopicPartition]*fetch.Peek
	peeks []fetch.Peek
	bytes int64 // before compression, which is all that the client shows
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) (peeks []fetch.Peek, err error) {
	var ofRecords, ofSize []fetch.Read
	for _, read := range reads {
		if read.SizeOnly {
			ofSize = append(ofSize, read)
		} else {
			ofRecords = append(ofRecords, read)
		}
	}
	if len(ofRecords) > 0 {
		peeks, err = c.readRecords(ctx, broker, ofRecords)
	}
	if len(ofSize) > 0 && ctx.Err() == nil {
		sizes, sizeErr := c.measure(ctx, ofSize)
		peeks, err = append(peeks, sizes...), cmp.Or(sizeErr, err)
	}
	return peeks, err
}

func (c *cluster) readRecords(ctx context.Context, broker int32, reads []fetch.Read) (_ []fetch.Peek, err error) {
	uncommitted, use := reads[0].Uncommitted, general
	if uncommitted {
		use = behindTransaction
	}
	reads = c.unreadable.without(reads)
	reads = reads[:min(len(reads), lookup.BudgetBytes/peekSize)]
	if len(reads) == 0 {
		return nil, lookup.Quiet(errUnreadable)
	}
	h, err := c.borrow(ctx, use)
	if err != nil {
		return nil, err
	}
	defer func() { c.giveBack(h, err) }()
	if err := take(ctx, h.polling); err != nil {
		return nil, err
	}
	defer func() { <-h.polling }()

	r := reading{handle: h, open: map[fetch.TopicPartition]*fetch.Peek{}}
	partitions := make([]kafka.TopicPartition, len(reads))
	for i, read := range reads {
		partitions[i] = kafka.TopicPartition{Topic: &read.Topic, Partition: read.Partition, Offset: kafka.Offset(read.Offset)}
		r.open[read.TopicPartition] = &fetch.Peek{TopicPartition: read.TopicPartition}
	}
	if err := h.Assign(partitions); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, h.Unassign()) }()

	patience := time.Duration(millisLeft(ctx)) * time.Millisecond
	if c.readCommitted && !uncommitted {
		roundTrips, _ := h.timeoutFor(broker)
		patience = peekFetches*fetchPace + 2*queuePause + max(roundTrips-shortestTimeout, 0)
	}
	gaveUp, err := r.run(ctx, patience)
	lookup.Received(ctx, r.bytes)
	if gaveUp {
		r.answerWithPositions(partitions)
		lookup.Received(ctx, peekFetches*lookup.BudgetBytes) // What came is unseen. A batch is up to 1 MiB by default.
		c.unreadable.add(slices.DeleteFunc(reads, func(read fetch.Read) bool { return r.open[read.TopicPartition] == nil }))
		err = cmp.Or(err, lookup.Quiet(errUnreadable))
	}
	return r.peeks, err
}

// run reads until every partition is answered, the budget is used, or nothing has come for patience.
func (r *reading) run(ctx context.Context, patience time.Duration) (gaveUp bool, err error) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for progressAt := time.Now(); len(r.open) > 0 && r.bytes < lookup.BudgetBytes/2; {
		select {
		case <-ctx.Done():
			return false, cmp.Or(err, ctx.Err())
		case <-ticker.C:
		}
		done, fatal, failure := r.takeEvents()
		err = cmp.Or(failure, err)
		if len(done) > 0 {
			progressAt, err = time.Now(), r.IncrementalUnassign(done)
		}
		if fatal {
			return false, failure
		}
		if time.Since(progressAt) > patience {
			return true, err
		}
	}
	return false, err
}

// answerWithPositions keeps what has been passed, so that the next peek begins after it.
func (r *reading) answerWithPositions(assigned []kafka.TopicPartition) {
	positions, _ := r.Position(assigned) // Without them, nothing has been learnt.
	for i, p := range positions {
		if peek := r.open[nameOf(p)]; peek != nil && p.Offset > assigned[i].Offset {
			peek.Next = fetch.At(int64(p.Offset))
			r.peeks = append(r.peeks, *peek)
		}
	}
}

// takeEvents empties the queue, and returns the partitions that have been answered.
func (r *reading) takeEvents() (done []kafka.TopicPartition, fatal bool, err error) {
	for event := r.Poll(0); event != nil && !fatal; event = r.Poll(0) {
		switch event := event.(type) {
		case *kafka.Message:
			r.add(event)
		case kafka.PartitionEOF:
			if p := r.open[nameOf(kafka.TopicPartition(event))]; p != nil {
				p.Next = fetch.At(int64(event.Offset))
			}
		case kafka.Error:
			fatal, err = r.failed(event)
		}
	}
	for tp, p := range r.open {
		if p.Found || p.Next != (fetch.Offset{}) {
			done, r.peeks = append(done, kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition}), append(r.peeks, *p)
			delete(r.open, tp)
		}
	}
	return done, fatal, err
}

// add leaves Offsets out, since bytes before compression are not the room in the log.
func (r *reading) add(m *kafka.Message) {
	r.bytes += int64(sizeOf(m))
	if p := r.open[nameOf(m.TopicPartition)]; p != nil && m.TopicPartition.Error == nil {
		p.Add(int64(m.TopicPartition.Offset), m.Timestamp, m.TimestampType == kafka.TimestampLogAppendTime)
		p.Bytes += int64(sizeOf(m)) + partition.RecordOverhead
	}
}

// failed takes an error that a handle has met while it reads.
func (h *handle) failed(event kafka.Error) (fatal bool, _ error) {
	switch event.Code() {
	case kafka.ErrAutoOffsetReset:
		return true, nil // The log start has moved, which the next refresh shows.
	case kafka.ErrTopicAuthorizationFailed: // The event does not say which topic.
		return true, &lookup.Denial{Right: lookup.Read, Subject: "an assigned topic", Err: event}
	default:
		err := h.noteError(event)
		return errors.Is(err, lookup.ErrLogin), err
	}
}
