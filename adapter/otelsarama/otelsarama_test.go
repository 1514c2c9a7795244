package otelsarama_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestSuite(t *testing.T)        { suite.Run(t, saramadriver.Adapter()) }
func TestSuiteRelayed(t *testing.T) { suite.Run(t, saramadriver.Relayed()) }

var newScene = suite.Scenes(saramadriver.Adapter())

type (
	session = sarama.ConsumerGroupSession
	claim   = sarama.ConsumerGroupClaim
)

// serve runs h in group until the test ends.
func serve(t *testing.T, group sarama.ConsumerGroup, topic string, h sarama.ConsumerGroupHandler) {
	var serving sync.WaitGroup
	serving.Go(func() {
		for !errors.Is(group.Consume(context.Background(), []string{topic}, h), sarama.ErrClosedConsumerGroup) {
			time.Sleep(10 * time.Millisecond)
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, group.Close())
		serving.Wait()
	})
}

func newGroup(s *suite.Scene, cfg *sarama.Config) sarama.ConsumerGroup {
	return testkit.Must(otelsarama.NewConsumerGroup(s.Brokers, s.Group, cfg, s.Options(otelkafka.WithClientID("app"))...))(s.T)
}

// taking returns a handler that takes n messages from each claim, and then is stuck.
func taking(n int) saramadriver.Handler {
	return saramadriver.Handler{OnClaim: func(s session, c claim) error {
		for range n {
			<-c.Messages()
		}
		<-s.Context().Done()
		return nil
	}}
}

type dropKey struct{}

func (dropKey) OnConsume(m *sarama.ConsumerMessage) { m.Key = nil }

func TestTheHandlerGetsSaramasOwnClaimAndConfigIsUntouched(t *testing.T) {
	s := newScene(t)
	tp := s.Log(1000)
	cfg := saramadriver.Config(s.Config())
	cfg.Consumer.Interceptors = append(make([]sarama.ConsumerInterceptor, 0, 4), dropKey{})
	claims := make(chan claim, 1)
	serve(t, newGroup(s, cfg), tp.Topic, saramadriver.Handler{OnClaim: func(s session, c claim) error {
		claims <- c
		<-s.Context().Done()
		return nil
	}})
	c := <-claims
	assert.Implements(t, (*sarama.PartitionConsumer)(nil), c)
	assert.Equal(t, []sarama.ConsumerInterceptor{dropKey{}, nil}, cfg.Consumer.Interceptors[:2])

	for taken := 0; taken < 700; taken += 100 {
		testkit.Eventually(t, func(t *assert.CollectT) { assert.Len(t, c.Messages(), cfg.ChannelBufferSize) })
		s.Soon(suite.Lag(float64(1000 - taken)))
		for range 100 {
			assert.Nil(t, (<-c.Messages()).Key)
		}
	}
}

func TestPositionWhenSaramaOffersAMessageTwice(t *testing.T) {
	for name, buffer := range map[string]int{"no buffer": 0, "one": 1, "some": 5} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cfg := saramadriver.Config(s.Config())
			cfg.ChannelBufferSize, cfg.Consumer.MaxProcessingTime = buffer, time.Millisecond
			serve(t, newGroup(s, cfg), s.Log(100).Topic, taking(30))
			s.Soon(suite.Lag(70).Via(100))
			s.Refreshed()
			s.Refreshed()
			s.Now(suite.Lag(70), suite.Lead(30))
		})
	}
}

// holdFirst keeps the first message between our interceptor and the channel.
type holdFirst struct{ reached, release chan struct{} }

func (h holdFirst) OnConsume(m *sarama.ConsumerMessage) {
	if m.Offset == 0 {
		close(h.reached)
		<-h.release
	}
}

