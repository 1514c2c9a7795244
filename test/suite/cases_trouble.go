package suite

import (
	"reflect"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func troubleCases() []Case {
	return []Case{
		{Name: "the broker gives -1", Run: unknownStart},
		{Name: "a broker hangs", Setup: Setup{Brokers: 3}, Waits: true, Run: func(s *Scene) { brokerHangs(s, s.Refreshed) }},
		{Name: "a partition leaves a broker that hangs", Setup: Setup{Brokers: 3}, Waits: true, Run: leavesHungBroker},
		{Name: "a broker hangs as the look-ups begin", Setup: Setup{Brokers: 3}, Waits: true, Run: func(s *Scene) { brokerHangs(s, func() {}) }},
		{Name: "a broker that is down is not flooded", Setup: Setup{Brokers: 3}, Waits: true, Run: brokerDown},
		{Name: "a broker comes back at another address", Setup: Setup{Brokers: 3}, Run: brokerMoves},
		{Name: "no broker at start-up", Run: noBroker},
		{Name: "the topic is made again", Needs: NewTopicID, Run: topicReplaced},
		{Name: "a deleted topic stays deleted", Real: true, Setup: Setup{CreateTopics: true}, Waits: true, Run: topicDeleted},
	}
}

// refuseFetches keeps a client where it is, and from learning any watermark.
func (s *Scene) refuseFetches() *kfake.FaultHandle {
	s.Faulty()
	return s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Count: -1, Err: kerr.KafkaStorageError})
}

func unknownStart(s *Scene) {
	tp := s.Log(7)
	s.Commit(s.Group, tp, 3)
	s.refuseFetches()
	s.Fake.ControlKey(int16(kmsg.ListOffsets), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		list, _ := req.(*kmsg.ListOffsetsRequest)
		if list.Topics[0].Partitions[0].Timestamp != -2 {
			return nil, nil, false
		}
		resp := kmsg.NewPtrListOffsetsResponse()
		resp.Version = list.Version
		resp.Topics = []kmsg.ListOffsetsResponseTopic{
			{Topic: tp.Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{kmsg.NewListOffsetsResponseTopicPartition()}},
		}
		return resp, nil, true
	})
	s.Attending = []Consumer{s.Open(s.Config(tp))}
	s.Soon(Lag(4), Lead(), Of(semconv.RecordsLeadMin))
}

// brokerHangs stops the controller, which some clients ask for more than its own partitions.
func brokerHangs(s *Scene, before func()) {
	const hung = Controller
	s.coordinateElsewhere()
	s.Faulty()
	partitions := s.CreateTopic(s.NewName(), nil, 0, 0, 0)
	for _, tp := range partitions {
		require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, tp.Partition))
	}
	// A producer that has written to each leader needs nothing more from the one that hangs.
	producer := s.NewClient(kgo.DisableIdempotentWrite(), kgo.MetadataMaxAge(time.Hour))
	for _, tp := range partitions {
		s.Send(producer, Records(tp, 10))
	}
	s.Take(s.Open(s.Config(partitions...)), 30)
	s.Soon(Lag(0, 0, 0))

	before()
	s.Gates[hung].Hang()
	defer s.Gates[hung].Restore()
	lags := make([]float64, 3)
	for range 3 {
		for _, tp := range partitions {
			if tp.Partition != hung {
				s.Send(producer, Records(tp, 5))
				lags[tp.Partition] += 5
				s.Soon(Lag(lags[tp.Partition]).At(tp))
			}
		}
	}
	s.Stale(Intervals(10))
	s.Soon(Lag().At(partitions[hung]))
	began := time.Now()
	s.Now(Lag(15, 15))
	assert.Less(s.T, time.Since(began), testkit.ByClock(lookup.Deadline, time.Nanosecond), "a collection waits for no broker")

	s.Gates[hung].Restore()
	s.Send(producer, Records(partitions[hung], 7))
	lags[hung] = 7
	s.Soon(Lag(lags...))
	s.Refreshed()
}

// leavesHungBroker is what Kafka does about a frozen broker, whose connections stay open.
func leavesHungBroker(s *Scene) {
	tp := s.StuckAtController()
	s.Refreshes(20) // By now no other connection has been used for a while.
	s.Gates[Controller].Hang()
	defer s.Gates[Controller].Restore()
	s.Stale(Intervals(2))
	require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, 0))
	s.Refreshed()
	s.Now(Lag(5))
}

// Controller is the broker that kfake names as such in a cluster of three.
const Controller = 2

