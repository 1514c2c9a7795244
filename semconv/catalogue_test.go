package semconv_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/semconv"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/metrics.md, and add to api/metrics.txt")

func TestCatalogueIsWellFormed(t *testing.T) {
	// The SDK merges names that differ in case, and Prometheus those that differ in punctuation.
	fold := strings.NewReplacer("-", "_", ".", "_")
	seen := map[string]bool{}
	for _, m := range semconv.Catalogue() {
		folded := fold.Replace(strings.ToLower(m.Name))
		assert.False(t, seen[folded], "%s is defined twice", m.Name)
		seen[folded] = true

		assert.NotEmpty(t, m.Unit, m.Name)
		assert.NotEmpty(t, m.Description, m.Name)
		assert.Equal(t, m.Kind == semconv.Histogram, len(m.Buckets) > 0, m.Name)
		assert.True(t, slices.IsSorted(m.Buckets), m.Name)
		require.NotEmpty(t, m.Tags, m.Name)
		for _, key := range slices.Concat(m.Tags...) { // Reserving the conventions' keys would break those who pass one to WithAttributes.
			if m.Package != "verdict" && !strings.HasPrefix(string(key), "member-") {
				assert.Equal(t, m.Package != "messaging", slices.Contains(semconv.Keys(), key), m.Name)
			}
		}
	}
}

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"":            "",
		`a.b"ü`:       `a.b"ü`,
		"g\xff":       "g\uFFFDFF",
		"g\xfe":       "g\uFFFDFE",
		"\uFFFD\xc3é": "\uFFFD\uFFFDC3é",
	} {
		assert.Equal(t, want, semconv.Text(in))
	}
}

func TestReferencePage(t *testing.T) {
	const (
		path   = "../docs/metrics.md"
		marker = "<!-- The rest comes from the catalogue: run `go generate ./semconv`. -->\n"
	)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	intro, _, found := strings.Cut(string(page), marker)
	require.True(t, found, "%s lacks the line %s", path, marker)

	want := intro + marker + tables(semconv.Catalogue())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		return
	}
	assert.Equal(t, want, string(page), "run: go generate ./semconv")
}

func tables(catalogue []semconv.Metric) string {
	var out strings.Builder
	var pkg string
	for _, m := range catalogue {
		if m.Package != pkg {
			pkg = m.Package
			heading := "Package `" + pkg + "`"
			switch pkg {
			case "verdict":
				heading = "The verdict"
			case "messaging":
				heading = "With `WithMessagingMetrics`"
			}
			fmt.Fprintf(&out, "\n## %s\n\n", heading)
			out.WriteString("| Name | Kind | Unit | Tags | Meaning | In Kafka |\n|---|---|---|---|---|---|\n")
		}
		fmt.Fprintf(&out, "| `%s` | %s | `%s` | %s | %s | %s |\n", m.Name, m.Kind, m.Unit, tagsCell(m), m.Description, kafkaCell(m))
	}
	return out.String()
}

func tagsCell(m semconv.Metric) string {
	var levels []string
	for _, level := range m.Tags {
		var keys []string
		for _, key := range level {
			keys = append(keys, "`"+string(key)+"`")
		}
		levels = append(levels, strings.Join(keys, ", "))
	}
	return strings.Join(levels, "; or ")
}

func kafkaCell(m semconv.Metric) string {
	switch {
	case m.Group == "":
		return "no"
	case m.KIP == 0:
		return "`" + m.Group + "`"
	default:
		return fmt.Sprintf("`%s`, KIP-%d", m.Group, m.KIP)
	}
}

func TestParseGroupStateAndProtocol(t *testing.T) {
	for text, want := range map[string]semconv.GroupState{
		"Stable": semconv.StateStable, "STABLE": semconv.StateStable, "not_ready": semconv.StateNotReady,
		"AwaitingSync": semconv.StateCompletingRebalance, "awaitingsync": semconv.StateCompletingRebalance,
		"PREPARING_REBALANCE": semconv.StatePreparingRebalance, "": semconv.StateUnknown, "Sleeping": semconv.StateUnknown,
	} {
		assert.Equal(t, want, semconv.ParseGroupState(text), text)
	}
	for text, want := range map[string]semconv.GroupProtocol{
		"": semconv.ProtocolClassic, "Consumer": semconv.ProtocolConsumer, "future": semconv.ProtocolUnknown,
	} {
		assert.Equal(t, want, semconv.ParseGroupProtocol(text), text)
	}
}
