package suite

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// retentionCases are about the time left until retention deletes unread records.
func retentionCases() []Case {
	return []Case{
		{Name: "records arrive stamped in the past", Real: true, Waits: true, Run: stampedInThePast},
		{Name: "retention by size closes in", Real: true, Waits: true, Run: sizeClosesIn},
		{Name: "retention by size and a consumer that keeps up", Real: true, Waits: true, Run: sizeAndKeepingUp},
		{Name: "retention by size and compressed records", Real: true, Run: func(s *Scene) { sizeInTheLog(s, 400, recordSize, 400) }},
		{Name: "retention by size and a small backlog", Real: true, Run: func(s *Scene) { sizeInTheLog(s, 20, recordSize, 5) }},
		{Name: "retention by size and tiny records", Real: true, Run: func(s *Scene) { sizeInTheLog(s, 6000, 10, 2000) }},
		{Name: "retention by size and no peeks", Run: sizeWithoutPeeks},
		{Name: "records wait behind an open transaction", Real: true, Waits: true, Run: behindTransaction},
		{Name: "the broker stamps the records", Real: true, OnlyReal: true, Run: brokerStamps},
	}
}

var anHour = map[string]string{"retention.ms": "3600000"}

func stampedInThePast(s *Scene) {
	tp := s.CreateTopic(s.NewName(), anHour, 0)[0]
	c := s.Open(s.Config(tp))
	s.Attending = []Consumer{c}
	s.Soon(Lag(0), Of(semconv.RecordsLeadTime, 3600))
	s.Attending = nil

	began, lagging, margin := time.Now(), 0, Intervals(400)
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		s.ProduceAt(tp, 5, time.Now().Add(margin-time.Hour))
		s.Take(c, 1)
		points := s.Reader.Collect()
		if Value(t, points.Find(semconv.RecordsLag)) > 0 {
			left := Value(t, points.Find(semconv.RecordsLeadTime))
			assert.LessOrEqual(s.T, left, margin.Seconds())
			assert.GreaterOrEqual(s.T, left, (margin-time.Since(began)).Seconds()-0.01)
			lagging++
		}
		assert.Greater(t, lagging, 20)
		assert.Greater(t, time.Since(began), Intervals(3))
	})
}

const (
	sizeLimit  = 1 << 20 // Kafka's segments are no smaller.
	recordSize = 2000
)

func (s *Scene) limitedBySize() fetch.TopicPartition {
	limit := strconv.Itoa(sizeLimit)
	return s.CreateTopic(s.NewName(), map[string]string{"retention.ms": "604800000", "retention.bytes": limit, "segment.bytes": limit}, 0)[0]
}

// flow returns what keeps 20 records flowing into tp in each refresh interval, up to total, and gives the number so far.
func (s *Scene) flow(tp fetch.TopicPartition) func(total int) (written int) {
	began, written := time.Now(), 0
	return func(total int) int {
		due := min(int(time.Since(began)/(Refresh()/20))+2-written, 40, total-written)
		s.Send(s.Client, Incompressible(tp, max(due, 0), recordSize))
		written += max(due, 0)
		if s.Fake != nil {
			s.Fake.ApplyRetention()
		}
		return written
	}
}

func sizeClosesIn(s *Scene) {
	tp := s.limitedBySize()
	s.Send(s.Client, Incompressible(tp, 10, recordSize))
	s.Consume(tp, 1)
	write := s.flow(tp)

	const nearlyFull = sizeLimit * 93 / 100 / recordSize
	var highest float64
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		if write(nearlyFull) < nearlyFull {
			highest = max(highest, Value(t, points.Find(semconv.RecordsLeadTime)))
			t.FailNow()
		}
	})
	assert.Positive(s.T, highest)

	// Nothing more arrives, and nothing can have been deleted yet. The time is up all the same.
	unread := s.End(tp) - 1
	s.Soon(Lag(float64(unread)).ViaAny(), Lead(1), Of(semconv.RecordsLeadTime, 0).ViaAny())
	assert.InEpsilon(s.T, float64(unread*recordSize)/sizeLimit, Value(s.T, s.Reader.Collect().Find(semconv.RetentionSizeRatio)), 0.05)

	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		write(math.MaxInt)
		Check(s.T, points, Of(semconv.RecordsLeadTime, 0))
		assert.Negative(t, Value(t, points.Find(semconv.RecordsLead)))
	})
}

func sizeAndKeepingUp(s *Scene) {
	tp := s.limitedBySize()
	c := s.Open(s.Config(tp))
	s.Produce(tp, 1)
	s.Take(c, 1)
	write, taken := s.flow(tp), 0
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		written := write(math.MaxInt)
		s.Take(c, written-taken)
		taken = written
		assert.Greater(t, written*recordSize, sizeLimit*22/10)
		points := s.Reader.Collect()
		assert.Less(t, Value(t, points.Find(semconv.RecordsLead)), float64(written-100), "the log's start has moved")
		assert.InDelta(t, Intervals(150).Seconds(), Value(t, points.Find(semconv.RecordsLeadTime)), Intervals(147).Seconds())
	})
	s.Soon(Lag(0).ViaAny(), Of(semconv.RetentionSizeRatio, 0).ViaAny())
	if testkit.OnFakeClock() { // Only there is the flow even. At 40 kB an interval, nine tenths of the limit last 23.
		assert.InEpsilon(s.T, Intervals(23).Seconds(), Value(s.T, s.Reader.Collect().Find(semconv.RecordsLeadTime)), 0.15)
	}
}

