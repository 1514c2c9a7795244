package otelsarama_test

import (
	"context"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Sarama's loops are not those of the suite: each partition has its own, which reads a channel.
func TestTheLogHasTheLineOfALoop(t *testing.T) {
	var running sync.WaitGroup
	defer running.Wait()
	fromStart := sarama.NewConfig()
	fromStart.Consumer.Offsets.Initial = sarama.OffsetOldest
	// begin has records on the second of three partitions.
	begin := func(t *testing.T) (s *suite.Scene, topic string, log *testkit.Log) {
		s = suite.NewScene(t, suite.Adapter{}, suite.StartFake(t, suite.Setup{}))
		return s, s.CreateTopic(s.NewName(), nil, 0, 5, 0)[0].Topic, new(testkit.Log)
	}
	join := func(s *suite.Scene, log *testkit.Log) sarama.ConsumerGroup {
		group := testkit.Must(otelsarama.NewConsumerGroup(s.Brokers, s.Group, fromStart, s.Logging(log)...))(s.T)
		s.T.Cleanup(func() { assert.NoError(s.T, group.Close()) })
		return group
	}

	t.Run("in ConsumeClaim, and then in the revoke that waits for it", func(t *testing.T) {
		s, topic, log := begin(t)
		group, hang := join(s, log), s.NewHang()
		ctx, revoke := context.WithCancel(t.Context())
		defer revoke()
		running.Go(func() {
			_ = group.Consume(ctx, []string{topic}, saramadriver.Handler{OnClaim: func(_ sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
				for range claim.Messages() {
					_ = hang.InDatabase()
				}
				return nil
			}})
		})
		s.BlockedIn(log.Await(t, "problem", "partition", "partition", "1"), "InDatabase")
		revoke()
		s.BlockedIn(log.Await(t, "problem", "callback", "state", "critical"), "InDatabase")
	})
	t.Run("between two calls of Consume", func(t *testing.T) {
		s, topic, log := begin(t)
		group, hang := join(s, log), s.NewHang()
		running.Go(func() {
			_ = group.Consume(t.Context(), []string{topic}, saramadriver.Handler{OnSetup: func(sarama.ConsumerGroupSession) error { return assert.AnError }})
			_ = hang.InCache()
		})
		s.BlockedIn(log.Await(t, "problem", "poll"), "InCache")
	})
	t.Run("of a partition consumer", func(t *testing.T) {
		s, topic, log := begin(t)
		consumer := testkit.Must(otelsarama.NewConsumer(s.Brokers, fromStart, s.Logging(log)...))(t)
		t.Cleanup(func() { assert.NoError(t, consumer.Close()) })
		var partitions []sarama.PartitionConsumer
		for number := range int32(3) {
			p := testkit.Must(consumer.ConsumePartition(topic, number, sarama.OffsetOldest))(t)
			t.Cleanup(func() { assert.NoError(t, p.Close()) })
			partitions = append(partitions, p)
		}
		hang := s.NewHang()
		for _, p := range partitions {
			running.Go(func() {
				for range p.Messages() {
					_ = hang.InDatabase()
				}
			})
		}
		s.BlockedIn(log.Await(t, "problem", "partition", "partition", "1"), "InDatabase")
	})
}