func TestPositionRecoversFromAMessageThatWasSlowToArrive(t *testing.T) {
	s := newScene(t)
	hold := holdFirst{make(chan struct{}), make(chan struct{})}
	cfg := saramadriver.Config(s.Config())
	cfg.Consumer.Interceptors = []sarama.ConsumerInterceptor{hold}
	serve(t, newGroup(s, cfg), s.Log(10).Topic, taking(0))
	<-hold.reached
	s.Refreshed()
	close(hold.release)
	s.Soon(suite.Lag(10), suite.Lead(0))
}

func TestRevokeIncludesTheDrain(t *testing.T) {
	for _, protocol := range saramadriver.Adapter().Protocols {
		t.Run(string(protocol), func(t *testing.T) {
			s := newScene(t)
			cfg := s.Config(s.CreateTopic("t", nil, 0, 0)...)
			cfg.Protocol, cfg.Plain = protocol, true
			release := make(chan struct{})
			serve(t, newGroup(s, saramadriver.Config(cfg)), "t", saramadriver.Handler{OnClaim: func(_ session, c claim) error {
				<-c.Messages() // There are none, so this waits for the revoke.
				<-release
				return nil
			}})
			s.Soon(suite.Lag(0, 0))
			s.Open(cfg)

			var running float64
			s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
				running = suite.Value(t, points.Find(semconv.TasksCallbackActiveTime, semconv.CallbackKey.String("revoked")))
				assert.Greater(t, running, 400.0)
			})
			close(release)
			s.Soon(suite.Lag(0), suite.Assigned(1), suite.Of(semconv.TasksCallbackActiveTime))
			revoked := s.Reader.Collect().Find(semconv.TasksRevokedLatency)
			assert.Greater(t, suite.Value(t, revoked), running)
			assert.EqualValues(t, 1, revoked[0].Count)
		})
	}
}

func TestAStuckHandlerThatIsEvictedLosesItsSeries(t *testing.T) {
	s := newScene(t)
	release := make(chan struct{})
	serve(t, newGroup(s, saramadriver.Config(s.Config())), s.Log(5).Topic, saramadriver.Handler{OnClaim: func(session, claim) error {
		<-release
		return nil
	}})
	defer close(release)
	s.Soon(suite.Lag(5))
	s.Evict(s.Group, suite.Eager)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Lag(), suite.Assigned(0))
		callback := map[bool]string{true: "lost", false: "revoked"}[saramadriver.Newest]
		assert.Len(t, points.Find(semconv.TasksCallbackActiveTime, semconv.CallbackKey.String(callback)), 1)
	})
}

func TestHandlersAlone(t *testing.T) {
	s := newScene(t)
	cfg := saramadriver.Config(s.Config())
	monitor := testkit.Must(otelsarama.NewMonitor(s.Brokers, "", cfg, s.Options()...))(t)
	for topic, records := range map[string]int{"a": 1000, "b": 20} {
		s.CreateTopic(topic, nil, records)
		serve(t, testkit.Must(sarama.NewConsumerGroup(s.Brokers, topic, cfg))(t), topic, monitor.WrapHandler(taking(10)))
	}
	s.Soon(suite.Lag(990, 10).Via(1000), suite.Lead(10, 10).Via(0), suite.Assigned(2))
	require.NoError(t, monitor.Close())
	s.Now(suite.Lag())
}

func TestARelayedClaimCanStillBePaused(t *testing.T) {
	s := newScene(t)
	cfg := saramadriver.Config(s.Config())
	inner := testkit.Must(sarama.NewConsumerGroup(s.Brokers, s.Group, cfg))(t)
	claims := make(chan claim, 1)
	serve(t, testkit.Must(otelsarama.WrapConsumerGroup(inner, s.Brokers, s.Group, cfg, s.Options()...))(t), s.Log(10).Topic,
		saramadriver.Handler{OnClaim: func(s session, c claim) error {
			claims <- c
			<-s.Context().Done()
			return nil
		}})
	source, ok := (<-claims).(sarama.PartitionConsumer)
	require.True(t, ok)
	<-source.Messages()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Positive(t, suite.Value(t, points.Find(semconv.PartitionStalledTime)))
	})
	source.Pause()
	s.Now(suite.Lag(9), suite.Of(semconv.PartitionStalledTime, 0))
}

