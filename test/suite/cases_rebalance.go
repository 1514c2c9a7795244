package suite

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func rebalanceCases() []Case {
	return []Case{{Name: "a rebalance does not end", Waits: true, Run: endlessRebalance}}
}

// refuseJoins keeps every member joining, until the result is removed.
func (s *Scene) refuseJoins() *kfake.FaultHandle {
	s.Faulty()
	return s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Count: -1, Err: kerr.RebalanceInProgress})
}

// StuckRebalance returns the configuration of a member that can never finish joining its group.
func (s *Scene) StuckRebalance() Config {
	s.refuseJoins()
	return s.Config(s.Log(10))
}

// Rebalancing waits until a rebalance has been going on for five refresh intervals.
func (s *Scene) Rebalancing() {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, Value(t, points.Find(semconv.RebalanceActiveTime)), milliseconds(Intervals(5)))
	})
}

func endlessRebalance(s *Scene) {
	refusals := s.refuseJoins()
	s.Attending = []Consumer{s.Open(s.Config(s.Log(10)))}
	s.Rebalancing()
	s.Now(Of(semconv.RebalanceTotal, 0), Lag())

	refusals.Remove()
	s.Soon(Of(semconv.RebalanceActiveTime).ViaAny(), Of(semconv.RebalanceTotal, 1).Via(0), Lag(10))
	assert.Greater(s.T, slices.Max(s.Reader.Collect().Find(semconv.RebalanceLatencyMax).Values()), milliseconds(Intervals(5)))
}
