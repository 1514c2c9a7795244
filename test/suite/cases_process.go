package suite

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func processCases() []Case {
	return []Case{
		{Name: "a healthy pool leaves nothing waiting", Real: true, Run: healthyPool},
		{Name: "workers are stuck behind a queue", Real: true, Waits: true, Run: stuckWorkers},
		{Name: "the log's last record blocks the handler", Waits: true, Run: lastRecordBlocks},
		{Name: "a handler's errors and panics pass through", Run: handlerFails},
		{Name: "a finished record is progress, and a failing one is not", Waits: true, Run: finishingIsProgress},
	}
}

func succeed() error { return nil }

// pool has four workers handle records. wait returns when they have.
func (s *Scene) pool(c Consumer, records []Record, handle func() error) (wait func()) {
	queue := make(chan Record, len(records))
	for _, r := range records {
		queue <- r
	}
	close(queue)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for r := range queue {
				assert.NoError(s.T, c.Process(s.T.Context(), []Record{r}, handle))
			}
		})
	}
	return workers.Wait
}

func processed(total, failed float64) []Want {
	return []Want{
		Of(semconv.ProcessTotal, total), Of(semconv.FailedProcessTotal, failed), Of(semconv.ProcessActiveCount, 0), Of(semconv.ProcessActiveTime),
	}
}

func healthyPool(s *Scene) {
	tp, written := s.aged(nil, 100, time.Minute)
	c := s.Open(s.Config(tp))
	records := s.Take(c, 100)
	assert.False(s.T, slices.ContainsFunc(s.Reader.Collect(), func(p otelkafkatest.Point) bool { return p.Scope == process.ScopeName }),
		"a consumer that has not called Process has none of its series")

	earliest := milliseconds(time.Since(written))
	s.pool(c, records[:90], succeed)()
	require.NoError(s.T, c.Process(s.Context(), records[90:], succeed))
	latest := milliseconds(time.Since(written)) + 1 // Timestamps are whole milliseconds.
	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(slices.Concat(processed(100, 0), nothingWaits(), []Want{Lag(0).Via(100), Stalled(0)})...)

	points := s.Reader.Collect().With(semconv.ClientID(s.Adapter.ClientID), semconv.GroupID(s.Group))
	for _, name := range []string{semconv.ProcessLatency, semconv.RecordE2ELatency} {
		assert.EqualValues(s.T, 100, points.Find(name, semconv.ThreadID(s.Adapter.ClientID))[0].Count, name)
	}
	assert.GreaterOrEqual(s.T, Value(s.T, points.Find(semconv.RecordE2ELatencyMin, semconv.Topic(tp.Topic))), earliest)
	assert.LessOrEqual(s.T, Value(s.T, points.Find(semconv.RecordE2ELatencyMax)), latest)
	assert.NotContains(s.T, points.Find(semconv.FailedCommitTotal).Values(), 1.0)
	c.Close()
	s.Now(Of(semconv.ProcessTotal, 100), Of(semconv.ProcessActiveCount), Of(semconv.ProcessRatio))
}

// forgetful is Options with a window that the real clock soon passes.
func (s *Scene) forgetful(more ...otelkafka.Option) []otelkafka.Option {
	if testkit.OnFakeClock() {
		return s.Options(more...)
	}
	return s.Options(append(more, otelkafka.WithWindow(Refresh()/2))...)
}

// stuckIn waits until that many records have been in progress for longer than the ratio remembers.
func (s *Scene) stuckIn(r Record, records float64, began time.Time) {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Of(semconv.ProcessActiveCount, records), Of(semconv.ProcessRatio, 1))
		age := Value(t, points.Find(semconv.ProcessActiveTime, semconv.Topic(r.Topic), semconv.Partition(r.Partition)))
		assert.LessOrEqual(s.T, age, milliseconds(time.Since(began)))
		assert.Greater(t, age, milliseconds(Intervals(5)))
	})
}

func stuckWorkers(s *Scene) {
	tp := s.Log(500)
	s.Commit(s.Group, tp, 100)
	cfg := s.Config(tp)
	cfg.Options = s.forgetful()
	c := s.Open(cfg)
	records, stuck, began := s.Take(c, 400), make(chan struct{}), time.Now()
	release := sync.OnceFunc(func() { close(stuck) })
	wait := s.pool(c, records, func() error { <-stuck; return nil })
	defer wait()
	defer release()

	s.Polling = []Consumer{c}
	s.Soon(Lag(0).Via(400), Uncommitted(400), Of(semconv.ProcessTotal, 0))
	s.stuckIn(records[0], 4, began)
	s.commitStalls()

	release()
	wait()
	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(slices.Concat(processed(400, 0), nothingWaits())...)
}

func lastRecordBlocks(s *Scene) {
	cfg := s.Config(s.Log(1))
	cfg.Options = s.forgetful()
	c := s.Open(cfg)
	records, began := s.Take(c, 1), time.Now()
	require.NoError(s.T, c.Process(s.Context(), records, func() error {
		s.Soon(Lag(0).Via(1), Stalled(0), Uncommitted(1))
		s.stuckIn(records[0], 1, began)
		return nil
	}))
	s.Now(processed(1, 0)...)
}

func handlerFails(s *Scene) {
	failure := errors.New("the row is malformed")
	c := s.Open(s.Config(s.Log(8)))
	for _, n := range []int{1, 3} {
		assert.Same(s.T, failure, c.Process(s.Context(), s.Take(c, n), func() error { return failure }))
		assert.PanicsWithValue(s.T, failure, func() { _ = c.Process(s.Context(), s.Take(c, n), func() error { panic(failure) }) })
	}
	s.Now(processed(8, 8)...)
	assert.EqualValues(s.T, 8, s.Reader.Collect().Find(semconv.ProcessLatency)[0].Count)
}

func finishingIsProgress(s *Scene) {
	c := s.Open(s.Config(s.Log(20)))
	records, failure := s.Take(c, 10), errors.New("try again")
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Same(s.T, failure, c.Process(s.Context(), records[:1], func() error { return failure }))
		assert.Greater(t, Value(t, points.Find(semconv.PartitionStalledTime)), Intervals(10).Seconds())
	})
	began := time.Now()
	require.NoError(s.T, c.Process(s.Context(), records[1:2], succeed))
	assert.LessOrEqual(s.T, Value(s.T, s.Reader.Collect().Find(semconv.PartitionStalledTime)), time.Since(began).Seconds())
}
