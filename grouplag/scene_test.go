package grouplag

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	interval = 5 * time.Second

	// end is that of both partitions of every topic.
	end = 100
)

// scene is a cluster of one broker, on synctest's clock.
type scene struct {
	t       *testing.T
	reader  *otelkafkatest.Reader
	watcher *Watcher

	// mu guards the rest, which a test changes between rounds.
	mu       sync.Mutex
	groups   map[Group][]TopicCommits
	trouble  map[string]func(ctx context.Context) error // by the name of a function of the source
	lookedUp []TopicPartition
}

func inScene(t *testing.T, test func(t *testing.T, s *scene)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &scene{t: t, reader: otelkafkatest.NewReader(), groups: map[Group][]TopicCommits{}, trouble: map[string]func(context.Context) error{}})
	})
}

func (s *scene) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func empty(id string) Group {
	return Group{ID: id, Protocol: semconv.ProtocolClassic, State: semconv.StateEmpty}
}

// commits has an offset for each partition, from 0 on.
func commits(topic string, offsets ...int64) TopicCommits {
	all := TopicCommits{Topic: topic}
	for i, offset := range offsets {
		all.Partitions = append(all.Partitions, Commit{Partition: int32(i), Offset: offset})
	}
	return all
}

// answer calls fill, unless the function that asks is in trouble.
func (s *scene) answer(ctx context.Context, function string, fill func()) error {
	var trouble func(context.Context) error
	if s.change(func() { trouble = s.trouble[function] }); trouble != nil {
		return trouble(ctx)
	}
	s.change(fill)
	return nil
}

func (s *scene) source() Source {
	return Source{
		Metadata: func(ctx context.Context, topics []string) (m Metadata, err error) {
			err = s.answer(ctx, "Metadata", func() {
				m.Brokers = []int32{1}
				for _, name := range topics {
					m.Topics = append(m.Topics, Topic{Name: name, Leaders: map[int32]int32{0: 1, 1: 1}})
				}
			})
			return m, err
		},
		List: func(ctx context.Context, _ int32) (listed []Group, err error) {
			err = s.answer(ctx, "List", func() {
				for g := range s.groups {
					listed = append(listed, g)
				}
			})
			return listed, err
		},
		Commits: func(ctx context.Context, _ int32, groups []Group) (all []Commits, err error) {
			err = s.answer(ctx, "Commits", func() {
				for _, g := range groups {
					all = append(all, Commits{g.ID, s.groups[g]})
				}
			})
			return all, err
		},
		Bounds: func(ctx context.Context, _ int32, partitions []TopicPartition) (all []Bounds, err error) {
			err = s.answer(ctx, "Bounds", func() {
				s.lookedUp = append(s.lookedUp, partitions...)
				for _, tp := range partitions {
					all = append(all, Bounds{tp, 0, end})
				}
			})
			return all, err
		},
	}
}

// watch returns after the first round.
func (s *scene) watch(opts ...otelkafka.Option) {
	s.watcher = testkit.Must(NewWatcher(s.source(), append(opts, s.reader.Option(), otelkafka.WithClientID(s.t.Name()))...))(s.t)
	s.t.Cleanup(func() { assert.NoError(s.t, s.watcher.Close()) })
	require.NoError(s.t, s.watcher.Wait(s.t.Context()))
}

func (s *scene) rounds(n time.Duration) {
	time.Sleep(n * interval)
	synctest.Wait()
}

// lags returns each series of group-lag as GROUP TOPIC/PARTITION VALUE.
func (s *scene) lags() (all []string) {
	for _, p := range s.reader.Collect().Find(semconv.GroupLag) {
		all = append(all, fmt.Sprintf("%s %s/%s %v", p.Tag(semconv.GroupIDKey), p.Tag(semconv.TopicKey), p.Tag(semconv.PartitionKey), p.Value))
	}
	return all
}
