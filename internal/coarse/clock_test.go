package coarse_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/coarse"
)

// sharing makes calls with a pause before each, and returns how many have shared a reading.
func sharing(clock *coarse.Clock, calls int, pause time.Duration) (n int) {
	for range calls {
		time.Sleep(pause)
		if _, shared := clock.Recent(); shared {
			n++
		}
	}
	return n
}

func TestOnlyQuickCallsShareAReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := coarse.NewClock(time.Now())
		assert.Zero(t, sharing(clock, 10*coarse.Stride, 5*time.Microsecond))
		assert.Equal(t, 9*(coarse.Stride-1), sharing(clock, 10*coarse.Stride, time.Microsecond), "the first stride shows the pace")
		assert.Zero(t, sharing(clock, 10*coarse.Stride, time.Millisecond), "not one after the calls have slowed down")
	})
}

func TestATimeIsNeverAheadOrBehindAnEarlierOneOrOlderThanTheHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		origin, random := time.Now(), rand.New(rand.NewPCG(1, 1))
		clock, last := coarse.NewClock(origin), time.Duration(0)
		for range 300 {
			longest := []time.Duration{time.Microsecond, time.Microsecond, 100 * time.Microsecond, time.Second}[random.IntN(4)]
			for range random.IntN(300) {
				time.Sleep(time.Duration(random.Int64N(int64(longest))))
				now, shared := clock.Recent()
				if random.IntN(20) == 0 {
					now, shared = clock.Now(), false
				}
				age := time.Since(origin) - now
				require.True(t, now >= last && age >= 0 && age <= coarse.Hold && (shared || age == 0), "%v after %v is %v old", now, last, age)
				last = now
			}
		}
	})
}
