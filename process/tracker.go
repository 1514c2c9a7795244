// Package process reports a stream thread's work on records: how long each takes,
// how many fail, and how long ago they were written (KIP-613). Records in progress
// count, so a handler that is stuck shows while lag is 0.
//
// [Wrap] goes around an application's own handler. [Tracker] is the same
// measurement for work of any other shape, and is what the adapters use.
package process

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/finished"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "process"

// Tracker follows the records that one thread or worker pool works on. It is safe
// for concurrent use.
//
// A finished record is progress for partition-stalled-time, on the fetch tracker
// that has the same client id, group and provider.
type Tracker struct {
	// These never change.
	set          *instrument.Set
	observing    []metric.ObserveOption
	recording    []metric.RecordOption
	latency, e2e metric.Float64Histogram
	messaging    *messaging.Client
	leave        func(remains *Tracker) // takes the Tracker out of its provider's callback
	withdraw     func()                 // hides it from the fetch tracker

	// mu guards the rest, which Begin and End change and collections copy. It is
	// never held during a call to the SDK or an error handler.
	mu      sync.Mutex
	used    bool
	active  active.List[activeRecord]
	busy    window.Ratio
	samples window.Stat[float64]
	topics  instrument.Topics[topic]

	wallOrigin, wallDue time.Duration // the time since 1970 at which the Set was made, and when to check that
}

type activeRecord struct {
	topic     string
	partition int32
	began     time.Duration
}

// NewTracker returns a Tracker that reports the records in progress, their latencies and their
// totals until it is closed. It opens no connection.
func NewTracker(opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Process, opts)
	if err != nil {
		return nil, fmt.Errorf("process: %w", err)
	}
	tags := set.Config.ThreadTags()
	t := &Tracker{
		set: set, observing: instrument.Observing(tags), recording: instrument.Recording(tags),
		latency: set.Histogram(semconv.ProcessLatency), e2e: set.Histogram(semconv.RecordE2ELatency),
		used:   !set.Config.MayBeUnused,
		topics: instrument.NewTopics(set, func(name string) topic { return newTopic(&set.Config, name) }),
	}
	var messagingErr error
	t.messaging, messagingErr = messaging.New(set.Config)
	t.withdraw = finished.Of(&set.Config).Publish(t.noteFinished)
	t.leave, err = trackers.Join(set, tags, t, t.inherit)
	if err := errors.Join(err, messagingErr, set.Check()); err != nil {
		return nil, errors.Join(fmt.Errorf("process: %w", err), t.Close())
	}
	return t, nil
}

func (t *Tracker) inherit(closed *Tracker) {
	closed.mu.Lock()
	defer closed.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, from := range closed.topics.All() {
		t.topics.Use(name).totals = from.totals
	}
}

func (t *Tracker) noteFinished(into finished.Times) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, topic := range t.topics.All() {
		for number, p := range topic.partitions {
			into.Note(finished.Partition{Topic: name, Partition: number}, t.set.At(p.at))
		}
	}
}

// Close ends the gauges. Records that begin later are not measured. The totals
// stay for 20 windows, and a Tracker of the same identity continues them. It may
// be called more than once, from any goroutine.
func (t *Tracker) Close() error {
	t.withdraw()
	var remains *Tracker
	t.mu.Lock()
	for range t.topics.All() {
		remains = t
	}
	t.mu.Unlock()
	t.leave(remains)
	return t.set.Close()
}