func (s *Scene) coordinateElsewhere() {
	for s.Fake.CoordinatorFor(s.Group) == Controller {
		s.Group = s.NewName()
	}
}

// StuckAtController has a consumer with a lag of 5 there, and its coordinator elsewhere.
func (s *Scene) StuckAtController() fetch.TopicPartition {
	s.coordinateElsewhere()
	s.Faulty()
	tp := s.Log(10)
	require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, Controller))
	s.Commit(s.Group, tp, 5)
	s.Attending = []Consumer{s.Open(s.Config(tp))}
	s.Soon(Lag(5))
	s.Refreshed()
	return tp
}

// MoveController has that broker come back at another address.
func (s *Scene) MoveController() {
	require.NoError(s.T, s.Fake.RemoveNode(Controller))
	_, _, err := s.Fake.AddNode(Controller, 0)
	require.NoError(s.T, err)
}

func brokerDown(s *Scene) {
	s.StuckAtController()
	gate := s.Gates[Controller]
	began, before := time.Now(), gate.Dials()
	gate.Drop()
	s.Stale(Intervals(10))
	dials := gate.Dials() - before
	assert.Less(s.T, dials, 20*max(int(time.Since(began)/Refresh()), 10), "dials, the application's included")
	gate.Restore()
	s.Refreshed()
}

func brokerMoves(s *Scene) {
	tp := s.StuckAtController()
	s.MoveController()
	require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, Controller))
	s.Send(s.NewClient(), Records(tp, 3))
	s.Soon(Lag(8))
	s.Refreshed()
}

func noBroker(s *Scene) {
	s.Faulty()
	cfg := s.Config(s.Log(7))
	s.Gates[0].Drop()
	plain := cfg
	plain.Plain = true
	bare, wantErr := s.Adapter.Open(plain)
	if wantErr == nil {
		bare.Close()
	}
	c, err := s.Adapter.Open(cfg)
	require.Equal(s.T, wantErr == nil, err == nil, "the client gives %v, and the adapter %v", wantErr, err)
	s.Now(Lag(), Lead())

	s.Gates[0].Restore()
	if err != nil {
		require.Equal(s.T, reflect.TypeOf(wantErr), reflect.TypeOf(err))
		assert.Empty(s.T, s.Reader.Collect())
		c = testkit.Must(s.Adapter.Open(cfg))(s.T)
	}
	s.T.Cleanup(c.Close)
	s.Attending = []Consumer{c}
	s.Soon(Lag(7), Assigned(1))
}

func topicReplaced(s *Scene) {
	tp := s.Log(10)
	c := s.Consume(tp, 10)
	s.Soon(Lag(0), Lead(10))

	fault := s.refuseFetches()
	require.NoError(s.T, s.Fake.DeleteTopic(tp.Topic))
	require.NoError(s.T, s.Fake.CreateTopic(tp.Topic, 1, nil))
	s.Send(s.NewClient(), Records(tp, 3))
	lookUps := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Count: -1, Observe: true})
	// Some clients notice, start again by themselves, and then have a valid position.
	absentOrRestarted := func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Subset(t, []float64{3}, points.Find(semconv.RecordsLag).Values())
		assert.Subset(t, []float64{0}, points.Find(semconv.RecordsLead).Values())
	}
	s.Until(absentOrRestarted)
	testkit.Eventually(s.T, func(t *assert.CollectT) { assert.Greater(t, lookUps.Hits(), 6) })
	s.Until(absentOrRestarted)

	fault.Remove()
	if !slices.Contains(s.Adapter.Lacks, Seek) {
		c.Seek(tp, 0)
		s.Soon(Lag(3), Lead(0))
	}
}

func topicDeleted(s *Scene) {
	s.Faulty()
	// The client is left with a full buffer, so that only we ask about the
	// topic. kafka-go would create it again by itself.
	deleted, other := s.Log(0), s.Log(0)
	c := s.Open(s.Config(deleted, other))
	s.Produce(deleted, 1000)
	s.Take(c, 1)
	s.Soon(Lag(999).At(deleted), Lag(0).At(other))
	testkit.Must(s.Admin.DeleteTopic(s.Context(), deleted.Topic))(s.T)
	s.Soon(Lag().At(deleted))
	s.Stale(Intervals(5)) // The age says that a lag is missing.
	topics := testkit.Must(s.Admin.ListTopics(s.Context()))(s.T)
	assert.False(s.T, topics.Has(deleted.Topic))
	assert.True(s.T, topics.Has(other.Topic))
}
