//go:build cgo

package otelconfluent

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
)

// Neither handle has an address to connect to.
func TestAPluginsKeysAreNoObstacle(t *testing.T) {
	handle, err := newWithoutPluginKeys(lookUpConfig(kafka.ConfigMap{
		"group.id": "g", "plugin.library.paths": "monitoring-interceptor",
		"confluent.monitoring.interceptor.topic": "t", "confluent.monitoring.interceptor.publishMs": 1000,
	}))
	require.NoError(t, err)
	require.NoError(t, handle.Close())

	_, err = newWithoutPluginKeys(kafka.ConfigMap{"group.id": "g", "socket.timeout.ms": "soon"})
	require.ErrorContains(t, err, "socket.timeout.ms")
}
