package semconv_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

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

	want := intro + marker + tables(t, semconv.Catalogue())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		return
	}
	assert.Equal(t, want, string(page), "run: go generate ./semconv")
}

// sections has the heading of each package's table, and what to say before it.
var sections = map[string]struct{ heading, intro string }{
	"fetch":      {"Consuming", "Package `fetch` reports these metrics for each consumer."},
	"rebalance":  {"Rebalances and commits", "Package `rebalance` reports these metrics for each member of a group."},
	"process":    {"Processing", "Package `process` reports these metrics when you [measure your handler](processing.md#measure-your-handler)."},
	"produce":    {"Producing", "Package `produce` reports these metrics when you [measure your output](processing.md#measure-output)."},
	"groupcoord": {"Groups by state", "Package `groupcoord` reports these metrics when you [count groups by state](runtime.md#count-groups-by-state)."},
	"grouplag":   {"Groups seen from outside", "Package `grouplag` reports these metrics for [the watcher](watcher.md), which monitors groups from outside."},
	"raftctl":    {"Controllers", "Package `raftctl` reports these metrics when you [measure a controller](runtime.md#measure-a-controller)."},
	"verdict": {"The verdict", "The verdict is each process's own decision on what is wrong. Every client and every watched group exports it, in the\n" +
		"scope `verdict`. Use `status-level` and `problem-level` for monitors of your own. The supplied alerts also read the others."},
	"messaging": {"OpenTelemetry's messaging metrics", "`WithMessagingMetrics` turns on [these metrics](traces.md#the-messaging-metrics), in the scope `messaging`."},
}

func tables(t *testing.T, catalogue []semconv.Metric) string {
	var out strings.Builder
	for len(catalogue) > 0 {
		pkg := catalogue[0].Package
		n := slices.IndexFunc(catalogue, func(m semconv.Metric) bool { return m.Package != pkg })
		if n < 0 {
			n = len(catalogue)
		}
		require.Contains(t, sections, pkg)
		shared := sharedTags(catalogue[:n])
		fmt.Fprintf(&out, "\n## %s\n\n%s\nThey share these tags, where they apply: %s.\n\n", sections[pkg].heading, sections[pkg].intro, keyList(shared))
		out.WriteString("| Name | Kind and unit | Other tags | Meaning | In Kafka |\n|---|---|---|---|---|\n")
		writeRows(&out, catalogue[:n], shared)
		catalogue = catalogue[n:]
	}
	return out.String()
}

// writeRows gives an average and the maximum after it one row, if they differ in nothing else.
func writeRows(out *strings.Builder, metrics []semconv.Metric, shared []attribute.Key) {
	for i := 0; i < len(metrics); i++ {
		m := metrics[i]
		name, meaning := "`"+m.Name+"`", m.Description
		maximum := m
		maximum.Name = strings.TrimSuffix(m.Name, "-avg") + "-max"
		maximum.Description = strings.Replace(meaning, "average", "maximum", 1)
		if i+1 < len(metrics) && reflect.DeepEqual(maximum, metrics[i+1]) {
			name, meaning = name+", `"+maximum.Name+"`", strings.Replace(meaning, "average", "average and maximum", 1)
			i++
		}
		fmt.Fprintf(out, "| %s | %s, `%s` | %s | %s | %s |\n", name, m.Kind, m.Unit, tagsCell(m, shared), meaning, kafkaCell(m))
	}
}

// sharedTags returns the keys that all the metrics have, at every level.
func sharedTags(metrics []semconv.Metric) []attribute.Key {
	shared := slices.Clone(metrics[0].Tags[0])
	for _, m := range metrics {
		for _, level := range m.Tags {
			shared = slices.DeleteFunc(shared, func(key attribute.Key) bool { return !slices.Contains(level, key) })
		}
	}
	return shared
}

func tagsCell(m semconv.Metric, shared []attribute.Key) string {
	var levels []string
	for _, level := range m.Tags {
		own := slices.DeleteFunc(slices.Clone(level), func(key attribute.Key) bool { return slices.Contains(shared, key) })
		levels = append(levels, cmp.Or(keyList(own), "none"))
	}
	return strings.Join(levels, "; or ")
}

func keyList(keys []attribute.Key) string {
	var quoted []string
	for _, key := range keys {
		quoted = append(quoted, "`"+string(key)+"`")
	}
	return strings.Join(quoted, ", ")
}

func kafkaCell(m semconv.Metric) string {
	switch {
	case m.Group == "":
		return ""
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
