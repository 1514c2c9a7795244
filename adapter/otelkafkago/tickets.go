package otelkafkago

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

// The writer copies each message, and many may have the same bytes, so neither tells which one has had its outcome. Our
// copy therefore carries a ticket in HighWaterMark, a field that only readers use. Tickets count down from -2, which
// no high-water mark does. The application's own value is put back wherever it sees the message again. Neighbours in
// one call share a ticket where they can, since they begin to wait together, and are then counted together.

// highWaterMark is the value that a ticket has taken the place of.
type highWaterMark int64

func ticketOf(serial int64) int64 { return -1 - serial }

// idOf returns the id of a message that has a ticket. That of any other is not pending.
func idOf(m *kafka.Message) uint64 { return uint64(-1-m.HighWaterMark) * pending.Step }

// copies are the messages of one call. The application's slice is not ours to write to.
type copies struct{ messages []kafka.Message }

var spareCopies = sync.Pool{New: func() any { return new(copies) }}

// release may follow the call at once, since the writer's batches have copies of their own.
func (c *copies) release() {
	clear(c.messages)
	spareCopies.Put(c)
}

// accept makes messages pending, and returns what to give the writer.
func (w *Writer) accept(ctx context.Context, messages []kafka.Message) *copies {
	c := spareCopies.Get().(*copies)
	c.messages = append(c.messages[:0], messages...)
	now, hasSends := w.pending.Now(), w.instruments.Messaging != nil
	for rest := c.messages; len(rest) > 0; {
		theirs, sharing := rest[0].HighWaterMark, 1
		if !hasSends { // Each send is kept under its own ticket.
			sharing = alike(rest)
		}
		ticket := ticketOf(w.tickets.Add(1))
		for i := range rest[:sharing] {
			m := &rest[i]
			if m.HighWaterMark = ticket; hasSends {
				w.beginSend(ctx, m, idOf(m))
			}
			if w.instruments.CarriesOn {
				m.Headers = headers.CarryOn[headerFormat](pipeline.HopOf(ctx), m.Headers)
			}
		}
		w.pending.AddTogether(idOf(&rest[0]), int32(sharing), now, highWaterMark(theirs))
		rest = rest[sharing:]
	}
	return c
}

// alike returns how many messages at the start have the same topic and HighWaterMark, and so can share a ticket.
func alike(messages []kafka.Message) int {
	n, first := 1, &messages[0]
	for n < len(messages) && messages[n].HighWaterMark == first.HighWaterMark && messages[n].Topic == first.Topic {
		n++
	}
	return n
}

// finished counts messages, and takes their tickets out. unsent says that they have reached no batch.
func (w *Writer) finished(messages []kafka.Message, err error, unsent bool) {
	unacknowledged := w.RequiredAcks == kafka.RequireNone
	for len(messages) > 0 {
		first, sharing := &messages[0], alike(messages)
		id, partition, offset := idOf(first), int32(first.Partition), first.Offset
		if unacknowledged { // The writer learns neither without a response.
			partition, offset = -1, -1
		}
		w.sends.End(id, partition, offset, err)
		theirs, wasPending := w.pending.RemoveSome(id, int32(sharing))
		if !wasPending {
			w.pending.MarkIncomplete() // They were written through the embedded writer.
		}
		bytes := 0
		for i := range messages[:sharing] {
			if bytes += sizeOf(&messages[i]); wasPending {
				messages[i].HighWaterMark = int64(theirs)
			}
		}
		w.instruments.Finished(config.Outcome{
			Topic: cmp.Or(first.Topic, w.Topic), Bytes: bytes, Err: err, More: sharing - 1,
			WasPending: wasPending, Unacknowledged: unacknowledged, Unsent: unsent,
		})
		messages = messages[sharing:]
	}
}

// withOriginals returns err with the application's messages, if it is the error that quotes our copies.
func withOriginals(err error, ours, theirs []kafka.Message) error {
	tooLarge, ok := errors.AsType[kafka.MessageTooLargeError](err)
	if !ok {
		return err
	}
	// The writer quotes the first message that is too large, so no earlier one with its ticket has parts of the same lengths.
	quoted := &tooLarge.Message
	sameLengths := func(a, b kafka.Header) bool { return len(a.Key) == len(b.Key) && len(a.Value) == len(b.Value) }
	i := slices.IndexFunc(ours, func(m kafka.Message) bool {
		return m.HighWaterMark == quoted.HighWaterMark && len(m.Key) == len(quoted.Key) && len(m.Value) == len(quoted.Value) &&
			slices.EqualFunc(m.Headers, quoted.Headers, sameLengths)
	})
	if i < 0 {
		return err
	}
	return kafka.MessageTooLargeError{Message: theirs[i], Remaining: slices.Delete(slices.Clone(theirs), i, i+1)}
}

// hideTickets returns a Balancer that shows next the messages as the application gave them.
func (w *Writer) hideTickets(next kafka.Balancer) kafka.Balancer {
	switch next.(type) {
	case nil, *kafka.RoundRobin, *kafka.LeastBytes, *kafka.Hash, *kafka.ReferenceHash,
		kafka.CRC32Balancer, *kafka.CRC32Balancer, kafka.Murmur2Balancer, *kafka.Murmur2Balancer:
		return next // These do not look.
	}
	return kafka.BalancerFunc(func(m kafka.Message, partitions ...int) int {
		if theirs, found := w.pending.Get(idOf(&m)); found {
			m.HighWaterMark = int64(theirs)
		}
		return next.Balance(m, partitions...)
	})
}
