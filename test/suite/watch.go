package suite

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Watch waits for the metrics that reach one reader.
type Watch struct {
	Reader *otelkafkatest.Reader

	// Attending are the consumers that take part in rebalances during a wait.
	Attending []Consumer

	// Polling are the consumers that ask for records during a wait, and must get none.
	Polling []Consumer

	tb testing.TB
}

// NewWatch returns a Watch with a reader of its own.
func NewWatch(t testing.TB) *Watch { return &Watch{Reader: otelkafkatest.NewReader(), tb: t} }

// Options make a wrapper report to the reader, and on the real clock refresh often.
func (w *Watch) Options(more ...otelkafka.Option) []otelkafka.Option {
	opts := []otelkafka.Option{w.Reader.Option()}
	if !testkit.OnFakeClock() {
		opts = append(opts, otelkafka.WithRefreshInterval(Refresh()))
	}
	return slices.Clip(append(opts, more...))
}

// Now asserts wants on the next collection.
func (w *Watch) Now(wants ...Want) {
	w.tb.Helper()
	Check(w.tb, w.Reader.Collect(), wants...)
}

// Soon waits for a collection in which all wants hold. On the fake clock it also checks that no wrong
// value was shown on the way there. On the real one, what shows on the way depends on how busy the machine is.
func (w *Watch) Soon(wants ...Want) {
	w.tb.Helper()
	collections := []otelkafkatest.Points{w.Reader.Collect()}
	w.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		collections = append(collections, points)
		Check(t, points, wants...)
	})
	if testkit.OnFakeClock() {
		for _, want := range wants {
			assert.Empty(w.tb, want.detours(collections), "wrong values")
		}
	}
}

// Until waits for a collection that passes check.
func (w *Watch) Until(check func(t *assert.CollectT, points otelkafkatest.Points)) {
	w.tb.Helper()
	testkit.Eventually(w.tb, func(t *assert.CollectT) {
		for _, c := range w.Attending {
			c.Attend()
		}
		for _, c := range w.Polling {
			assert.Empty(w.tb, w.PollBriefly(c))
		}
		check(t, w.Reader.Collect())
	})
}

// PollBriefly hands over a record, if the client has one or gets one at once.
func (w *Watch) PollBriefly(c Consumer) []Record {
	ctx, cancel := context.WithTimeout(w.tb.Context(), brief())
	defer cancel()
	return c.Poll(ctx, 1)
}

// Refreshed waits until every end offset has been looked up anew.
func (w *Watch) Refreshed() {
	w.tb.Helper()
	began := time.Now()
	w.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		waited := time.Since(began)
		ages := w.Reader.Collect().Find(semconv.OffsetsAge).Values()
		require.NotEmpty(t, ages)
		assert.Less(t, slices.Max(ages), waited.Seconds())
	})
}

// Stale waits until an end offset has not been looked up for some time.
func (w *Watch) Stale(age time.Duration) {
	w.tb.Helper()
	w.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, Value(t, points.Find(semconv.OffsetsAge)), age.Seconds())
	})
}

// Value returns the one value among points.
func Value(t require.TestingT, points otelkafkatest.Points) float64 {
	require.Len(t, points, 1)
	return points[0].Value
}
