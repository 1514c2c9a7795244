package window_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/window"
)

func TestRatioAgainstATimeline(t *testing.T) {
	const width = 10
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var ratio window.Ratio
		var timeline []bool // one entry for each nanosecond
		for range 50 {
			busy := random.IntN(2) == 0
			ratio.Set(busy, time.Duration(len(timeline)), width)
			for range random.IntN(1 + random.IntN(4*width)) {
				timeline = append(timeline, busy)

				now := len(timeline)
				span, sum := timeline[max(now/width-1, 0)*width:], 0
				for _, b := range span {
					if b {
						sum++
					}
				}
				require.Equal(t, float64(sum)/float64(len(span)), ratio.Busy(time.Duration(now), width), "seed %d at %d", seed, now)
			}
		}
	}
}
