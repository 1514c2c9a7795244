//go:build cgo

package otelconfluent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// envelope is a message's Opaque while the client has it. It costs the client an entry in a map,
// so a message has one only to be timed, or if its report would not tell all that is in here.
type envelope struct {
	bytes  int
	opaque any              // the application's
	to     chan kafka.Event // nil if it wants no report
}

// samples is how many pending messages are given an envelope only to be timed.
const samples = 256

// relay takes the client's events, and passes each on to where the client would have sent
// it. Like the client it keeps their order, so a full channel holds up all later ones.
type relay struct {
	instruments  producer.Instruments
	from, events chan kafka.Event
	sends        producer.Sends[envelope]

	// These count the messages with no report yet. Those on the deprecated ProduceChannel are in neither.
	enveloped, plain atomic.Int64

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

func startRelay(in producer.Instruments, from chan kafka.Event, size int) *relay {
	r := &relay{instruments: in, from: from, events: make(chan kafka.Event, size), stopping: make(chan struct{}), stopped: make(chan struct{})}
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

func (r *relay) wantsSample() bool { return r.enveloped.Load() < samples }

func (r *relay) countOf(e *envelope) *atomic.Int64 {
	if e == nil {
		return &r.plain
	}
	return &r.enveloped
}

// sending notes a message that is about to be given to the client. e may be nil, as for returned.
func (r *relay) sending(e *envelope) {
	r.countOf(e).Add(1)
	r.instruments.Accepted(producer.ID(e))
}

// returned notes that the client no longer has a message.
func (r *relay) returned(e *envelope) {
	if r.countOf(e).Add(-1) < 0 {
		r.sending(e) // It went on the ProduceChannel.
	}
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
	bytes, to := sizeOf(m), r.events
	e, _ := m.Opaque.(*envelope)
	if e != nil {
		bytes, m.Opaque, to = e.bytes, e.opaque, e.to
		r.sends.End(e, m.TopicPartition.Partition, int64(m.TopicPartition.Offset), m.TopicPartition.Error)
	}
	r.returned(e)
	r.instruments.Finished(producer.ID(e), nameOf(m.TopicPartition).Topic, bytes, m.TopicPartition.Error)
	return to
}

func (r *relay) pass(event kafka.Event, to chan kafka.Event) {
	if to == nil {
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
	awaited := max(r.enveloped.Load(), 0) + max(r.plain.Load(), 0)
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
