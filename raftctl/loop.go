// Package raftctl reports how busy a controller's event loop is (KIP-1190),
// how long its events wait and take, and its node's place in the quorum.
//
// [Wrap] goes around an application's own event handler. [Loop] is the same
// measurement for a loop of any other shape, and is what the adapters use.
package raftctl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "raftctl"

// maxOpen bounds the memory that events without an End can hold.
const maxOpen = 64

// Loop measures one goroutine that handles one event at a time. Its methods
// are safe for concurrent use.
type Loop struct {
	set                       *instrument.Set
	observing                 []metric.ObserveOption
	recording                 []metric.RecordOption
	queueTime, processingTime metric.Float64Histogram
	statusCaller              report.Caller[Status]
	leave                     func(remains *Loop) // takes the loop out of its provider's callback
	beginner                  stack.Caller

	mu         sync.Mutex
	ratio      window.Ratio
	started    int64   // also the id of the latest event
	open       []int64 // the events that have not ended, oldest first
	beganAt    time.Duration
	newLeaders int64
	status     func() Status
}

// NewLoop returns a Loop that is idle. It reports how busy it is, and how long its events wait and
// take, until it is closed. It opens no connection.
func NewLoop(opts ...otelkafka.Option) (*Loop, error) {
	set, err := instrument.NewSet(identity.Raft, opts)
	if err != nil {
		return nil, fmt.Errorf("raftctl: %w", err)
	}
	l := &Loop{
		set:            set,
		observing:      instrument.Observing(set.Config.ThreadTags()),
		recording:      set.HistogramTags(set.Config.ThreadTags()),
		queueTime:      set.Histogram(semconv.EventQueueTimeMs),
		processingTime: set.Histogram(semconv.EventQueueProcessingTimeMs),
		statusCaller:   report.Caller[Status]{Report: set.Report, Task: "read the node's status"},
	}
	l.leave, err = loops.Join(set, set.Config.ThreadTags(), l, func(closed *Loop) { l.started, l.newLeaders = closed.totals() })
	if err := errors.Join(err, set.Testify(instrument.Witness{Describe: l.describe, Explain: l.explain}), set.Check()); err != nil {
		return nil, errors.Join(fmt.Errorf("raftctl: %w", err), l.Close())
	}
	return l, nil
}

// Event is an event in progress. The zero value records nothing.
type Event struct {
	loop  *Loop
	ctx   context.Context // for exemplars
	id    int64
	began time.Duration
}

// Begin marks the start of an event that was enqueued at the given time. A
// time that is zero or in the future gives no sample of the queue time.
//
// The loop is busy until the latest event ends. So an End that is forgotten
// distorts the ratio only until the next event, not for good.
func (l *Loop) Begin(ctx context.Context, enqueued time.Time) Event {
	if l.set.Closed() {
		return Event{}
	}
	began := l.set.Now()
	l.beginner.Note(began)

	l.mu.Lock()
	l.started++
	id := l.started
	if len(l.open) == maxOpen {
		l.open = slices.Delete(l.open, 0, 1)
	}
	l.open, l.beganAt = append(l.open, id), began
	l.ratio.Set(true, began, l.set.Config.Window)
	l.mu.Unlock()

	if waited := l.waited(enqueued, began); waited >= 0 {
		l.queueTime.Record(ctx, instrument.Milliseconds(waited), l.recording...)
	}
	return Event{l, ctx, id, began}
}

// waited is negative if it is not known.
func (l *Loop) waited(enqueued time.Time, began time.Duration) time.Duration {
	switch {
	case enqueued != enqueued.Round(0): // It has a monotonic reading, which saves reading the clock again.
		return began - l.set.Elapsed(enqueued)
	case enqueued.IsZero():
		return -1
	default:
		return time.Since(enqueued)
	}
}

// End records the event's duration. Only the first End counts.
func (e Event) End() {
	l := e.loop
	if l == nil {
		return
	}
	now := l.set.Now()

	l.mu.Lock()
	i := len(l.open) - 1
	if i >= 0 && l.open[i] == e.id {
		l.open = l.open[:i]
	} else if i = slices.Index(l.open, e.id); i >= 0 {
		l.open = slices.Delete(l.open, i, i+1)
	}
	l.ratio.Set(l.running(), now, l.set.Config.Window)
	l.mu.Unlock()

	if i >= 0 {
		l.processingTime.Record(e.ctx, instrument.Milliseconds(now-e.began), l.recording...)
	}
}

// running reports whether the latest event is in progress. The caller holds the lock.
func (l *Loop) running() bool { return len(l.open) > 0 && l.open[len(l.open)-1] == l.started }

// describe adds the loop to its client's facts.
func (l *Loop) describe(c *verdict.Client, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	facts := verdict.Loop{Thread: cmp.Or(l.set.Config.ThreadID, c.ID), Idle: l.ratio.Idle(l.set.Elapsed(now), l.set.Config.Window)}
	if l.running() {
		facts.EventSince = l.set.At(l.beganAt)
	}
	c.Used, c.Loops = true, append(c.Loops, facts)
}

// explain adds how to find a loop that is stuck in one event.
func (l *Loop) explain(p *verdict.Problem, leads *journal.Leads) {
	if p.Kind == verdict.Saturated && p.Blocked && p.Thread == cmp.Or(l.set.Config.ThreadID, l.set.Config.Client()) {
		leads.Clue = l.beginner.Past("that began the event")
	}
}

func (l *Loop) totals() (started, newLeaders int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.started, l.newLeaders
}

// Close ends the gauges. Events that begin later are not timed. The totals stay
// for 20 windows, and a Loop of the same identity continues them. It may be
// called more than once, from any goroutine.
func (l *Loop) Close() error {
	remains := &Loop{observing: l.observing}
	remains.started, remains.newLeaders = l.totals()
	if remains.started+remains.newLeaders == 0 {
		remains = nil
	}
	l.leave(remains)
	return l.set.Close()
}
