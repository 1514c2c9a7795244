//go:build integration

package integration

import (
	"sync"
	"testing"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
)

// TestScaleUpDrills keeps the real clock, as the other drills do. Its clients mostly wait, so all play at once.
func TestScaleUpDrills(t *testing.T) {
	realKafka(t)
	var playing sync.WaitGroup
	for _, adapter := range adapters() {
		playing.Go(func() {
			t.Run(adapter.Name, func(t *testing.T) { kgodriver.ScaleUp(suite.NewScene(t, adapter, realKafka(t))) })
		})
	}
	playing.Wait()
}