func TestWithoutAddressesLagComesFromSarama(t *testing.T) {
	s := newScene(t)
	inner := testkit.Must(sarama.NewConsumerGroup(s.Brokers, s.Group, saramadriver.Config(s.Config())))(t)
	serve(t, testkit.Must(otelsarama.WrapConsumerGroup(inner, nil, s.Group, nil, s.Options()...))(t), s.Log(30).Topic, taking(10))
	s.Soon(suite.Lag(20).Via(30), suite.Lead())
}

func TestTheApplicationsClientStaysOpen(t *testing.T) {
	s := newScene(t)
	tp := s.Log(30)
	cfg := saramadriver.Config(s.Config())
	cfg.Metadata.Full = false
	client := testkit.Must(sarama.NewClient(s.Brokers, cfg))(t)
	t.Cleanup(func() { assert.NoError(t, client.Close(), "it was still open") })
	serve(t, testkit.Must(otelsarama.NewConsumerGroupFromClient(s.Group, client, s.Options()...))(t), tp.Topic, taking(10))
	s.Soon(suite.Lag(20).Via(30), suite.Lead(10).Via(0))
}

func TestPartitionConsumers(t *testing.T) {
	for _, relayed := range []bool{false, true} {
		t.Run(map[bool]string{true: "relayed", false: "intercepted"}[relayed], func(t *testing.T) {
			s := newScene(t)
			tp, cfg := s.Log(1000), saramadriver.Config(s.Config())
			var c sarama.Consumer
			if relayed {
				c = testkit.Must(otelsarama.WrapConsumer(testkit.Must(sarama.NewConsumer(s.Brokers, cfg))(t), s.Brokers, cfg, s.Options()...))(t)
			} else {
				c = testkit.Must(otelsarama.NewConsumer(s.Brokers, cfg, s.Options()...))(t)
			}
			for _, start := range []int64{80, 10} {
				partition := testkit.Must(c.ConsumePartition(tp.Topic, 0, start))(t)
				_, err := c.ConsumePartition(tp.Topic, 0, 0)
				require.ErrorContains(t, err, "already being consumed")
				s.Soon(suite.Lag(float64(1000-start)), suite.Assigned(1))
				assert.Equal(t, start, (<-partition.Messages()).Offset)
				s.Soon(suite.Lag(float64(999-start)), suite.Lead(float64(start+1)))
				require.NoError(t, partition.Close())
				s.Now(suite.Lag(), suite.Assigned(0))
			}
			_, err := c.ConsumePartition(tp.Topic, 0, 5000)
			require.ErrorIs(t, err, sarama.ErrOffsetOutOfRange)
			s.Now(suite.Assigned(0))
			require.NoError(t, c.Close())
			s.Now(suite.Assigned())
		})
	}
}

func TestBadArgumentsLeaveNothingRegistered(t *testing.T) {
	s := newScene(t)
	bad := sarama.NewConfig()
	bad.ChannelBufferSize = -1
	for want, build := range map[string]func() error{
		"WithWindow": func() error {
			_, err := otelsarama.NewConsumerGroup(s.Brokers, "g", nil, s.Options(otelkafka.WithWindow(0))...)
			return err
		},
		"ChannelBufferSize": func() error { _, err := otelsarama.NewMonitor(s.Brokers, "g", bad, s.Options()...); return err },
		"broker address":    func() error { _, err := otelsarama.NewConsumer(nil, nil, s.Options()...); return err },
		"group is nil":      func() error { _, err := otelsarama.WrapConsumerGroup(nil, nil, "g", nil); return err },
		"consumer is nil":   func() error { _, err := otelsarama.WrapConsumer(nil, nil, nil); return err },
		"client is nil":     func() error { _, err := otelsarama.NewConsumerGroupFromClient("g", nil); return err },
	} {
		require.ErrorContains(t, build(), want)
	}
	assert.Empty(t, s.Reader.Collect())
}
