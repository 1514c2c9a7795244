package suite

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

const churnPartitions = 4

func churnCases(a Adapter) []Case {
	var cases []Case
	for i, protocol := range a.Protocols {
		cases = append(cases, Case{Name: "churn " + string(protocol), Setup: Setup{Brokers: 3}, Run: func(s *Scene) {
			churn(s, protocol, rand.New(rand.NewPCG(uint64(i), 7)))
		}})
	}
	return cases
}

// churn lets members come and go while the cluster changes under them. No
// record is taken or committed, so the true position is where each began.
func churn(s *Scene, protocol Protocol, random *rand.Rand) {
	readers := otelkafkatest.NewReaders(2)
	s.Reader = readers[0]
	stop := readAllAlong(s, readers)
	defer stop()

	topics := []string{"kept", "replaced"}
	for _, topic := range topics {
		s.CreateTopic(topic, nil, make([]int, churnPartitions)...)
	}
	anyPartition := func() fetch.TopicPartition {
		return fetch.TopicPartition{Topic: topics[random.IntN(2)], Partition: random.Int32N(churnPartitions)}
	}
	cfg := s.Config()
	cfg.Topics, cfg.Protocol, cfg.Attentive = topics, protocol, true
	join := func() {
		// Some clients refuse to start while a broker is down.
		if c, err := s.Adapter.Open(cfg); err == nil {
			s.T.Cleanup(c.Close)
			s.Attending = append(s.Attending, c)
		}
	}
	var leaving sync.WaitGroup
	leave := func() {
		if len(s.Attending) > 0 {
			leaving.Go(s.Attending[0].Close)
			s.Attending = s.Attending[1:]
		}
	}
	producer := s.NewClient(kgo.DisableIdempotentWrite())
	steps := []func(){
		join, join, leave,
		func() {
			s.Send(producer, Records(fetch.TopicPartition{Topic: "kept", Partition: random.Int32N(churnPartitions)}, 1+random.IntN(9)))
		},
		func() {
			tp := anyPartition()
			require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, random.Int32N(3)))
		},
		func() {
			gate := s.Gates[random.IntN(3)]
			gate.Drop()
			gate.Restore()
		},
		func() {
			require.NoError(s.T, s.Fake.DeleteTopic("replaced"))
			require.NoError(s.T, s.Fake.CreateTopic("replaced", churnPartitions, nil))
		},
	}
	for range 30 {
		steps[random.IntN(len(steps))]()
		for until := time.Now().Add(time.Duration(random.IntN(60)) * time.Millisecond); time.Now().Before(until); time.Sleep(time.Millisecond) {
			for _, c := range s.Attending {
				c.Attend()
			}
		}
	}
	join()
	s.Send(s.NewClient(), Records(fetch.TopicPartition{Topic: "replaced"}, 3))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) { checkTruth(t, s, points, topics) })

	for len(s.Attending) > 0 {
		leave()
	}
	leaving.Wait()
	for _, m := range semconv.Catalogue() {
		if m.Kind != semconv.Histogram {
			s.Now(Of(m.Name))
		}
	}
}

func readAllAlong(s *Scene, readers []*otelkafkatest.Reader) (stop func()) {
	done := make(chan struct{})
	var reading sync.WaitGroup
	for _, reader := range readers {
		reading.Go(func() {
			for {
				for _, lag := range reader.Collect().Find(semconv.RecordsLag) {
					assert.GreaterOrEqual(s.T, lag.Value, 0.0, lag)
				}
				select {
				case <-done:
					return
				case <-time.After(20 * time.Millisecond):
				}
			}
		})
	}
	return func() {
		close(done)
		reading.Wait()
	}
}

// checkTruth compares every series with the broker: one for each partition, and no other.
func checkTruth(t *assert.CollectT, s *Scene, points otelkafkatest.Points, topics []string) {
	var owned float64
	for _, n := range points.Find(semconv.AssignedPartitions).Values() {
		owned += n
	}
	assert.Len(t, points.Find(semconv.AssignedPartitions), len(s.Attending))
	assert.Equal(t, float64(len(topics)*churnPartitions), owned)
	for _, topic := range topics {
		for _, truth := range s.Fake.PartitionInfos(topic) {
			tp := fetch.TopicPartition{Topic: topic, Partition: truth.Partition}
			Check(t, points, Lag(float64(truth.HighWatermark)).At(tp), Lead(0).At(tp))
		}
	}
	assert.Len(t, points.Find(semconv.RecordsLag), len(topics)*churnPartitions)
}
