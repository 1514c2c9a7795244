package otelkgo_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func above(s *suite.Scene, name string, least float64) {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, suite.Value(t, points.Find(name)), least)
	})
}

func TestTheCommitComesFromMemory(t *testing.T) {
	for _, commit := range []int64{0, 3} { // Older versions write 0 for no commit too.
		t.Run(fmt.Sprint(commit), func(t *testing.T) {
			s := newScene(t)
			tp := s.Log(10)
			s.Commit(s.Group, tp, commit)
			s.Consume(tp, 5)
			s.Soon(suite.Uncommitted(5), suite.Assigned(1))
			s.Refreshes(2)
			requests := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Count: -1, Observe: true})
			above(s, semconv.CommitStalledTime, 0.7)
			assert.Zero(t, requests.Hits())
		})
	}
}

func TestOffsetsThatTheApplicationChoosesAreNoCommit(t *testing.T) {
	t.Run("a seek", func(t *testing.T) {
		s := newScene(t)
		tp := s.Log(20)
		s.Commit(s.Group, tp, 5)
		c := s.Consume(tp, 8)
		c.Seek(tp, 12)
		s.Take(c, 1)
		s.Soon(suite.Uncommitted(8))
		require.NoError(t, c.CommitAt(s.Context(), tp, 12))
		s.Soon(suite.Uncommitted(1))
	})
	t.Run("offsets that are kept elsewhere", func(t *testing.T) {
		s := newScene(t)
		tp := s.Log(20)
		s.Take(kgodriver.Drive(newClient(s, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(tp.Topic), kgo.DisableAutoCommit(),
			kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
				return map[string]map[int32]kgo.Offset{tp.Topic: {0: kgo.NewOffset().At(7)}}, nil
			}))), 4)
		s.Soon(suite.Uncommitted(4), suite.Of(semconv.CommitStalledTime))
	})
}

// commitLog keeps the lines of the default commit callback.
type commitLog struct {
	mu    sync.Mutex
	lines []string
}

func (*commitLog) Level() kgo.LogLevel { return kgo.LogLevelInfo }

func (l *commitLog) Log(level kgo.LogLevel, text string, pairs ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.Contains(text, "default commit") {
		l.lines = append(l.lines, fmt.Sprint(level, text, pairs))
	}
}

func TestAutomaticCommitsThatFail(t *testing.T) {
	s := newScene(t)
	tp := s.Log(10)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: -1, Err: kerr.OffsetMetadataTooLarge})
	// The one commit is that of the revoke in Close.
	play := func(open func(...kgo.Opt) kgodriver.Client, more ...kgo.Opt) []string {
		log := new(commitLog)
		c := kgodriver.Drive(open(append(more, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(tp.Topic), kgo.WithLogger(log),
			kgo.GreedyAutoCommit(), kgo.AutoCommitInterval(time.Hour))...))
		s.Take(c, 10)
		c.Close()
		return slices.Compact(log.lines)
	}
	wrapped := func(opts ...kgo.Opt) kgodriver.Client { return newClient(s, opts...) }

	plain := play(func(opts ...kgo.Opt) kgodriver.Client { return s.NewClient(opts...) })
	assert.Len(t, plain, 1)
	assert.Equal(t, plain, play(wrapped), "they are logged as before")
	s.Now(suite.Of(semconv.FailedCommitTotal, 1))

	var calls atomic.Int32
	own := func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error) { calls.Add(1) }
	assert.Empty(t, play(wrapped, otelkgo.AutoCommitCallback(own)))
	assert.Empty(t, play(wrapped, kgo.AutoCommitCallback(own)))
	assert.EqualValues(t, 2, calls.Load())
	s.Now(suite.Of(semconv.FailedCommitTotal, 3))
}

func TestAnExactlyOnceLoop(t *testing.T) {
	s := newScene(t)
	input, output := s.Log(4), s.Log(0)
	s.Commit(s.Group, input, 3)
	session := testkit.Must(otelkgo.NewGroupTransactSession(append(suite.ConnectionOptions(s.Brokers, nil),
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(input.Topic), kgo.TransactionalID(suite.UniqueName()),
		kgo.DefaultProduceTopic(output.Topic), kgo.FetchMaxWait(50*time.Millisecond)), s.Options()...))(t)
	defer session.Close()
	attempt := func(how kgo.TransactionEndTry) (committed bool) {
		records := session.PollFetches(s.Context()).Records()
		require.Len(t, records, 1)
		require.NoError(t, session.Begin())
		require.NoError(t, session.Process(s.Context(), records[0], func(ctx context.Context, r *kgo.Record) error {
			return session.ProduceSync(ctx, kgo.SliceRecord(r.Value)).FirstErr()
		}))
		committed, _ = session.End(s.Context(), how) // A refusal is an error, or not, by its code.
		return committed
	}
	aborts := 0.0
	for began := time.Now(); time.Since(began) < time.Second; aborts++ {
		assert.False(t, attempt(kgo.TryAbort))
	}
	s.Now(suite.Of(semconv.TxnAbortTotal, aborts), suite.Of(semconv.FailedCommitTotal), suite.Of(semconv.CommitLatency))
	assert.Greater(t, suite.Value(t, s.Reader.Collect().Find(semconv.CommitStalledTime)), 0.5)

	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.OffsetMetadataTooLarge})
	assert.False(t, attempt(kgo.TryCommit))
	assert.True(t, attempt(kgo.TryCommit))
	s.Now(suite.Of(semconv.TxnAbortTotal, aborts+1), suite.Of(semconv.TxnCommitTotal, 1), suite.Of(semconv.FailedCommitTotal, 1),
		suite.Of(semconv.ProcessTotal, aborts+2), suite.Uncommitted(0), suite.Of(semconv.CommitStalledTime, 0))
	assert.EqualValues(t, 2, s.Reader.Collect().Find(semconv.CommitLatency)[0].Count)
}
