package semconv_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// Dashboards depend on these lines, so -update only ever adds to them.
func TestRecordedMetrics(t *testing.T) {
	const path = "../api/metrics.txt"
	var current []string
	for _, m := range semconv.Catalogue() {
		for _, level := range m.Tags {
			current = append(current, fmt.Sprintln(m.Package, m.Name, m.Kind, m.Unit, level))
		}
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	recorded := slices.Collect(strings.Lines(string(text)))
	for _, line := range recorded {
		require.Contains(t, current, line, "a recorded metric has changed or gone")
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(current, "")), 0o600))
		return
	}
	assert.ElementsMatch(t, current, recorded, "run: go generate ./semconv")
}
