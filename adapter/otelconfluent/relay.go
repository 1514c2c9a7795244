//go:build cgo

package otelconfluent

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

var errDropped = errors.New("the producer was closed before the message was delivered")

// relay takes the client's events, and passes each on to where the client would have sent
// it. Like the client it keeps their order, so a full channel holds up all later ones.
type relay struct {
	instruments  producer.Instruments
	from, events chan kafka.Event
	sends        producer.Sends

	// pending has the messages with no report yet, and awaited counts them. Those on the deprecated ProduceChannel are in neither.
	pending *pending.Table[awaited]
	awaited atomic.Int64
	seed    maphash.Seed
	topics  topicNames

	unacknowledged bool
	purged         atomic.Bool // by Close, whose reports the application has not asked for

	offer    signs.Handover // of an event that it has taken from the client, and not passed on
	reader   stack.Caller   // of Events
	barriers atomic.Int32   // in from

	// closing is held to send a barrier, since the client closes from once closed is set.
	closing           sync.RWMutex
	closed            bool
	stop              func()
	stopping, stopped chan struct{}
}

// barrier is closed when the events before it have been passed on.
type barrier chan struct{}

func (barrier) String() string { return "barrier" }

func startRelay(in producer.Instruments, table *pending.Table[awaited], unacknowledged bool, from chan kafka.Event, size int) *relay {
	r := &relay{
		instruments: in, pending: table, seed: maphash.MakeSeed(), unacknowledged: unacknowledged,
		from: from, events: make(chan kafka.Event, size), stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
	r.stop = sync.OnceFunc(func() {
		close(r.stopping)
		r.closing.Lock()
		defer r.closing.Unlock()
		r.closed = true
	})
	in.Signs.Add(func(c *verdict.Client, now time.Time) { signs.NoteUnread(c, r.offer.Since(now)) })
	in.Signs.Explain(func(p *verdict.Problem, leads *journal.Leads) {
		if p.HoldsProducer && len(r.events) == cap(r.events) { // Otherwise it is a channel of the application's own, whose reader we never see.
			leads.Clue = r.reader.Reading("that called Events")
		}
	})
	go r.run()
	return r
}

// returned notes that the client no longer has a message.
func (r *relay) returned(id uint64) (note awaited, wasPending bool) {
	if note, wasPending = r.pending.Remove(id); wasPending {
		r.awaited.Add(-1)
	}
	return note, wasPending
}

func (r *relay) run() {
	defer close(r.stopped)
	defer close(r.events)
	for event := range r.from {
		if passed, ok := event.(barrier); ok {
			r.barriers.Add(-1)
			close(passed)
			continue
		}
		r.offer.Begin() // A report must count here before it stops counting as awaited.
		to := r.events
		if m, ok := event.(*kafka.Message); ok {
			to = r.count(m)
		}
		// A transaction's deadline can pass with a report still here, and the application may then close its channel.
		if err := report.Guard(func() error { r.pass(event, to); return nil }); err != nil {
			r.instruments.Report.Error("pass a delivery report on", err)
		}
		r.offer.End()
	}
}

// count takes a report out of its envelope, and returns its channel.
func (r *relay) count(m *kafka.Message) (to chan kafka.Event) {
	var id uint64
	at := m.TopicPartition
	if e, ok := m.Opaque.(*envelope); ok {
		defer e.release()
		id, m.Opaque, to = producer.ID(e), e.opaque, e.to
		headers.Reclaim[headerFormat](m.Headers, e.headers) // The application may send the report's message again.
		r.sends.End(id, at.Partition, int64(at.Offset), at.Error)
	} else {
		id, to = r.contentID(m), r.events
	}
	note, wasPending := r.returned(id)
	if !wasPending {
		note.bytes = int32(sizeOf(m))
	}
	r.instruments.Finished(config.Outcome{
		Topic: nameOf(at).Topic, Bytes: int(note.bytes), Err: at.Error, WasPending: wasPending, Unacknowledged: r.unacknowledged,
		Unsent: at.Error != nil && neverSent(at.Error),
	})
	return to
}

// failRest counts the messages that a closed client has given no report for.
func (r *relay) failRest() {
	r.sends.EndAll(errDropped)
	for _, note := range r.pending.Drain() {
		r.awaited.Add(-1)
		r.instruments.Finished(config.Outcome{
			Topic: r.topics.name(note.topic), Err: errDropped, WasPending: true, Unacknowledged: r.unacknowledged, Unsent: true,
		})
	}
}

func (r *relay) pass(event kafka.Event, to chan kafka.Event) {
	if to == nil || r.purged.Load() {
		return
	}
	select {
	case to <- event:
		return
	default:
	}
	select {
	case to <- event:
	case <-r.stopping: // The client, too, drops what it cannot hand over when it closes.
	}
}

// len is the client's Len as it would be without the relay. At 0 an application may close its
// channel, so no report may be missed. The places are therefore read in the order in which a report
// passes them. clientLen is not enough for the first: it reads from, and only then the client's queue.
func (r *relay) len(clientLen func() int) int {
	awaited := r.awaited.Load()
	n := max(clientLen()-min(int(r.barriers.Load()), len(r.from)), 0)
	if r.offer.Holding() {
		n++
	}
	return max(n, int(awaited)) + len(r.events)
}

// drain waits until the events so far have been passed on, and reports whether they have.
func (r *relay) drain(ctx context.Context) bool {
	r.closing.RLock()
	defer r.closing.RUnlock()
	if r.closed {
		return true
	}
	passed := make(barrier)
	for from := r.from; ; from = nil {
		select {
		case from <- passed:
			r.barriers.Add(1)
		case <-passed:
			return true
		case <-r.stopping:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
