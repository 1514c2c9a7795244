//go:build cgo

package otelconfluent_test

import (
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestSuite(t *testing.T) { suite.Run(t, confluentdriver.Adapter()) }

var newScene = suite.Scenes(confluentdriver.Adapter())

func newConsumer(s *suite.Scene, more kafka.ConfigMap) (*otelconfluent.Consumer, suite.Consumer) {
	cfg := confluentdriver.Config(s.Config())
	maps.Copy(*cfg, more)
	given := maps.Clone(*cfg)
	c := testkit.Must(otelconfluent.NewConsumer(cfg, s.Options()...))(s.T)
	assert.Equal(s.T, given, *cfg)
	driven := confluentdriver.Drive(c)
	s.T.Cleanup(driven.Close)
	return c, driven
}

func at(topic string, partition int32, offset kafka.Offset) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: &topic, Partition: partition, Offset: offset}
}

func TestManualAssign(t *testing.T) {
	s := newScene(t)
	partitions := s.CreateTopic("t", nil, 10, 20, 30)
	s.Commit(s.Group, partitions[1], 5)
	c, _ := newConsumer(s, nil)
	require.NoError(t, c.Assign([]kafka.TopicPartition{at("t", 0, 4), at("t", 1, kafka.OffsetStored), at("t", 2, kafka.OffsetEnd)}))
	s.Soon(suite.Lag(6, 15, 0), suite.Assigned(3))

	require.NoError(t, c.Assign([]kafka.TopicPartition{at("t", 0, 1)}))
	s.Soon(suite.Lag(9))
	assert.EqualValues(t, 1, testkit.Must(c.ReadMessage(testkit.Patience))(t).TopicPartition.Offset)
	s.Soon(suite.Lag(8))

	testkit.Must(c.SeekPartitions([]kafka.TopicPartition{at("t", 0, kafka.OffsetBeginning)}))(t)
	s.Soon(suite.Lag(10))
	s.Refreshed()
	s.Now(suite.Lag(10))
	require.NoError(t, c.Unassign())
	s.Now(suite.Lag(), suite.Assigned(0))
}

// In a burst a poll first asks without waiting, and must not go on to wait if that has served a rebalance.
func TestAPollReturnsOnceItHasServedARebalance(t *testing.T) {
	s := newScene(t)
	c, _ := newConsumer(s, nil)
	served := false
	require.NoError(t, c.Subscribe(s.Log(0).Topic, func(*kafka.Consumer, kafka.Event) error { served = true; return nil }))
	testkit.Eventually(t, func(t *assert.CollectT) {
		groups, _ := s.Admin.DescribeGroups(s.Context(), s.Group)
		assert.Equal(t, "Stable", groups[s.Group].State)
	})
	began := time.Now()
	c.PretendBurst()
	assert.Nil(t, c.Poll(int(testkit.Patience.Milliseconds())))
	assert.True(t, served)
	assert.Less(t, time.Since(began), testkit.Patience)
}

func TestACallbackThatPicksItsOwnOffsets(t *testing.T) {
	s := newScene(t)
	tp := s.Log(10)
	s.Commit(s.Group, tp, 2)
	c, driven := newConsumer(s, nil)
	require.NoError(t, c.Subscribe(tp.Topic, func(handle *kafka.Consumer, event kafka.Event) error {
		if _, ok := event.(kafka.AssignedPartitions); ok {
			return handle.Assign([]kafka.TopicPartition{at(tp.Topic, 0, 7)})
		}
		return handle.Unassign()
	}))
	s.Attending = []suite.Consumer{driven}
	s.Soon(suite.Lag(3))
}

func TestAConsumerStuckPastItsPollIntervalLosesItsPartitions(t *testing.T) {
	s := newScene(t)
	c, driven := newConsumer(s, kafka.ConfigMap{"session.timeout.ms": 1000, "max.poll.interval.ms": 1500})
	require.NoError(t, c.Subscribe(s.Log(10).Topic, func(handle *kafka.Consumer, event kafka.Event) error {
		if _, ok := event.(kafka.RevokedPartitions); ok {
			return handle.Unassign()
		}
		return nil
	}))
	s.Take(driven, 4)
	s.Soon(suite.Lag(6))
	s.Soon(suite.Lag(), suite.Assigned(0), suite.Of(semconv.TasksLostLatency))

	s.Take(driven, 1)
	assert.Len(t, s.Reader.Collect().Find(semconv.TasksLostLatency), 1)
	s.Now(suite.Of(semconv.TasksRevokedLatency))
}

