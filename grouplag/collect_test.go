package grouplag

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestATopicHasTheWorstValuesOfItsPartitions(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		// The worst is in the middle, so that neither the first nor the last passes for it.
		worst := s.addTopic("orders", 1, 1, 1).logs[1]
		worst.entries, worst.start = nil, 45
		worst.write(end, 5*time.Hour)
		app := s.addGroup("app", on("orders", 20, 50, 30))
		s.watch()
		s.change(func() { app.commit(on("orders", 21, 50, 31)) })
		s.rounds(2)
		assert.Equal(t, series{"app orders": 5}, s.read(semconv.GroupLead))
		assert.Equal(t, series{"app orders": 5*3600 + 10}, s.read(semconv.GroupLagTime))
		assert.Equal(t, series{"app orders": 19*3600 - 10}, s.read(semconv.GroupLeadTime))
		assert.Equal(t, series{"app orders": 10}, s.read(semconv.GroupStalledTime))
	})
}

func TestAPartitionThatCanHaveNoTimesHidesNoOthers(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1).logs[1].entries = make([]fakeEntry, end) // without timestamps
		s.addGroup("app", on("orders", 60, 60))
		s.watch()
		assert.Equal(t, series{"app orders": 3600}, s.read(semconv.GroupLagTime))
		assert.Equal(t, series{"app orders": 23 * 3600}, s.read(semconv.GroupLeadTime))
	})
}

func TestATopicHasNoTimesWhileOnePartitionsAgeIsSought(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.Search = nil
		s.source.Peek = func(ctx context.Context, broker int32, reads []Read) ([]Peek, error) {
			all, err := s.peek(ctx, broker, reads)
			return slices.DeleteFunc(all, func(p Peek) bool { return p.Partition == 1 }), err
		}
		s.addTopic("orders", 1, 1, 1).logs[0].start = 20
		s.addGroup("app", on("orders", 60, 60, 60))
		s.addGroup("lost", on("orders", 10, 60, 60))
		s.watch()
		assert.Empty(t, s.read(semconv.GroupLagTime))
		assert.Equal(t, series{"lost orders": 0}, s.read(semconv.GroupLeadTime), "no partition can have less than no time")
		assert.Equal(t, series{"app orders": 40, "lost orders": -10}, s.read(semconv.GroupLead))
	})
}

func TestLagPerTopicByChoice(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1)
		s.addTopic("users", 1, 1)
		s.addTopic("remade", 1)
		s.addGroup("app", on("orders", 60, 90), on("users", 80, end+1), on("remade", end+1))
		s.watch(otelkafka.WithPartitionTag(false))
		s.rounds(2)
		assert.Equal(t, series{"app orders": 50, "app users": 20}, s.lags())
		assert.Equal(t, series{"app orders": 0, "app users": 1, "app remade": 1}, s.unknown())
		assert.Equal(t, series{"app orders": 60, "app users": 80}, s.read(semconv.GroupLead))
		assert.Equal(t, series{"app orders": 3610, "app users": 3610}, s.read(semconv.GroupLagTime))
	})
}
