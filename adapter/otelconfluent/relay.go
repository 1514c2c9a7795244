//go:build cgo

package otelconfluent

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/produce"
)

// envelope is a message's Opaque while the client has it.
type envelope struct {
	record produce.Record
	opaque any              // the application's
	to     chan kafka.Event // nil if it wants no report
}

var envelopes = sync.Pool{New: func() any { return new(envelope) }}

func (e *envelope) recycle() {
	*e = envelope{}
	envelopes.Put(e)
}

// relay takes every delivery report, and passes it on to where the client would have
// sent it. Like the client it keeps their order, so a full channel holds up all later reports.
type relay struct {
	instruments producer.Instruments
	reports     chan kafka.Event
	blocked     atomic.Bool  // it holds a report that its channel has no room for
	barriers    atomic.Int32 // among reports

	stopping, stopped chan struct{}
	stop              func() // returns when nothing more will be sent
}

// barrier is closed when the reports before it have been passed on.
type barrier chan struct{}

func (barrier) String() string { return "barrier" }

func startRelay(in producer.Instruments, buffer int) *relay {
	r := &relay{instruments: in, reports: make(chan kafka.Event, buffer), stopping: make(chan struct{}), stopped: make(chan struct{})}
	r.stop = sync.OnceFunc(func() {
		close(r.stopping)
		r.reports <- nil
		<-r.stopped
	})
	go func() {
		defer close(r.stopped)
		// Sending panics if the embedded producer was closed, and Events with it.
		for err := report.Guard(r.run); err != nil; err = report.Guard(r.run) {
			r.blocked.Store(false)
			in.Report.Error("pass on a delivery report", err)
		}
	}()
	return r
}

// run ends at a nil event, which spares each report a select.
func (r *relay) run() error {
	for {
		switch event := (<-r.reports).(type) {
		case *kafka.Message:
			r.pass(event)
		case barrier:
			r.barriers.Add(-1)
			close(event)
		default:
			return nil
		}
	}
}

func (r *relay) pass(m *kafka.Message) {
	e, _ := m.Opaque.(*envelope)
	r.instruments.Finished(producer.ID(e), e.record, m.TopicPartition.Error)
	to := e.to
	m.Opaque = e.opaque
	e.recycle()
	if to == nil {
		return
	}
	select {
	case to <- m:
		return
	default:
	}
	r.blocked.Store(true)
	select {
	case to <- m:
	case <-r.stopping: // The client, too, drops what it cannot hand over when it closes.
	}
	r.blocked.Store(false)
}

func (r *relay) len() int {
	n := max(len(r.reports)-int(r.barriers.Load()), 0)
	if r.blocked.Load() {
		n++
	}
	return n
}

// drain waits until the reports so far have been passed on, and reports whether they have.
func (r *relay) drain(ctx context.Context) bool {
	passed := make(barrier)
	for reports := r.reports; ; reports = nil {
		select {
		case reports <- passed:
			r.barriers.Add(1)
		case <-passed:
			return true
		case <-r.stopped:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
