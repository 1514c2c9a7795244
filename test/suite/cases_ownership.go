package suite

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ownershipCases(a Adapter) []Case {
	cases := []Case{
		{Name: "default ids in two groups", Run: twoGroups},
		{Name: "default ids in one group", Run: func(s *Scene) {
			cfg := s.Config(s.CreateTopic(s.NewName(), nil, 10, 10)...)
			s.Attending = []Consumer{s.Open(cfg), s.Open(cfg)}
			id := s.Adapter.ClientID
			s.Soon(Lag(10).With(semconv.ClientID(id)), Lag(10).With(semconv.ClientID(id+"-2")), Lag(10, 10))
		}},
	}
	for _, protocol := range a.Protocols {
		for _, committed := range []bool{true, false} {
			name := string(protocol) + map[bool]string{true: " with commits", false: " new group"}[committed]
			cases = append(cases,
				Case{Name: "a partition moves, " + name, Real: true, Run: func(s *Scene) { move(s, protocol, committed) }},
				Case{Name: "partitions are lost, " + name, Real: true, Run: func(s *Scene) { loss(s, protocol, committed) }})
		}
	}
	return cases
}

// uneven returns two partitions. The first has the higher lag, and with
// commits the second has the lower lead, so either shows in the client's values.
func uneven(s *Scene, committed bool) (partitions []fetch.TopicPartition, lags, leads []float64) {
	partitions = s.CreateTopic(s.NewName(), nil, 100, 100)
	if !committed {
		s.DeleteRecords(partitions[0], 40)
		s.DeleteRecords(partitions[1], 70)
		return partitions, []float64{60, 30}, []float64{0, 0}
	}
	s.DeleteRecords(partitions[1], 50)
	s.Commit(s.Group, partitions[0], 40)
	s.Commit(s.Group, partitions[1], 70)
	return partitions, []float64{60, 30}, []float64{40, 20}
}

func (s *Scene) member(id string, protocol Protocol, tp fetch.TopicPartition) Consumer {
	cfg := s.Config(tp)
	cfg.Protocol, cfg.Options = protocol, s.Options(otelkafka.WithClientID(id))
	c := s.Open(cfg)
	s.Attending = append(s.Attending, c)
	return c
}

func noPartitionsOf(id string) []Want {
	var wants []Want
	for _, name := range []string{
		semconv.RecordsLag, semconv.RecordsLagAvg, semconv.RecordsLagMax,
		semconv.RecordsLead, semconv.RecordsLeadAvg, semconv.RecordsLeadMin, semconv.OffsetsAge,
	} {
		wants = append(wants, Of(name).With(semconv.ClientID(id)))
	}
	return wants
}

func move(s *Scene, protocol Protocol, committed bool) {
	partitions, lags, leads := uneven(s, committed)
	ofA, ofB := semconv.ClientID("a"), semconv.ClientID("b")
	a := s.member("a", protocol, partitions[0])
	s.Soon(Lag(lags...), Lead(leads...), Assigned(2),
		Of(semconv.RecordsLagMax, slices.Max(lags)).OfClient().Via(lags...), Of(semconv.RecordsLeadMin, slices.Min(leads)).OfClient().Via(leads...))

	b := s.member("b", protocol, partitions[0])
	var kept int
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		kept = slices.Index(lags, Value(t, points.Find(semconv.RecordsLag, ofA)))
		require.GreaterOrEqual(t, kept, 0)
		Check(t, points, Assigned(1, 1), Lag(lags[1-kept]).With(ofB))
	})
	s.CatchUp(b, partitions[1-kept])
	s.Soon(Lag(lags[kept]).With(ofA), Lag(0).At(partitions[1-kept]),
		Of(semconv.RecordsLagMax, lags[kept], lags[kept]).With(ofA), Of(semconv.RecordsLeadMin, leads[kept], leads[kept]).With(ofA))

	require.NoError(s.T, b.Commit(s.Context()))
	a.Close()
	s.Now(append(noPartitionsOf("a"), Assigned().With(ofA))...)

	// A closing member may rejoin once before it leaves. What b took in that
	// short generation would be uncommitted, and so unread again in the next.
	s.Attending = []Consumer{b}
	s.Soon(Assigned(2), Lag(lags[kept]).At(partitions[kept]), Lag(0).At(partitions[1-kept]))
	s.CatchUp(b, partitions[kept])
	s.Soon(Lag(0, 0), Assigned(2))
}

func loss(s *Scene, protocol Protocol, committed bool) {
	partitions, lags, _ := uneven(s, committed)
	s.member("a", protocol, partitions[0])
	s.Soon(Lag(lags...), Assigned(2))

	if s.Fake == nil {
		// A real broker lets the member back in at once, here beside another.
		s.Evict(s.Group, protocol)
		s.member("b", protocol, partitions[0])
		s.Soon(Assigned(1, 1), Lag(lags[0]).At(partitions[0]), Lag(lags[1]).At(partitions[1]))
		return
	}
	keepOut := s.keepOut()
	s.Evict(s.Group, protocol)
	s.Soon(append(noPartitionsOf("a"), Assigned(0))...)
	keepOut.Remove()
	s.Soon(Lag(lags...), Assigned(2))
}

func twoGroups(s *Scene) {
	tp := s.Log(30)
	first, second := s.Config(tp), s.Config(tp)
	second.Group = s.NewName()
	closing := s.Open(first)
	s.Take(closing, 20)
	s.Take(s.Open(second), 10)
	id := semconv.ClientID(s.Adapter.ClientID)
	s.Soon(Lag(10).With(id, semconv.GroupID(first.Group)), Lag(20).With(id, semconv.GroupID(second.Group)))
	closing.Close()
	s.Now(Lag(20))
}

// keepOut refuses every member that tries to join.
func (s *Scene) keepOut() *kfake.FaultHandle {
	return s.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.JoinGroup, kmsg.ConsumerGroupHeartbeat}, TopLevel: true, Count: -1, Err: kerr.CoordinatorLoadInProgress,
		When: func(req kmsg.Request) bool {
			heartbeat, ok := req.(*kmsg.ConsumerGroupHeartbeatRequest)
			return !ok || heartbeat.MemberEpoch == 0
		},
	})
}
