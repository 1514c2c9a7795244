package grouplag

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// addManyCommits has many groups on one topic, so that what the fake allocates for each partition hardly counts.
func (s *scene) addManyCommits() (commits uint64) {
	const groups, partitions = 50, 100
	s.addTopic("orders", slices.Repeat([]int32{1}, partitions)...)
	for i := range groups {
		s.addGroup(fmt.Sprint("app-", i), atTheEnd(partitions))
	}
	return groups * partitions
}

// allocations counts those of every goroutine. Unlike [testing.AllocsPerRun], it calls f only once.
func allocations(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}

func TestASteadyRoundAllocatesNothingForEachCommit(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		commits := s.addManyCommits()
		s.watch()
		assert.Less(t, allocations(func() { s.rounds(1) }), commits/2)
	})
}

func TestLagPerTopicMakesNoTagsForEachCommit(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		commits := s.addManyCommits()
		// A commit's state takes one allocation, and its tags would take several.
		assert.Less(t, allocations(func() { s.watch(otelkafka.WithPartitionTag(false)) }), 3*commits)
	})
}
