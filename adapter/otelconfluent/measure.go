//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// librdkafka hands over records after decompression, and its statistics count them so too. The room that a batch
// takes in the log is only in its debug log, in these two lines for each fetch. The suite's cases of retention pin them.
var (
	lineFetched  = regexp.MustCompile(`Topic (\S+) \[(\d+)\] MessageSet size (\d+), .* MaxOffset (\d+)`)
	lineEnqueued = regexp.MustCompile(`Enqueue (\d+) message\(s\) .* on (\S+) \[(\d+)\] fetch queue .* last_offset (\d+)`)
)

const (
	// mostBatches is how many small batches are measured, at one request each.
	mostBatches = 32

	// lookBack is how many times further from the log's end the next try begins, after one that began in the last batch.
	lookBack = 8

	// measureTime is after how long no more is read than is needed for a first result.
	measureTime = time.Second
)

var errUnmeasured = errors.New("librdkafka has logged the size of no batch, so retention by size is not predicted")

// measuringSettings have each fetch bring exactly one batch: a broker sends the first whole, however little is asked for.
func measuringSettings() kafka.ConfigMap {
	return kafka.ConfigMap{
		"max.partition.fetch.bytes": 1, "fetch.min.bytes": 1, "isolation.level": "read_uncommitted", "enable.partition.eof": false,
		"queued.min.messages": 1000, "fetch.queue.backoff.ms": int(tick.Milliseconds()),
		"debug": "msg", "log_level": 7, "go.logs.channel.enable": true, "go.logs.channel": make(chan kafka.LogEvent, 4*mostBatches),
	}
}

// measure finds the size of records in the log, for as many of the reads as the budget allows.
// One that fails has an empty answer, so that it is not tried again in each refresh.
func (c *cluster) measure(ctx context.Context, reads []fetch.Read) (peeks []fetch.Peek, err error) {
	h, err := c.borrow(ctx, measuring)
	if err != nil {
		return []fetch.Peek{{TopicPartition: reads[0].TopicPartition}}, err
	}
	defer func() { c.giveBack(h, err) }()
	if err := take(ctx, h.polling); err != nil {
		return nil, err
	}
	defer func() { <-h.polling }()

	var received int64
	until := time.Now().Add(measureTime)
	for _, read := range reads {
		s := sample{TopicPartition: read.TopicPartition}
		err = h.fill(ctx, &s, read.Offset, until)
		peeks = append(peeks, fetch.Peek{TopicPartition: read.TopicPartition, Found: s.offsets > 0, Bytes: s.bytes, Offsets: s.offsets})
		if received += s.received; err != nil || received >= lookup.BudgetBytes/2 || time.Now().After(until) {
			break
		}
	}
	lookup.Received(ctx, received)
	return peeks, err
}

// fill reads from an offset near the log's end, or from further back if no batch begins between the two.
func (h *handle) fill(ctx context.Context, s *sample, from int64, until time.Time) (err error) {
	defer func() { err = cmp.Or(err, h.Unassign()) }()
	for len(h.Logs()) > 0 {
		<-h.Logs()
	}
	for {
		s.from, s.next = from, 0
		if err := h.Assign([]kafka.TopicPartition{{Topic: &s.Topic, Partition: s.Partition, Offset: kafka.Offset(from)}}); err != nil {
			return err
		}
		if err := h.follow(ctx, s, until); err != nil || s.offsets > 0 || !s.atEnd() {
			return err
		}
		start, _, _ := h.GetWatermarkOffsets(s.Topic, s.Partition) // It has come with the fetch. Without it, 0 is tried.
		if start = max(start, 0); from <= start {
			s.bytes, s.offsets = s.firstBytes, s.next-from // The log is that one batch.
			return nil
		}
		from = max(s.end-lookBack*(s.end-from), start)
	}
}

// follow gives s the handle's log until it has enough, or the reading has ended.
func (h *handle) follow(ctx context.Context, s *sample, until time.Time) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for !s.atEnd() && !s.full() && (s.offsets == 0 || time.Now().Before(until)) {
		select {
		case <-ctx.Done():
			return lookup.Routine(errors.Join(errUnmeasured, ctx.Err()))
		case line := <-h.Logs():
			s.read(line.Message)
		case <-ticker.C:
			for event := h.Poll(0); event != nil; event = h.Poll(0) {
				if failure, ok := event.(kafka.Error); ok {
					if fatal, err := h.failed(failure); fatal {
						return err
					}
				}
			}
		}
	}
	return nil
}

// sample adds up one partition's batches. The first of each try is left
// out, since the log does not say how many offsets it has before from.
type sample struct {
	fetch.TopicPartition
	from       int64 // where the try began
	next       int64 // the offset after its last batch, and 0 before its first
	end        int64 // the log's
	size       int64 // of the batch that has been fetched, and is yet to be enqueued
	firstBytes int64

	batches, bytes, offsets int64
	received                int64 // with the batches that were left out
}

func (s *sample) atEnd() bool { return s.next > 0 && s.next >= s.end }

func (s *sample) full() bool { return s.batches >= mostBatches || s.bytes >= partition.UsualPeek }

// read takes a line of the log, which may be about anything.
func (s *sample) read(line string) {
	if m := lineFetched.FindStringSubmatch(line); m != nil && s.is(m[1], m[2]) && number(m[3]) > 0 {
		s.size, s.end = number(m[3]), number(m[4])
		s.received += s.size
	} else if m := lineEnqueued.FindStringSubmatch(line); m != nil && s.is(m[2], m[3]) && s.size > 0 {
		s.enqueued(number(m[1]), number(m[4]))
	}
}

func (s *sample) is(topic, partition string) bool {
	return topic == s.Topic && number(partition) == int64(s.Partition)
}

// enqueued takes the records of the batch that was last fetched, which ends at offset last.
func (s *sample) enqueued(records, last int64) {
	switch {
	case s.next > 0 && last >= s.next:
		s.batches, s.bytes, s.offsets = s.batches+1, s.bytes+s.size, s.offsets+last+1-s.next
		s.next = last + 1
	case s.next == 0 && last >= s.from && last-records <= s.from: // Any other is left from an earlier try.
		s.firstBytes, s.next = s.size, last+1
	}
	s.size = 0
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // The patterns match only digits.
	return n
}
