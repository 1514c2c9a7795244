package rebalance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "rebalance"

// Callback is one of a listener's three callbacks.
type Callback uint8

// The callbacks.
const (
	Assigned Callback = iota
	Revoked
	Lost
)

var callbacks = [...]struct{ tag, histogram, avg, max string }{
	Assigned: {"assigned", semconv.TasksAssignedLatency, semconv.TasksAssignedLatencyAvg, semconv.TasksAssignedLatencyMax},
	Revoked:  {"revoked", semconv.TasksRevokedLatency, semconv.TasksRevokedLatencyAvg, semconv.TasksRevokedLatencyMax},
	Lost:     {"lost", semconv.TasksLostLatency, semconv.TasksLostLatencyAvg, semconv.TasksLostLatencyMax},
}

// Tracker times callbacks that do not have the shape of a [Listener], and
// whole rebalances and commits. It is safe for concurrent use.
type Tracker struct {
	set              *instrument.Set
	observing        []metric.ObserveOption
	recording        []metric.RecordOption
	activeTime       metric.Float64ObservableGauge
	groupInstruments groupInstruments
	messaging        *messaging.Client
	leave            func(remains *Tracker) // takes the totals out of their provider's callback

	beginner stack.Caller // of Begin, which has no frame of ours around the callback

	mu          sync.Mutex
	timers      [len(callbacks)]timer
	calls       uint64
	assignments int64 // the calls of Assigned
	group       groupState
}

// latency is the instruments of a duration.
type latency struct {
	histogram metric.Float64Histogram
	instrument.AvgMax
}

func newLatency(set *instrument.Set, histogram, avg, highest string) latency {
	return latency{set.Histogram(histogram), set.AvgMax(avg, highest)}
}

// timer measures one of the callbacks.
type timer struct {
	latency
	activeTag []metric.ObserveOption

	samples window.Stat[float64]
	running []runningCall // oldest first
}

type runningCall struct {
	id    uint64
	began time.Duration
	mark  stack.Mark // 0 after Begin
}

// NewTracker returns a Tracker that reports the times of callbacks, rebalances and commits until it
// is closed. It opens no connection.
func NewTracker(opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Rebalance, opts)
	if err != nil {
		return nil, fmt.Errorf("rebalance: %w", err)
	}
	tags := set.Config.ThreadTags()
	r := &Tracker{
		set:        set,
		observing:  instrument.Observing(tags),
		recording:  set.HistogramTags(tags),
		activeTime: set.Float64Gauge(semconv.TasksCallbackActiveTime),

		groupInstruments: newGroupInstruments(set),
	}
	for i, names := range callbacks {
		r.timers[i] = timer{
			latency:   newLatency(set, names.histogram, names.avg, names.max),
			activeTag: instrument.Observing(set.Config.ThreadTags(semconv.CallbackKey.String(names.tag))),
		}
	}
	var messagingErr error
	r.messaging, messagingErr = messaging.New(set.Config)
	r.leave, err = trackers.Join(set, groupTags(set), r, func(closed *Tracker) { r.group.totals = closed.totals() })
	if err := errors.Join(err, messagingErr, set.Testify(instrument.Witness{Describe: r.describe, Explain: r.explain}), set.Register(r.collect)); err != nil {
		return nil, errors.Join(fmt.Errorf("rebalance: %w", err), r.Close())
	}
	return r, nil
}

// Call is a callback in progress. The zero value records nothing.
type Call struct {
	tracker *Tracker
	timer   *timer
	ctx     context.Context // for exemplars
	id      uint64
	span    messaging.Operation
}

// Begin marks the start of a callback, and of its span if there are spans. Defer the End of its result, so that a
// panic is timed too.
func (r *Tracker) Begin(ctx context.Context, callback Callback) Call {
	r.beginner.Note(r.set.Now())
	return r.begin(ctx, callback, 0)
}

func (r *Tracker) begin(ctx context.Context, callback Callback, mark stack.Mark) Call {
	if r.set.Closed() || int(callback) >= len(callbacks) {
		return Call{}
	}
	ctx, span := r.messaging.Callback(ctx, callbacks[callback].tag)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls++; callback == Assigned {
		r.assignments++
	}
	t := &r.timers[callback]
	t.running = append(t.running, runningCall{r.calls, r.set.Now(), mark})
	return Call{r, t, ctx, r.calls, span}
}

// Do calls f between Begin and End, with a context that has the callback's span.
// Its error or panic passes through, and marks that span as failed.
func (r *Tracker) Do(ctx context.Context, callback Callback, f func(ctx context.Context) error) error {
	mark := stack.NewMark()
	defer mark.Release()
	call, err := r.begin(ctx, callback, mark), report.ErrPanic
	defer func() { call.end(err) }()
	if call.tracker != nil {
		ctx = call.ctx
	}
	mark.Call(func() { err = f(ctx) })
	return err
}

// End records the callback's duration. Only the first End counts.
func (c Call) End() { c.end(nil) }

func (c Call) end(err error) {
	if c.tracker == nil {
		return
	}
	if ms, ok := c.tracker.finish(c.timer, c.id); ok {
		c.timer.histogram.Record(c.ctx, ms, c.tracker.recording...)
		c.span.End(err)
	}
}

func (r *Tracker) finish(t *timer, id uint64) (ms float64, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(t.running, func(call runningCall) bool { return call.id == id })
	if i < 0 {
		return 0, false
	}
	now := r.set.Now()
	ms = instrument.Milliseconds(now - t.running[i].began)
	t.running = slices.Delete(t.running, i, i+1)
	t.samples.Record(ms, now, r.set.Config.Window)
	return ms, true
}

func (r *Tracker) collect(o metric.Observer) {
	var readings [len(callbacks)]struct {
		latency window.Summary[float64]
		active  bool
		age     time.Duration
	}
	r.mu.Lock()
	now := r.set.Now()
	for i := range r.timers {
		t := &r.timers[i]
		readings[i].latency = t.samples.Read(now, r.set.Config.Window)
		if len(t.running) > 0 {
			readings[i].active, readings[i].age = true, now-t.running[0].began
		}
	}
	group := r.group
	r.mu.Unlock()

	r.observeGroup(o, &group, now)
	for i, reading := range readings {
		t := &r.timers[i]
		t.Observe(o, reading.latency, r.observing)
		if reading.active {
			o.ObserveFloat64(r.activeTime, instrument.Milliseconds(reading.age), t.activeTag...)
		}
	}
}

// Close ends the gauges. Callbacks that begin later are not timed. The totals
// stay for 20 windows, and a Tracker of the same identity continues them. It may
// be called more than once, from any goroutine.
func (r *Tracker) Close() error {
	if r.totals() != (totals{}) {
		r.leave(r)
	} else {
		r.leave(nil)
	}
	return r.set.Close()
}
