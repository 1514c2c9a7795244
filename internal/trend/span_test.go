package trend

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASpanDrawsAllItsValues(t *testing.T) {
	for count, want := range map[int]string{0: "          ", 1: "         ▁", 3: "       ▁▄█", 10: "▁▁▂▃▄▄▅▆▇█", 100_000: "▁▁▂▃▄▄▅▆▇█"} {
		var s Span
		for i := range count {
			s.Add(float64(i), true)
		}
		assert.Equal(t, want, s.Line().String(), count)
		assert.LessOrEqual(t, len(s.points), kept)
	}
}
