//go:build unix

package bench

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// cost is what a piece of work took, for the whole process.
type cost struct {
	cpu         time.Duration
	allocations uint64
}

func costSoFar() cost {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return cost{testkit.ProcessCPU(), memory.Mallocs}
}

func measure(work func()) cost {
	before := costSoFar()
	work()
	after := costSoFar()
	return cost{after.cpu - before.cpu, after.allocations - before.allocations}
}

// contender does a number of units of work in each round.
type contender struct {
	name  string
	units int
	round func() cost
}

// repeating is a contender whose round is calls calls of work, each of some units.
func repeating(name string, calls, units int, work func()) contender {
	return contender{name, calls * units, func() cost {
		return measure(func() {
			for range calls {
				work()
			}
		})
	}}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare runs the contenders in a new order each round, since a shared machine
// drifts. It reports medians per unit, and of each round's ratio to the baseline.
func compare(b *testing.B, baseline contender, others ...contender) {
	all := append([]contender{baseline}, others...)
	for _, c := range all {
		c.round() // to warm up
	}
	times, ratios, allocations := make([][]float64, len(all)), make([][]float64, len(all)), make([][]float64, len(all))
	random := rand.New(rand.NewPCG(1, 1))
	for round := 0; b.Loop(); round++ {
		for _, i := range random.Perm(len(all)) {
			runtime.GC()
			c, units := all[i].round(), float64(all[i].units)
			times[i], allocations[i] = append(times[i], float64(c.cpu)/units), append(allocations[i], float64(c.allocations)/units)
		}
		for i := range all {
			ratios[i] = append(ratios[i], times[i][round]/times[0][round])
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), baseline.name+"-ns")
	for i, c := range all {
		b.ReportMetric(median(allocations[i]), c.name+"-allocs")
		if i > 0 {
			b.ReportMetric(median(ratios[i]), c.name+"-x")
		}
	}
}
