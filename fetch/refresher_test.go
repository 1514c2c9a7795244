package fetch_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestRefresh(t *testing.T) {
	bubble(t, "a new assignment is looked up at once", func(t *testing.T) {
		c := track(t, newModel(&log{start: 2, end: 9}, &log{start: 2, end: 9}, &log{start: 2, end: 9}, &log{start: 2, end: 9}).source())
		for i, origin := range []fetch.Offset{fetch.At(3), fetch.Earliest(), fetch.Latest(), fetch.Near(1)} {
			c.Assigned(fetch.Claim{TopicPartition: tp(int32(i)), Origin: origin})
		}
		pass(0)
		c.expect(semconv.RecordsLag, 6, 7, 0, 7)
		c.expect(semconv.RecordsLead, 1, 0, 7, 0)
	})

	bubble(t, "a stuck consumer is sampled once per refresh", func(t *testing.T) {
		m := newModel(&log{end: 40})
		c := track(t, m.source())
		c.assignAt(30)
		m.change(func() { *m.logs[0] = log{start: 50, end: 100} })
		pass(2 * interval)
		c.expect(semconv.RecordsLag, 70)
		c.expect(semconv.RecordsLagAvg, 50)
		c.expect(semconv.RecordsLead, -20)
		c.expectOfClient(semconv.RecordsLeadMin, -20)
	})

	bubble(t, "prefetched watermarks only raise the known ones", func(t *testing.T) {
		c := track(t, newModel(&log{start: 10, end: 100}).source())
		c.assignAt(20)
		c.Polled(progress(0, 0, 30, 40))
		c.expect(semconv.RecordsLag, 70)
		c.expect(semconv.RecordsLead, 20)
		c.Polled(progress(0, 15, 31, 200))
		c.expect(semconv.RecordsLag, 169)
		c.expect(semconv.RecordsLead, 16)
	})

	bubble(t, "a late answer undoes neither a poll nor a revoke", func(t *testing.T) {
		m := newModel(&log{end: 100}, &log{end: 100})
		m.delay[0] = time.Second
		c := track(t, m.source())
		c.assignAt(0, 0)
		c.Polled(progress(0, 0, 150, 160))
		c.Revoked(tp(1))
		pass(time.Second)
		c.expect(semconv.RecordsLag, 10)
	})

	bubble(t, "a broker that hangs costs only its own partitions", func(t *testing.T) {
		reported := testkit.ExpectErrors(t, "broker 1")
		m := newModel(&log{end: 10}, &log{end: 10, leader: 1})
		c := track(t, m.source(), otelkafka.WithRefreshInterval(time.Second))
		c.assignAt(0, 0)
		m.change(func() { m.delay[1], m.logs[0].end, m.logs[1].end = time.Hour, 20, 20 })
		pass(11 * time.Second)
		c.expect(semconv.RecordsLag, 20)
		c.expect(semconv.OffsetsAge, 11)
		assert.Equal(t, map[int32]int{0: 12, 1: 4}, m.asked(), "one at a time, each until its deadline")
		assert.Len(t, reported.Containing("broker 1", "deadline"), 1)

		m.change(func() { m.delay[1] = 0 })
		pass(2 * time.Second)
		c.expect(semconv.RecordsLag, 20, 20)
		c.expect(semconv.OffsetsAge, 0)
	})

	bubble(t, "a leader that moves is followed in the same refresh", func(t *testing.T) {
		m := newModel(&log{end: 10})
		c := track(t, m.source())
		c.assignAt(0)
		m.change(func() { *m.logs[0] = log{end: 20, leader: 2} })
		pass(interval)
		c.expect(semconv.RecordsLag, 20)
	})

	// With so many brokers, the new leaders are known before all the old ones have been asked.
	bubble(t, "leaders that move while their offsets are asked for are followed too", func(t *testing.T) {
		const brokers = 200
		logs := make([]*log, brokers)
		for i := range logs {
			logs[i] = &log{leader: int32(i)}
		}
		m := newModel(logs...)
		c := track(t, m.source())
		c.assignAt(make([]int64, brokers)...)
		for end := int64(1); end <= 20; end++ {
			m.change(func() {
				for _, l := range logs {
					l.end, l.leader = end, (l.leader+1)%brokers
				}
			})
			pass(interval)
			c.expect(semconv.RecordsLag, slices.Repeat([]float64{float64(end)}, brokers)...)
		}
	})

	bubble(t, "a polled position without an end offset waits for one", func(t *testing.T) {
		m := newModel(&log{end: 100})
		c := track(t, m.source())
		c.assignAt(50)
		m.change(func() { m.logs[0].end = 200 })
		c.handOver(140)
		c.expect(semconv.RecordsLag, 50)
		pass(interval)
		c.expect(semconv.RecordsLag, 60)
		c.expect(semconv.RecordsLagAvg, 55)
	})

	bubble(t, "a seek shows at once", func(t *testing.T) {
		c := track(t, newModel(&log{start: 5, end: 100}).source())
		c.assignAt(80)
		c.Moved(tp(0), fetch.At(10))
		c.expect(semconv.RecordsLag, 90)
		c.Moved(tp(0), fetch.Earliest())
		pass(0)
		c.expect(semconv.RecordsLag, 95)
		c.Moved(tp(0), fetch.Offset{})
		c.assignAt(80)
		c.expect(semconv.RecordsLag)
	})

	bubble(t, "an interval of 0 turns look-ups off", func(t *testing.T) {
		m := newModel(&log{end: 10})
		track(t, m.source(), otelkafka.WithRefreshInterval(0)).assignAt(0)
		pass(time.Minute)
		assert.Empty(t, m.asked())
	})

	bubble(t, "a cause is reported once a minute", func(t *testing.T) {
		reported := testkit.ExpectErrors(t, "refused")
		track(t, fetch.Source{Offsets: func(context.Context, int32, []fetch.TopicPartition) ([]fetch.Bounds, error) {
			return nil, errors.New("refused")
		}}).assignAt(0)
		pass(119 * time.Second)
		assert.Len(t, reported.Containing(`client "app"`, "refused"), 2)
	})
}

