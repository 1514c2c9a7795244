package suite

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func restoreCases() []Case {
	return []Case{
		{Name: "a changelog is restored to the end that it had", Real: true, Waits: true, Run: restore},
		{Name: "a changelog that ends with a marker is restored", Real: true, Needs: SkipsAborted, Run: func(s *Scene) {
			tp := s.Log(0)
			s.Transaction(tp, 5)(kgo.TryCommit)
			c := s.openChangelog(tp)
			s.Take(c, 5)
			s.Polling = []Consumer{c}
			s.Soon(restoring(5, 0)...)
		}},
		{Name: "no other topic has a restore", Run: func(s *Scene) {
			s.Consume(s.Log(10), 4)
			s.Soon(Lag(6), Of(semconv.RestoreTotal), Of(semconv.RestoreRemainingRecordsTotal), Of(semconv.RestoreRemainingTime))
		}},
	}
}

func (s *Scene) openChangelog(tp fetch.TopicPartition) Consumer {
	cfg := s.Config(tp)
	cfg.Options = s.Options(otelkafka.WithChangelog(true))
	return s.Open(cfg)
}

func restoring(restored, left float64) []Want {
	return []Want{Of(semconv.RestoreTotal, restored), Of(semconv.RestoreRemainingRecordsTotal, left).ViaAny()}
}

func restore(s *Scene) {
	const rows = 5000
	tp, _ := s.aged(map[string]string{"retention.ms": "86400000"}, rows, time.Hour)
	c := s.openChangelog(tp)
	s.Take(c, 100)
	// Lead shows that a poll or a look-up has fixed the end. What is written before that is part of the restore.
	s.Soon(append(restoring(100, rows-100), Lag(rows-100).Via(rows), Lead(100).Via(0))...)
	s.Produce(tp, 50)
	s.Soon(append(restoring(100, rows-100), Lag(rows-50),
		Of(semconv.RestoreRemainingTime), Of(semconv.RecordsLagTime), Of(semconv.RecordsLeadTime))...)

	taken := 100
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		taken += len(s.Take(c, 1))
		assert.Positive(t, Value(t, points.Find(semconv.RestoreRemainingTime)))
	})
	s.Take(c, rows+20-taken)
	s.Soon(append(restoring(rows, 0), Of(semconv.RestoreRemainingTime, 0).ViaAny(), Lag(30).Via(rows))...)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Less(t, Value(t, points.Find(semconv.RecordsLagTime)), time.Minute.Seconds())
		assert.NotEmpty(t, points.Find(semconv.RecordsLeadTime))
	})
}
