package suite

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func totalsCases() []Case {
	return []Case{
		{Name: "records and bytes consumed", Real: true, Run: func(s *Scene) {
			tp := s.Log(0)
			records := Records(tp, 600)
			records[0].Headers = []kgo.RecordHeader{{Key: "abc", Value: []byte("de")}}
			s.Send(s.Client, records)
			c := s.Consume(tp, 30)
			s.Soon(Of(semconv.RecordsConsumedTotal, 30).With(semconv.Topic(tp.Topic)), Of(semconv.BytesConsumedTotal, 305))
			s.Take(c, 570)
			s.Soon(Of(semconv.RecordsConsumedTotal, 600), Of(semconv.BytesConsumedTotal, 6005))
		}},
		{Name: "a backlog that is read at full speed is counted exactly", Run: func(s *Scene) {
			tp := s.Log(6000)
			s.Consume(tp, 5000)
			s.Soon(Lag(1000), Lead(5000), Of(semconv.RecordsConsumedTotal, 5000), Of(semconv.BytesConsumedTotal, 50_000))
		}},
		{Name: "a short job's totals are in the last export", Real: true, Run: func(s *Scene) {
			tp := s.Log(885)
			s.Commit(s.Group, tp, 10)
			s.DeleteRecords(tp, 810)
			cfg := s.Config(tp)
			cfg.Options = []otelkafka.Option{s.Reader.Option()} // The job is over before its first refresh.
			c := s.Open(cfg)
			s.Take(c, 75)
			require.NoError(s.T, c.Commit(s.Context()))
			c.Close()
			s.Now(Expired(800), Of(semconv.RecordsConsumedTotal, 75), Of(semconv.RebalanceTotal, 1), Lag())
		}},
		{Name: "a consumer that takes another's place continues its totals", Run: func(s *Scene) {
			tp := s.Log(30)
			first := s.Consume(tp, 20)
			require.NoError(s.T, first.Commit(s.Context()))
			first.Close()
			s.Consume(tp, 10)
			s.Soon(Of(semconv.RecordsConsumedTotal, 30), Of(semconv.RebalanceTotal, 2))
		}},
		{Name: "whole rebalances", Real: true, Run: func(s *Scene) {
			tp := s.CreateTopic(s.NewName(), nil, 0, 0)[0]
			ofA := semconv.ClientID("a")
			s.member("a", Eager, tp)
			s.Soon(Assigned(2), Of(semconv.RebalanceTotal, 1))
			s.member("b", Eager, tp)
			s.Soon(Assigned(1, 1), Of(semconv.RebalanceTotal, 2, 1))
			assert.EqualValues(s.T, 2, s.Reader.Collect().Find(semconv.RebalanceLatency, ofA)[0].Count)
		}},
	}
}
