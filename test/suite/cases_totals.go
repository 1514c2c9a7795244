package suite

import (
	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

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
		{Name: "whole rebalances", Real: true, Run: func(s *Scene) {
			tp := s.CreateTopic(UniqueName(), nil, 0, 0)[0]
			ofA := semconv.ClientID("a")
			s.member("a", Eager, tp)
			s.Soon(Assigned(2), Of(semconv.RebalanceTotal, 1))
			s.member("b", Eager, tp)
			s.Soon(Assigned(1, 1), Of(semconv.RebalanceTotal, 2, 1))
			assert.EqualValues(s.T, 2, s.Reader.Collect().Find(semconv.RebalanceLatency, ofA)[0].Count)
		}},
	}
}