// compressed fills a topic with records that shrink to about a fifth, in batches of up to perBatch.
func (s *Scene) compressed(n, size, perBatch int) fetch.TopicPartition {
	tp := s.limitedBySize()
	records := Incompressible(tp, n, size)
	for _, r := range records {
		clear(r.Value[size/5:])
	}
	producer := s.NewClient(kgo.ProducerBatchCompression(kgo.GzipCompression()), kgo.ManualFlushing())
	for batch := range slices.Chunk(records, perBatch) {
		for _, r := range batch {
			producer.Produce(s.T.Context(), r, func(_ *kgo.Record, err error) { assert.NoError(s.T, err) })
		}
		require.NoError(s.T, producer.Flush(s.Context()))
	}
	return tp
}

// sizeInTheLog wants the bytes that the broker says it has, and at no time those before compression.
func sizeInTheLog(s *Scene, n, size, perBatch int) {
	tp := s.compressed(n, size, perBatch)
	var stored float64
	testkit.Must(s.Admin.DescribeAllLogDirs(s.Context(), kadm.TopicsSet{tp.Topic: {tp.Partition: {}}}))(s.T).Each(func(dir kadm.DescribedLogDir) {
		stored = max(stored, float64(dir.Size()))
	})
	s.Consume(tp, 1)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		ratio := Value(t, points.Find(semconv.RetentionSizeRatio))
		if slices.Equal(points.Find(semconv.RecordsLag).Values(), []float64{float64(n - 1)}) {
			assert.InEpsilon(s.T, stored*float64(n-1)/float64(n)/sizeLimit, ratio, 0.2, "batches differ, and only some are measured")
		} else {
			t.FailNow()
		}
	})
}

// sizeWithoutPeeks has a backlog that would be past the limit, if it were not compressed.
func sizeWithoutPeeks(s *Scene) {
	cfg := s.Config(s.compressed(600, recordSize, 200))
	cfg.Options = s.Options(otelkafka.WithRecordLookups(false))
	s.Take(s.Open(cfg), 1)
	s.Soon(Lag(599), Of(semconv.RetentionUnknownPartitions, 0))
	s.Refreshes(2)
	s.Now(Of(semconv.RetentionSizeRatio), Of(semconv.RecordsLeadTime))
	assert.Empty(s.T, s.Reader.Collect().Find(semconv.ProblemLevel, semconv.ProblemKey.String("loss_near")))
}

func behindTransaction(s *Scene) {
	tp, written := s.CreateTopic(s.NewName(), anHour, 0)[0], time.Now().Add(Intervals(450)-time.Hour)
	records := Records(tp, 800)
	for _, r := range records {
		r.Timestamp = written
	}
	opened := time.Now()
	end := s.TransactionOf(records)
	cfg := s.Config(tp)
	cfg.ReadCommitted = true
	s.Polling = []Consumer{s.Open(cfg)}
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		atMost := 3600.001 - time.Since(written).Seconds()
		points := s.Reader.Collect()
		left, open := Value(t, points.Find(semconv.RecordsLeadTime)), Value(t, points.Find(semconv.TransactionStalledTime))
		Check(s.T, points, Lag(0), Stalled(0))
		assert.LessOrEqual(s.T, left, atMost)
		assert.GreaterOrEqual(s.T, left, 3599.999-time.Since(written).Seconds())
		assert.Less(s.T, open, time.Since(opened).Seconds())
		assert.Greater(t, open, Intervals(10).Seconds())
	})

	s.Polling = nil
	end(kgo.TryCommit)
	s.Soon(Lag(801), Of(semconv.TransactionStalledTime, 0))
}

func brokerStamps(s *Scene) {
	tp := s.CreateTopic(s.NewName(), map[string]string{"retention.ms": "3600000", "message.timestamp.type": "LogAppendTime"}, 0)[0]
	before := time.Now().Truncate(time.Millisecond)
	s.ProduceAt(tp, 10, before.Add(-3*time.Hour))
	after := time.Now()
	s.Consume(tp, 1)
	s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
		atLeast := time.Since(after).Seconds() - 0.002
		points := s.Reader.Collect()
		waited, left := Value(t, points.Find(semconv.RecordsLagTime)), Value(t, points.Find(semconv.RecordsLeadTime))
		assert.GreaterOrEqual(s.T, waited, atLeast)
		assert.LessOrEqual(s.T, waited, time.Since(before).Seconds())
		assert.InDelta(s.T, 3600, waited+left, 1e-6)
		assert.Greater(t, waited, 2.0)
	})
}
