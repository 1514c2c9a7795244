package suite

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Refresh is the refresh interval of the suite's consumers.
const Refresh = 100 * time.Millisecond

// Scene is what one case works with.
type Scene struct {
	*Cluster
	*Watch
	T       *testing.T
	Adapter Adapter
	Group   string
}

// NewScene returns a Scene with a reader and a group of its own.
func NewScene(t *testing.T, a Adapter, cluster *Cluster) *Scene {
	return &Scene{cluster, NewWatch(t), t, a, UniqueName()}
}

// Scenes returns what gives a test, which it makes parallel, a Scene on an
// in-process cluster of its own.
func Scenes(a Adapter) func(t *testing.T) *Scene {
	return func(t *testing.T) *Scene {
		t.Parallel()
		return NewScene(t, a, StartFake(t, Setup{}))
	}
}

// Config returns the usual configuration for reading the topics of partitions.
func (s *Scene) Config(partitions ...fetch.TopicPartition) Config {
	cfg := Config{
		Brokers: s.Brokers, Security: s.Security, Group: s.Group, Protocol: Eager,
		Options: s.Options(),
	}
	for _, tp := range partitions {
		if !slices.Contains(cfg.Topics, tp.Topic) {
			cfg.Topics = append(cfg.Topics, tp.Topic)
		}
	}
	return cfg
}

// Open starts a consumer that lasts for the test.
func (s *Scene) Open(cfg Config) Consumer {
	c := testkit.Must(s.Adapter.Open(cfg))(s.T)
	s.T.Cleanup(c.Close)
	return c
}

// Consume starts the usual consumer, and has it take n records.
func (s *Scene) Consume(tp fetch.TopicPartition, n int) Consumer {
	c := s.Open(s.Config(tp))
	s.Take(c, n)
	return c
}

// Take hands the application exactly n records.
func (s *Scene) Take(c Consumer, n int) []Record {
	s.T.Helper()
	ctx := s.Context()
	var records []Record
	for len(records) < n {
		require.NoError(s.T, ctx.Err(), "got %d of %d records", len(records), n)
		records = append(records, c.Poll(ctx, n-len(records))...)
	}
	return records
}

// CatchUp hands the application records up to the end of tp, and of any other
// partition that gives one. After Attend, a count is no guide: librdkafka can
// rewind a partition that was paused before its first record.
func (s *Scene) CatchUp(c Consumer, tp fetch.TopicPartition) {
	s.T.Helper()
	for unread := map[fetch.TopicPartition]int64{tp: s.End(tp)}; len(unread) > 0; {
		r := s.Take(c, 1)[0]
		if _, known := unread[r.TopicPartition]; !known {
			unread[r.TopicPartition] = s.End(r.TopicPartition)
		}
		if r.Offset+1 == unread[r.TopicPartition] {
			delete(unread, r.TopicPartition)
		}
	}
}

// Watch waits for the metrics that reach one reader.
type Watch struct {
	Reader *otelkafkatest.Reader

	// Attending are the consumers that take part in rebalances during a wait.
	Attending []Consumer

	tb testing.TB
}

// NewWatch returns a Watch with a reader of its own.
func NewWatch(t testing.TB) *Watch { return &Watch{Reader: otelkafkatest.NewReader(), tb: t} }

// Options make a wrapper report to the reader, and refresh often.
func (w *Watch) Options(more ...otelkafka.Option) []otelkafka.Option {
	return slices.Clip(append([]otelkafka.Option{w.Reader.Option(), otelkafka.WithRefreshInterval(Refresh)}, more...))
}

// Want is the values of the series of a metric that have some tags.
type Want struct {
	name   string
	tags   []attribute.KeyValue
	client bool
	values []float64
}

// Of expects a metric to have these series, in the order of their tags. With
// no values it expects the metric to be absent.
func Of(name string, values ...float64) Want { return Want{name: name, values: values} }

// Lag expects records-lag.
func Lag(values ...float64) Want { return Of(semconv.RecordsLag, values...) }

// Lead expects records-lead.
func Lead(values ...float64) Want { return Of(semconv.RecordsLead, values...) }

// Assigned expects assigned-partitions.
func Assigned(values ...float64) Want { return Of(semconv.AssignedPartitions, values...) }

// With narrows w to the series that have tags.
func (w Want) With(tags ...attribute.KeyValue) Want {
	w.tags = slices.Concat(w.tags, tags)
	return w
}

// At narrows w to one partition.
func (w Want) At(tp fetch.TopicPartition) Want {
	return w.With(semconv.Topic(tp.Topic), semconv.Partition(tp.Partition))
}

// OfClient narrows w to the series without a partition.
func (w Want) OfClient() Want {
	w.client = true
	return w
}

// Check asserts wants on one collection.
func Check(t assert.TestingT, points otelkafkatest.Points, wants ...Want) {
	for _, w := range wants {
		found := points.Find(w.name, w.tags...)
		if w.client {
			found = found.Without(semconv.PartitionKey)
		}
		if !slices.Equal(w.values, found.Values()) {
			t.Errorf("%s: want %v, got %v, among:\n%v", w.name, w.values, found.Values(), points.Find(w.name))
		}
	}
}

// Now asserts wants on the next collection.
func (w *Watch) Now(wants ...Want) {
	w.tb.Helper()
	Check(w.tb, w.Reader.Collect(), wants...)
}

// Soon waits for a collection in which all wants hold.
func (w *Watch) Soon(wants ...Want) {
	w.tb.Helper()
	w.Until(func(t *assert.CollectT, points otelkafkatest.Points) { Check(t, points, wants...) })
}

// Until waits for a collection that passes check.
func (w *Watch) Until(check func(t *assert.CollectT, points otelkafkatest.Points)) {
	w.tb.Helper()
	testkit.Eventually(w.tb, func(t *assert.CollectT) {
		for _, c := range w.Attending {
			c.Attend()
		}
		check(t, w.Reader.Collect())
	})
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
