package suite

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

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
	return &Scene{Cluster: cluster, Watch: NewWatch(t), T: t, Adapter: a, Group: cluster.NewName()}
}

// Scenes returns what gives a test, which it makes parallel, a Scene on an
// in-process cluster of its own.
func Scenes(a Adapter) func(t *testing.T) *Scene {
	return func(t *testing.T) *Scene {
		t.Parallel()
		return NewScene(t, a, StartFake(t, Setup{}))
	}
}

// Faulty says that the case breaks the cluster, so that the look-ups of the
// scene's group may fail in any way short of a panic. It returns their errors.
func (s *Scene) Faulty() *testkit.Errors { return testkit.AllowErrors(s.Group) }

// Config returns the usual configuration for reading the topics of partitions.
func (s *Scene) Config(partitions ...fetch.TopicPartition) Config {
	cfg := Config{
		Brokers: s.Brokers, Host: s.NewHost(), Security: s.Security, Group: s.Group, Protocol: Eager,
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
