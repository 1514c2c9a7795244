package fetch_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

type commits = map[fetch.TopicPartition]fetch.Offset

func TestCommits(t *testing.T) {
	bubble(t, "a group id alone says nothing of them", func(t *testing.T) {
		c := track(t, newModel(&log{end: 100}).source(), otelkafka.WithGroupID("g"))
		c.assignAt(10)
		c.handOver(30)
		pass(interval)
		c.expect(semconv.RecordsUncommitted)
	})
	bubble(t, "a runtime tells of them, and topics sum them up", func(t *testing.T) {
		c := track(t, newModel(&log{end: 100}, &log{end: 100}).source(), otelkafka.WithPartitionTag(false))
		c.assignAt(10, 50)
		c.Committed(tp(0), fetch.At(10))
		c.Committed(tp(1), fetch.At(50))
		c.handOver(30)
		pass(time.Minute)
		c.Polled(fetch.Progress{TopicPartition: tp(1), Position: fetch.At(55)})
		c.expect(semconv.RecordsUncommitted, 25)
		c.expect(semconv.CommitStalledTime, 60)
	})
	bubble(t, "they are looked up once a refresh, also with no other look-up", func(t *testing.T) {
		var calls, commit atomic.Int64
		c := track(t, fetch.Source{Commits: func(context.Context, []fetch.TopicPartition) (commits, error) {
			calls.Add(1)
			return commits{tp(0): fetch.At(commit.Load())}, nil
		}})
		c.assignAt(0, 0)
		pass(3 * interval)
		assert.Zero(t, calls.Load())
		c.handOver(30)
		c.Polled(fetch.Progress{TopicPartition: tp(1), Position: fetch.At(4)})
		pass(3 * interval)
		assert.EqualValues(t, 3, calls.Load())
		c.expect(semconv.RecordsUncommitted, 30, 4)
		c.expect(semconv.CommitStalledTime, 2*interval.Seconds())
	})
	bubble(t, "a failed look-up is not taken for no commit", func(t *testing.T) {
		testkit.ExpectErrors(t, "the coordinator is away")
		source := newModel(&log{end: 100}).source()
		source.Commits = func(context.Context, []fetch.TopicPartition) (commits, error) {
			return commits{}, errors.New("the coordinator is away")
		}
		c := track(t, source)
		c.assignAt(10)
		c.handOver(30)
		pass(5 * interval)
		c.expect(semconv.RecordsUncommitted)
		c.expect(semconv.OffsetsAge, 4*interval.Seconds())
	})
	bubble(t, "without refreshes, collections date a claim's commit", func(t *testing.T) {
		var commit atomic.Int64
		c := track(t, fetch.Source{Claims: func(into []fetch.Claim) ([]fetch.Claim, bool) {
			return append(into, fetch.Claim{TopicPartition: tp(0), Origin: fetch.At(0), Position: fetch.At(30), LastCommit: fetch.At(commit.Load())}), true
		}}, otelkafka.WithRefreshInterval(0))
		c.Refresh()
		pass(time.Minute)
		commit.Store(10)
		c.expect(semconv.CommitStalledTime, 0)
		pass(time.Minute)
		c.expect(semconv.CommitStalledTime, 60)
	})
}

func TestAChangelogsTotalOutlivesItsTracker(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		c := track(t, newModel(&log{end: 100}).source(), otelkafka.WithChangelog(true))
		c.assignAt(0)
		pass(time.Second)
		c.Polled(fetch.Progress{TopicPartition: tp(0), First: fetch.At(0), Position: fetch.At(25), Records: 20})
		c.expect(semconv.RestoreRemainingRecordsTotal, 75)
		c.expect(semconv.RestoreRemainingTime, 3)
		require.NoError(t, c.Close())
		c.expect(semconv.RestoreTotal, 20)
		c.expect(semconv.RestoreRemainingRecordsTotal)
	})
}
