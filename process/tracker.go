package process

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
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
	pipeline     metric.Float64Histogram // nil unless it was asked for
	messaging    *messaging.Client
	leave        func(remains *Tracker) // takes the Tracker out of its provider's callback

	batches  atomic.Uint32
	beginner stack.Caller // of Begin, which has no frame of ours around the work

	// mu guards the rest, which Begin and End change and collections copy. It is
	// never held during a call to the SDK or an error handler.
	mu      sync.Mutex
	used    bool
	active  active.List[activeRecord]
	marks   stack.Pool
	busy    window.Ratio
	samples window.Stat[float64]
	topics  instrument.Topics[topic]

	outcomes outcomes
	endedAt  time.Duration // of the latest record

	wallOrigin, wallDue time.Duration // the time since 1970 at which the Set was made, and when to check that
}

type activeRecord struct {
	topic     string
	partition int32
	batch     uint32 // the number of its batch, and 0 for none
	began     time.Duration
	offset    int64         // negative if it is not known
	timestamp time.Duration // since 1970, and 0 or less for none
	mark      stack.Mark    // of the handler's call, and 0 after Begin
}

func (r *activeRecord) place() verdict.Place {
	return verdict.Place{Topic: r.topic, Partition: r.partition, Offset: r.offset}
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
		set: set, observing: instrument.Observing(tags), recording: set.HistogramTags(tags),
		latency: set.Histogram(semconv.ProcessLatency), e2e: set.Histogram(semconv.RecordE2ELatency),
		used:   !set.Config.MayBeUnused,
		topics: instrument.NewTopics(set, func(name string) topic { return newTopic(set, name) }),
	}
	if set.Config.PipelineLatency {
		t.pipeline = set.Histogram(semconv.PipelineLatency)
	}
	var messagingErr error
	t.messaging, messagingErr = messaging.New(set.Config)
	t.leave, err = trackers.Join(set, tags, t, t.inherit)
	if err := errors.Join(err, messagingErr, set.Testify(instrument.Witness{Describe: t.describe, Explain: t.explain, Finished: t.noteFinished}), set.Check()); err != nil {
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

// Close ends the gauges. Records that begin later are not measured. The totals
// stay for 20 windows, and a Tracker of the same identity continues them. It may
// be called more than once, from any goroutine.
func (t *Tracker) Close() error {
	var remains *Tracker
	t.mu.Lock()
	t.marks.Close()
	for range t.topics.All() {
		remains = t
	}
	t.mu.Unlock()
	t.leave(remains)
	return t.set.Close()
}