func TestReplacedTopic(t *testing.T) {
	bubble(t, "is absent until the position moves", func(t *testing.T) {
		m := newModel(&log{end: 10})
		c := track(t, m.source())
		c.assignAt(10)
		for _, end := range []int64{3, 12} {
			m.change(func() { m.id, m.logs[0].end = 2, end })
			pass(interval)
			for _, name := range []string{semconv.RecordsLag, semconv.RecordsLead, semconv.RecordsLagMax, semconv.RecordsLeadAvg} {
				assert.Empty(t, c.Collect().Find(name), "end %d", end)
			}
		}
		c.handOver(2)
		c.expect(semconv.RecordsLag, 10)
	})

	bubble(t, "shows by its shorter log where topics have no id", func(t *testing.T) {
		m := newModel(&log{end: 10})
		m.id = 0
		c := track(t, m.source())
		c.assignAt(10)
		m.change(func() { m.logs[0].end = 3 })
		pass(interval)
		c.expect(semconv.RecordsLag)
		c.expect(semconv.RecordsLeadMin)
		c.expect(semconv.AssignedPartitions, 1)
	})

	bubble(t, "is absent while it does not exist", func(t *testing.T) {
		m := newModel(&log{end: 10})
		c := track(t, m.source())
		c.assignAt(5)
		m.change(func() { clear(m.logs) })
		pass(interval)
		c.expect(semconv.RecordsLag)
		c.expectOfClient(semconv.RecordsLagMax)
	})
}

func TestPeek(t *testing.T) {
	bubble(t, "markers at the end are not lag", func(t *testing.T) {
		m := newModel(&log{end: 6, markers: map[int64]bool{5: true, 6: true, 7: true}})
		c := track(t, m.source())
		c.assignAt(5)
		pass(interval)
		c.expect(semconv.RecordsLag, 0)
		c.expect(semconv.RecordsLead, 6)

		m.change(func() { m.logs[0].end = 8 })
		pass(interval)
		c.expect(semconv.RecordsLag, 0)
		c.expect(semconv.RecordsLagMax, 1) // from before the first peek, and never 2

		m.change(func() { m.logs[0].end = 9 })
		pass(10 * interval)
		c.expect(semconv.RecordsLag, 1)
		assert.Len(t, m.peeked(), 3, "once per position")
	})

	bubble(t, "a consumer that moves or is caught up costs no fetch", func(t *testing.T) {
		m := newModel(&log{end: 1000}, &log{end: 10})
		c := track(t, m.source())
		c.assignAt(0, 10)
		for position := range int64(60) {
			c.handOver(position + 1)
			pass(time.Second)
		}
		assert.Empty(t, m.peeked())
	})

	bubble(t, "the option forbids it", func(t *testing.T) {
		m := newModel(&log{end: 6, markers: map[int64]bool{5: true}})
		c := track(t, m.source(), otelkafka.WithRecordLookups(false))
		c.assignAt(5)
		pass(time.Minute)
		c.expect(semconv.RecordsLag, 1)
		assert.Empty(t, m.peeked())
	})

	bubble(t, "partitions take turns within 1 MiB a refresh", func(t *testing.T) {
		logs := make([]*log, 600)
		for i := range logs {
			logs[i] = &log{end: 10}
		}
		m := newModel(logs...)
		track(t, m.source()).assignAt(make([]int64, len(logs))...)
		pass(10 * interval)

		requests, seen := m.peeked(), map[int32]int{}
		require.Len(t, requests, 3)
		for _, reads := range requests {
			var bytes int32
			for _, read := range reads {
				bytes += read.MaxBytes
				seen[read.Partition]++
				assert.Equal(t, 1, seen[read.Partition])
			}
			assert.LessOrEqual(t, bytes, int32(1<<20))
		}
		assert.Len(t, seen, len(logs))
	})

	bubble(t, "one that hangs does not hold lag up", func(t *testing.T) {
		testkit.ExpectErrors(t, "read records", "deadline")
		m := newModel(&log{end: 10})
		source := m.source()
		source.Peek = func(ctx context.Context, _ int32, _ []fetch.Read) ([]fetch.Peek, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		c := track(t, source, otelkafka.WithRefreshInterval(time.Second))
		c.assignAt(10)
		pass(100 * time.Millisecond)
		for end := int64(11); end < 20; end++ {
			m.change(func() { m.logs[0].end = end })
			pass(time.Second)
			c.expect(semconv.RecordsLag, float64(end-10))
		}
	})
}
