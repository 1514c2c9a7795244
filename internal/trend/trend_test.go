package trend

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLine(t *testing.T) {
	var line Line
	assert.Equal(t, "          ", line.String())
	line = line.Add(-10, true).Add(99, false).Add(0, true).Add(10, true)
	assert.Equal(t, "      ▁ ▄█", line.String())
	for range Length {
		line = line.Add(0, true)
	}
	assert.Equal(t, "▁▁▁▁▁▁▁▁▁▁", line.String())
}

func TestAMagnifiedLineBeginsAtItsLowestValue(t *testing.T) {
	line := Line{}.Add(9070, true).Add(0, false).Add(9035, true).Add(9000, true)
	assert.Equal(t, "      █ ▄▁", line.Magnified().String())
}
