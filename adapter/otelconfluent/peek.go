//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// pollMs is how often a peek checks its deadline.
const pollMs = 20

// openPeek is a partition that a peek is still reading.
type openPeek struct {
	fetch.Peek
	read fetch.Read
}

// add takes a message, and reports whether that is enough. The client shows no
// batches, so each record is taken to have one of its own.
func (p *openPeek) add(m *kafka.Message) (done bool) {
	if !p.Found {
		p.Found, p.Timestamp, p.AppendTime = true, m.Timestamp, m.TimestampType == kafka.TimestampLogAppendTime
	}
	p.Bytes += int64(sizeOf(m)) + partition.RecordOverhead
	p.Offsets++
	return !p.read.Measure || p.Bytes >= peekSize
}

// peek consumes each partition up to its first record or its end, since the
// client cannot make a single Fetch.
func (c *cluster) peek(ctx context.Context, _ int32, reads []fetch.Read) (peeks []fetch.Peek, err error) {
	h, err := c.borrowAlone(reads[0].Uncommitted)
	if err != nil {
		return nil, err
	}
	defer c.giveBack(h)
	var partitions []kafka.TopicPartition
	open := map[fetch.TopicPartition]*openPeek{}
	for _, read := range reads[:min(len(reads), peekBudget/peekSize)] {
		partitions = append(partitions, kafka.TopicPartition{Topic: &read.Topic, Partition: read.Partition, Offset: kafka.Offset(read.Offset)})
		open[read.TopicPartition] = &openPeek{fetch.Peek{TopicPartition: read.TopicPartition}, read}
	}
	if err := h.Assign(partitions); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, h.Unassign()) }()

	for len(open) > 0 && ctx.Err() == nil {
		var done *openPeek
		switch event := h.Poll(pollMs).(type) {
		case *kafka.Message:
			if p := open[nameOf(event.TopicPartition)]; p != nil && event.TopicPartition.Error == nil && p.add(event) {
				done = p
			}
		case kafka.PartitionEOF:
			if p := open[nameOf(kafka.TopicPartition(event))]; p != nil {
				p.Next, done = fetch.At(int64(event.Offset)), p
			}
		case kafka.Error:
			if event.Code() == kafka.ErrAutoOffsetReset {
				return peeks, nil // The log start has moved, which the next refresh shows.
			}
			err = fmt.Errorf("fetch: %w", eventError{event})
		}
		if done != nil {
			delete(open, done.TopicPartition)
			peeks = append(peeks, done.Peek)
			err = h.IncrementalUnassign([]kafka.TopicPartition{{Topic: &done.Topic, Partition: done.Partition}})
		}
	}
	return peeks, cmp.Or(err, ctx.Err())
}
