package otelkafkago

import (
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Without the queue nothing is wrong, and every poll only costs more. So no other test would notice.
func TestTheReadersPrivateQueueIsFound(t *testing.T) {
	// A reader without a group connects at its first fetch.
	r, err := NewReader(kafka.ReaderConfig{Brokers: []string{"127.0.0.1:1"}, Topic: "t", QueueCapacity: 7}, otelkafka.WithRefreshInterval(0))
	require.NoError(t, err)
	defer r.Close()
	require.True(t, r.queue.IsValid())
	assert.Equal(t, 7, r.queue.Cap())
}
