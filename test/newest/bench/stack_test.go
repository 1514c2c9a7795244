//go:build unix

package bench

import (
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/stack"
)

// pauses counts the times that the world was stopped for anything but the garbage collector, by their length.
func pauses() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}

// BenchmarkStack finds one goroutine among many that are idle. It reports the CPU time, and the longest stop of the world.
func BenchmarkStack(b *testing.B) {
	for _, idle := range []int{1000, 10_000, 100_000} {
		b.Run("goroutines="+strconv.Itoa(idle), func(b *testing.B) {
			var started, running sync.WaitGroup
			done, mark := make(chan struct{}), stack.NewMark()
			defer running.Wait()
			defer close(done)
			wait := func() { started.Done(); <-done }
			started.Add(idle + 1)
			for range idle {
				running.Go(wait)
			}
			running.Go(func() { mark.Call(wait) })
			started.Wait()

			before := pauses()
			var times []float64
			for b.Loop() {
				spent := measure(func() { require.Equal(b, 1, stack.Take().Find(stack.Marked("", mark)).Candidates) })
				times = append(times, spent.cpu.Seconds()*1000)
			}
			after, longest := pauses(), 0.0
			for i, count := range after.Counts {
				if count > before.Counts[i] {
					longest = after.Buckets[i+1]
				}
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2], "cpu-ms")
			b.ReportMetric(longest*1000, "stopped-ms")
		})
	}
}
