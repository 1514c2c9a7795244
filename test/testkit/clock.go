package testkit

import (
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// OnFakeClock reports whether the caller is in a bubble of testing/synctest, whose clock starts in 2000.
func OnFakeClock() bool { return time.Now().Year() == 2000 }

// ByClock returns the value for the clock that the caller is on.
func ByClock[T any](onReal, onFake T) T {
	if OnFakeClock() {
		return onFake
	}
	return onReal
}

// Bubble runs f on a fake clock. A goroutine that is left behind fails the test.
func Bubble(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		// This cleanup runs last. The clock stops after it, and some clients' goroutines end only at a timeout.
		t.Cleanup(func() {
			time.Sleep(time.Hour)
			if t.Failed() {
				t.Logf("to get the same delays again, set %s=%d", seedVariable, runSeed())
			}
		})
		f(t)
	})
}

// seedVariable names the number from which every test's seed follows.
const seedVariable = "KAFKA_OTEL_SEED"

func runSeed() uint64 {
	text := os.Getenv(seedVariable)
	if text == "" {
		return 0
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("%s must be a whole number: %v", seedVariable, err))
	}
	return seed
}

// Seed returns the seed of a test. It follows from the test's name and KAFKA_OTEL_SEED,
// so it is the same whether the test runs alone or among others.
func Seed(t testing.TB) uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, runSeed(), " ", t.Name())
	return hash.Sum64()
}
