package fetch_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// paced is a consumer whose partitions each get input records in a refresh.
type paced struct {
	tracked
	cluster *model
	input   int64
	log     testkit.Log
}

func newPaced(t *testing.T, input int64, backlogs ...int64) *paced {
	logs := make([]*log, len(backlogs))
	for i, backlog := range backlogs {
		logs[i] = &log{end: backlog, stamp: time.Now()}
	}
	c := &paced{cluster: newModel(logs...), input: input}
	c.tracked = track(t, c.cluster.source(), otelkafka.WithGroupID("g"), c.log.Option())
	c.assignAt(make([]int64, len(logs))...)
	pass(interval / 2)
	return c
}

// run calls work between each two refreshes, with how many times it has been called.
func (c *paced) run(d time.Duration, work func(times int64)) {
	for i := range int64(d / interval) {
		c.cluster.change(func() {
			for _, l := range c.cluster.logs {
				l.end += c.input
			}
		})
		work(i + 1)
		pass(interval)
	}
}

func (c *paced) take(partition int32, from, to int64) {
	c.Polled(fetch.Progress{TopicPartition: tp(partition), First: fetch.At(from), Position: fetch.At(to)})
}

// expectCatchUp is for 10,000 records, on which the application has gained 10 a second for 2 minutes and half a refresh.
func (c *paced) expectCatchUp() {
	c.t.Helper()
	values := c.Collect().Find(semconv.RecordsCatchUpTime).Values()
	require.Len(c.t, values, 1)
	assert.InDelta(c.t, 1000-120-2.5, values[0], 1e-6)
}

func TestCatchUpTime(t *testing.T) {
	bubble(t, "goes by the position of a client that shows nothing else", func(t *testing.T) {
		c := newPaced(t, 50, 10_000)
		c.run(2*time.Minute, func(i int64) { c.take(0, 100*(i-1), 100*i) })
		c.expectCatchUp()

		c.run(30*time.Second, func(int64) {})
		c.expect(semconv.RecordsCatchUpTime)
	})

	bubble(t, "goes by the commit, if records wait in a queue", func(t *testing.T) {
		c := newPaced(t, 50, 10_000)
		c.Committed(tp(0), fetch.At(0))
		c.take(0, 0, 10_000)
		c.run(2*time.Minute, func(i int64) { c.Committed(tp(0), fetch.At(100*i)) })
		c.expectCatchUp()
	})

	bubble(t, "goes by the records that are finished, if one poll has handed over all", func(t *testing.T) {
		c := newPaced(t, 50, 10_000)
		handler := testkit.Must(process.NewTracker(c.Option(), otelkafka.WithClientID("app"), otelkafka.WithGroupID("g")))(t)
		defer func() { assert.NoError(t, handler.Close()) }()
		c.take(0, 0, 10_000)
		c.run(2*time.Minute, func(i int64) {
			_, work := handler.Begin(t.Context(), process.Record{Topic: "t", Offset: 100*i - 1, HasOffset: true})
			work.End(nil)
		})
		c.expectCatchUp()
	})

	bubble(t, "counts a partition that waits for its turn, until it is revoked", func(t *testing.T) {
		c := newPaced(t, 25, 5000, 5000)
		c.run(2*time.Minute, func(i int64) { c.take(0, 100*(i-1), 100*i) })
		c.expectCatchUp()

		c.Revoked(tp(1))
		c.run(interval, func(int64) { c.take(0, 2400, 2500) })
		c.expect(semconv.RecordsCatchUpTime)
	})
}

func TestAClientSaysWhyItFallsBehind(t *testing.T) {
	for partitions, want := range map[int32]string{
		1: "30 records a second arrive, and one consumer does 12; it reads only this one partition, so more consumers will not help",
		6: "30 records a second arrive, and one consumer does 12, so its 6 partitions need 4 consumers",
	} {
		bubble(t, want, func(t *testing.T) {
			c, each := newPaced(t, int64(150/partitions), make([]int64, partitions)...), int64(60/partitions)
			c.run(10*time.Minute, func(i int64) {
				for number := range partitions {
					c.take(number, each*(i-1), each*i)
				}
			})
			assert.Contains(t, c.log.Await(t, "problem", "falling_behind")["msg"], "; "+want)
		})
	}
}
