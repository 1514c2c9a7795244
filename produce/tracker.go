package produce

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = instrument.ScopePrefix + "produce"

// Tracker follows one producer's records. It is safe for concurrent use. Give
// [Tracker.Begin] each record once, however often it is retried.
type Tracker struct {
	// These never change.
	set            *instrument.Set
	observing      []metric.ObserveOption
	recording      []metric.RecordOption
	requestLatency metric.Float64Histogram
	messaging      *messaging.Client
	leave          func(remains *Tracker) // takes the Tracker out of its provider's callback

	*totals // It does not change once NewTracker has returned.

	// The lock of the totals guards these, which the producer's calls change and collections copy.
	finished      int64 // of the records in an adapter's Pending
	begun         begun
	anyBegun      bool
	inTransaction bool
	windows       windows

	ownHeaders ownHeaders
	ownStarts  ownStarts
}

type windows struct{ request, throttle, batchSize, compression window.Stat[float64] }

// NewTracker returns a Tracker that reports the records that are sent, failed or pending, and the
// requests and transactions that it is told of, until it is closed. It opens no connection.
func NewTracker(opts ...otelkafka.Option) (*Tracker, error) {
	set, err := instrument.NewSet(identity.Produce, opts)
	if err != nil {
		return nil, fmt.Errorf("produce: %w", err)
	}
	tags := set.Config.ClientTags()
	t := &Tracker{
		set: set, observing: instrument.Observing(tags), recording: set.HistogramTags(tags),
		requestLatency: set.Histogram(semconv.RequestLatency),
	}
	t.totals = newTotals(t)
	var messagingErr error
	t.messaging, messagingErr = messaging.New(set.Config)
	t.leave, err = trackers.Join(set, tags, t, t.inherit)
	if err := errors.Join(err, messagingErr, set.Testify(instrument.Witness{Describe: t.describe, Explain: t.explain}), set.Check()); err != nil {
		return nil, errors.Join(fmt.Errorf("produce: %w", err), t.Close())
	}
	if set.Config.TakeOutcomes != nil {
		set.Config.TakeOutcomes(outcomes{t})
	}
	return t, nil
}

// Requested records the round trip of a Produce request that got a response.
func (t *Tracker) Requested(ctx context.Context, latency time.Duration) {
	if ms := instrument.Milliseconds(latency); t.sample(&t.windows.request, ms) {
		t.requestLatency.Record(ctx, ms, t.recording...)
	}
}

// Throttled records the throttle time of such a response, also when it is 0.
func (t *Tracker) Throttled(throttle time.Duration) {
	t.sample(&t.windows.throttle, instrument.Milliseconds(throttle))
}

// BatchWritten records the size in bytes of one partition's batch, with and without compression.
func (t *Tracker) BatchWritten(compressed, uncompressed int) {
	if uncompressed > 0 && t.sample(&t.windows.batchSize, float64(compressed)) {
		t.sample(&t.windows.compression, float64(compressed)/float64(uncompressed))
	}
}

func (t *Tracker) sample(stat *window.Stat[float64], value float64) (ok bool) {
	if value < 0 || t.set.Closed() {
		return false
	}
	now := t.set.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	stat.Record(value, now, t.set.Config.Window)
	return true
}

// TransactionBegan marks the start of a transaction. One that is still open has
// ended without a commit, and counts as aborted. Their totals are absent until its first call.
func (t *Tracker) TransactionBegan() {
	t.TransactionEnded(false)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.transactions.seen, t.inTransaction = true, true
}

// TransactionEnded counts the open transaction, and does nothing if there is none.
// A commit that fails leaves its transaction open, so call it after the abort that follows.
func (t *Tracker) TransactionEnded(committed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch all := &t.transactions; {
	case !t.inTransaction:
	case committed:
		all.committed++
		all.aborts = verdict.Tries{}
	default:
		all.aborted++
		all.aborts.Note(time.Now(), t.set.StuckAfter())
	}
	t.inTransaction = false
}

// Close ends the gauges. The totals stay for 20 windows, and a Tracker of the same identity
// continues them. They still count the outcomes of records that have begun, which some
// clients give after their own Close. It may be called more than once, from any goroutine.
func (t *Tracker) Close() error {
	var remains *Tracker
	if r := t.read(); r.used || r.passedOn || r.transactions.seen || len(r.topics) > 0 {
		remains = t
	}
	t.leave(remains)
	defer t.warning.flush()
	return t.set.Close()
}
