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
