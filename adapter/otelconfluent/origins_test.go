//go:build cgo

package otelconfluent_test

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/suite"
)

func TestACommitAtTheStartOfAnAssignmentHidesNoLoss(t *testing.T) {
	s := newScene(t)
	earlier, tp := s.Log(0), s.Log(1000)
	s.Commit(s.Group, tp, 100)
	s.DeleteRecords(tp, 900)
	c, driven := newConsumer(s, nil)
	require.NoError(t, c.Subscribe(earlier.Topic, nil)) // It lets the look-ups begin.
	s.Polling = []suite.Consumer{driven}
	s.Soon(suite.Lag(0))
	s.Polling = nil

	require.NoError(t, c.Subscribe(tp.Topic, func(handle *kafka.Consumer, event kafka.Event) error {
		if assigned, ok := event.(kafka.AssignedPartitions); ok && len(assigned.Partitions) > 0 {
			assert.NoError(t, handle.Assign(assigned.Partitions))
			assert.NoError(t, driven.CommitAt(s.Context(), tp, 950))
		}
		return nil
	}))
	assert.EqualValues(t, 900, s.Take(driven, 1)[0].Offset)
	s.Soon(suite.Expired(800))
}