func TestTheEventsChannelKeepsItsRebalanceEvents(t *testing.T) {
	s := newScene(t)
	reported := s.Faulty()
	c, _ := newConsumer(s, kafka.ConfigMap{"go.events.channel.enable": true, "go.application.rebalance.enable": true})
	require.NoError(t, c.Subscribe(s.Log(10).Topic, nil))
	events := c.Events() //nolint:staticcheck // Applications still use it.
	assigned, ok := (<-events).(kafka.AssignedPartitions)
	require.True(t, ok)
	require.NoError(t, c.Assign(assigned.Partitions))
	assert.IsType(t, &kafka.Message{}, <-events)
	s.Now(suite.Lag(), suite.Assigned(1))
	assert.Len(t, reported.Containing("go.events.channel.enable"), 1)
}

func TestNothingTouchesAClosingHandle(t *testing.T) {
	s := newScene(t)
	cfg := s.Config(s.Log(100))
	cfg.Options = s.Options(otelkafka.WithRefreshInterval(10 * time.Millisecond))
	var closed atomic.Bool
	var working sync.WaitGroup
	working.Go(func() {
		for !closed.Load() {
			s.Reader.Collect()
		}
	})
	var closing sync.WaitGroup
	for range 10 {
		closing.Go(func() {
			own := cfg
			own.Group = suite.UniqueName()
			c := s.Open(own)
			s.Take(c, 1)
			c.Close()
		})
	}
	closing.Wait()
	closed.Store(true)
	working.Wait()
	s.Now(suite.Lag(), suite.Assigned())
}

func TestBadArgumentsLeaveNothingRegistered(t *testing.T) {
	s := newScene(t)
	_, err := otelconfluent.NewConsumer(nil)
	require.ErrorContains(t, err, "cfg is nil")
	_, err = otelconfluent.NewConsumer(&kafka.ConfigMap{}, s.Options()...)
	require.ErrorContains(t, err, "group.id")
	_, err = otelconfluent.NewConsumer(confluentdriver.Config(s.Config()), s.Options(otelkafka.WithWindow(0))...)
	require.ErrorContains(t, err, "WithWindow")
	assert.Empty(t, s.Reader.Collect())
}

func TestEverySpellingOfTheResetPolicy(t *testing.T) {
	for name, spelling := range map[string]kafka.ConfigMap{
		"prefixed": {"topic.auto.offset.reset": "earliest"},
		"nested":   {"default.topic.config": kafka.ConfigMap{"auto.offset.reset": "smallest"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cfg := confluentdriver.Config(s.Config())
			s.Commit(s.Group, s.Log(0), 0) // Unlike Kafka, kfake gives an error for a group that it does not know.
			delete(*cfg, "auto.offset.reset")
			maps.Copy(*cfg, spelling)
			c := testkit.Must(otelconfluent.NewConsumer(cfg, s.Options()...))(t)
			defer c.Close()
			require.NoError(t, c.Assign([]kafka.TopicPartition{at(s.Log(10).Topic, 0, kafka.OffsetStored)}))
			s.Soon(suite.Lag(10))
			assert.Zero(t, testkit.Must(c.ReadMessage(testkit.Patience))(t).TopicPartition.Offset)
		})
	}
}

func TestUnsubscribingEndsARebalanceThatHangs(t *testing.T) {
	s := newScene(t)
	c, _ := newConsumer(s, nil)
	require.NoError(t, c.SubscribeTopics(s.StuckRebalance().Topics, nil))
	s.Rebalancing()
	require.NoError(t, c.Unsubscribe())
	s.Now(suite.Of(semconv.RebalanceActiveTime), suite.Of(semconv.RebalanceTotal, 0))
}
