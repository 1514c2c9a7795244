package fetch_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const interval = 5 * time.Second // the default

func TestMain(m *testing.M) { testkit.Main(m) }

func tp(partition int32) fetch.TopicPartition {
	return fetch.TopicPartition{Topic: "t", Partition: partition}
}

// log is one partition of a model cluster.
type log struct {
	start, end int64
	leader     int32
	markers    map[int64]bool
	stamp      time.Time // of every record
}

// model is a cluster with one topic, for tests on a fake clock.
type model struct {
	mu      sync.Mutex
	logs    map[int32]*log
	id      byte
	delay   map[int32]time.Duration // by broker
	lookUps map[int32]int           // by broker
	peeks   [][]fetch.Read
}

func newModel(logs ...*log) *model {
	m := &model{logs: map[int32]*log{}, id: 1, delay: map[int32]time.Duration{}, lookUps: map[int32]int{}}
	for i, l := range logs {
		m.logs[int32(i)] = l
	}
	return m
}

func (m *model) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *model) source() fetch.Source {
	return fetch.Source{Topics: m.topics, Offsets: m.offsets, Peek: m.peek}
}

func (m *model) topics(context.Context, []string) ([]fetch.Topic, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	topic := fetch.Topic{Name: "t", Missing: len(m.logs) == 0, ID: [16]byte{m.id}, Leaders: map[int32]int32{}}
	for partition, l := range m.logs {
		topic.Leaders[partition] = l.leader
	}
	return []fetch.Topic{topic}, nil
}

// offsets reads the logs first and then takes its time, so a slow answer is an old one.
func (m *model) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) (bounds []fetch.Bounds, _ error) {
	m.mu.Lock()
	m.lookUps[broker]++
	for _, p := range partitions {
		if l := m.logs[p.Partition]; l != nil && l.leader == broker {
			bounds = append(bounds, fetch.Bounds{TopicPartition: p, Start: fetch.At(l.start), End: fetch.At(l.end)})
		}
	}
	delay := m.delay[broker]
	m.mu.Unlock()
	if delay == 0 {
		return bounds, nil // Go's race detector can crash when two goroutines of a bubble fire expired timers at once.
	}
	select {
	case <-time.After(delay):
		return bounds, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *model) peek(_ context.Context, _ int32, reads []fetch.Read) (peeks []fetch.Peek, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peeks = append(m.peeks, reads)
	for _, read := range reads {
		l, next := m.logs[read.Partition], read.Offset
		for l.markers[next] {
			next++
		}
		peeks = append(peeks, fetch.Peek{TopicPartition: read.TopicPartition, Found: next < l.end, Next: fetch.At(next), Timestamp: l.stamp})
	}
	return peeks, nil
}

func (m *model) peeked() [][]fetch.Read {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.peeks)
}

func (m *model) asked() map[int32]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.lookUps)
}

// tracked is a Tracker with its reader.
type tracked struct {
	*fetch.Tracker
	*otelkafkatest.Reader
	t testing.TB
}

func track(t testing.TB, source fetch.Source, opts ...otelkafka.Option) tracked {
	reader := otelkafkatest.NewReader()
	opts = append([]otelkafka.Option{reader.Option(), otelkafka.WithClientID("app")}, opts...)
	tracker := testkit.Must(fetch.NewTracker(source, opts...))(t)
	t.Cleanup(func() { assert.NoError(t, tracker.Close()) })
	return tracked{tracker, reader, t}
}

// assignAt assigns partition i at positions[i], and waits for the look-up.
func (c tracked) assignAt(positions ...int64) {
	claims := make([]fetch.Claim, len(positions))
	for i, position := range positions {
		claims[i] = fetch.Claim{TopicPartition: tp(int32(i)), Origin: fetch.At(position)}
	}
	c.Assigned(claims...)
	synctest.Wait()
}

func (c tracked) handOver(position int64) {
	c.Polled(fetch.Progress{TopicPartition: tp(0), Position: fetch.At(position)})
}

// expect checks the series of a metric that have a partition, or all if it has none such.
func (c tracked) expect(name string, want ...float64) {
	c.t.Helper()
	points := c.Collect().Find(name)
	if name == semconv.RecordsLagMax || name == semconv.RecordsLeadMin {
		points = slices.DeleteFunc(points, func(p otelkafkatest.Point) bool { return p.Tag(semconv.PartitionKey) == "" })
	}
	assert.Equal(c.t, want, points.Values(), name)
}

func (c tracked) expectOfClient(name string, want ...float64) {
	c.t.Helper()
	assert.Equal(c.t, want, c.Collect().Find(name).Without(semconv.PartitionKey).Values(), name)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// bubble runs a test on a fake clock.
func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
