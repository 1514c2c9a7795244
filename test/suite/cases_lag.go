package suite

import (
	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func lagCases() []Case {
	return []Case{
		{Name: "all handed over", Real: true, Run: func(s *Scene) {
			s.Consume(s.Log(10), 10)
			s.Soon(Lag(0), Lead(10), Assigned(1))
		}},
		{Name: "prefetched records are lag", Real: true, Run: func(s *Scene) {
			tp := s.Log(100)
			s.DeleteRecords(tp, 20)
			s.Consume(tp, 30)
			s.Soon(Lag(50), Lead(30))
		}},
		{Name: "polls stop", Real: true, Run: pollsStop},
		{Name: "a paused partition", Real: true, Needs: Pause, Run: func(s *Scene) {
			tp := s.Log(100)
			s.Consume(tp, 100).Pause(tp)
			s.Soon(Lag(0))
			s.Produce(tp, 500)
			s.Soon(Lag(500), Lead(100))
		}},
		{Name: "retention passes the consumer", Real: true, Run: func(s *Scene) {
			tp := s.Log(100)
			s.Consume(tp, 30)
			s.Soon(Lead(30))
			s.DeleteRecords(tp, 50)
			s.Soon(Lag(70), Lead(-20), Of(semconv.RecordsLeadMin, -20, -20))
		}},
		{Name: "markers and aborted records", Real: true, Run: markersAreNotLag},
		{Name: "open transaction", Real: true, Run: func(s *Scene) {
			tp := s.Log(50)
			s.Transaction(tp, 400)
			committed, all := s.Config(tp), s.Config(tp)
			committed.ReadCommitted, all.Group = true, s.NewName()
			s.Take(s.Open(committed), 50)
			s.Take(s.Open(all), 50)
			s.Refreshed()
			s.Soon(Lag(0).With(semconv.GroupID(committed.Group)), Lag(400).With(semconv.GroupID(all.Group)))
		}},
		{Name: "committed and nothing handed over", Real: true, Run: func(s *Scene) {
			tp := s.Log(7)
			s.Commit(s.Group, tp, 3)
			s.Attending = []Consumer{s.Open(s.Config(tp))}
			s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
				assert.Subset(s.T, []float64{4}, points.Find(semconv.RecordsLag).Values(), "never another value")
				Check(t, points, Lag(4), Lead(3), Of(semconv.RecordsLagAvg, 4))
			})
		}},
		{Name: "new group and an empty partition", Real: true, Run: func(s *Scene) {
			s.Attending = []Consumer{s.Open(s.Config(s.CreateTopic(s.NewName(), nil, 7, 0)...))}
			s.Soon(Lag(7, 0), Lead(0, 0), Assigned(2))
		}},
		{Name: "several topics", Run: func(s *Scene) {
			dotted, plain := s.CreateTopic("a.b", nil, 0, 900), s.CreateTopic("c", nil, 5)
			s.Attending = []Consumer{s.Open(s.Config(dotted[0], plain[0]))}
			s.Soon(Lag(0).At(dotted[0]), Lag(900).At(dotted[1]), Lag(5).At(plain[0]), Lag(0, 5, 900),
				Of(semconv.RecordsLagMax, 900).OfClient().Via(0))
		}},
		{Name: "a seek back", Real: true, Needs: Seek, Run: func(s *Scene) {
			tp := s.Log(100)
			c := s.Consume(tp, 80)
			s.Soon(Lag(20))
			c.Seek(tp, 10)
			s.Soon(Lag(90), Lead(10))
			assert.EqualValues(s.T, 10, s.Take(c, 5)[0].Offset)
			s.Soon(Lag(85))
			s.Refreshed()
			s.Now(Expired(0))
		}},
	}
}

func pollsStop(s *Scene) {
	tp := s.Log(20)
	s.Consume(tp, 10)
	s.Soon(Lag(10))
	s.Produce(tp, 5000)
	s.Soon(Lag(5010), Lead(10), Of(semconv.RecordsLagMax, 5010, 5010))
}

func markersAreNotLag(s *Scene) {
	tp := s.Log(0)
	s.Transaction(tp, 5)(kgo.TryCommit)
	cfg := s.Config(tp)
	cfg.ReadCommitted = true
	c := s.Open(cfg)
	takeMarkers := func(n int) {
		if s.Adapter.DeliversMarkers {
			s.Take(c, n)
		}
	}
	s.Take(c, 5)
	takeMarkers(1)
	s.Soon(Lag(0).Via(1), Lead(6).Via(5)) // Markers count until a look-up has read them.

	s.Transaction(tp, 5)(kgo.TryAbort)
	takeMarkers(6)
	s.Soon(Lag(0).Via(6), Lead(12))

	s.Produce(tp, 1)
	s.Soon(Lag(1), Lead(12))
	s.Take(c, 1)
	s.Soon(Lag(0), Expired(0))
}
