// Package layout tests the rules that the module as a whole keeps.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const module = "github.com/kafkaotel/kafka-otel/"

var root = os.DirFS("../..")

// layers is the order of imports: a package may import only earlier layers,
// and its own where that is allowed. The longest prefix decides.
var layers = []struct {
	prefixes []string
	siblings bool
	external []string // what it may import beyond the standard library and the OTel API
}{
	{prefixes: []string{"internal/conventions"}},
	{prefixes: []string{"semconv"}},
	{prefixes: []string{"internal"}, siblings: true},
	{prefixes: []string{"otelkafka"}},
	{prefixes: []string{"fetch", "rebalance", "process", "produce", "groupcoord", "grouplag", "raftctl"}},
	{prefixes: []string{"adapter/internal"}, siblings: true},
	{prefixes: []string{"adapter"}},
	{
		prefixes: []string{"otelkafka/otlp", "otelkafka/otelkafkatest", "otelkafka/views", "otelkafka/status", "internal/overview"}, siblings: true,
		external: []string{
			"go.opentelemetry.io/otel/sdk",
			"go.opentelemetry.io/otel/exporters", "google.golang.org/grpc", "github.com/prometheus/client_golang", "github.com/google/uuid",
		},
	},
	{prefixes: []string{"cmd", "examples", "test"}, siblings: true, external: []string{""}},
}

// libraries is the one library of each adapter.
var libraries = map[string]string{
	"adapter/otelkgo":       "github.com/twmb/franz-go/",
	"adapter/otelsarama":    "github.com/IBM/sarama",
	"adapter/otelkafkago":   "github.com/segmentio/kafka-go",
	"adapter/otelconfluent": "github.com/confluentinc/confluent-kafka-go/v2/",
	"adapter/otelhashiraft": "github.com/hashicorp/raft",
	"adapter/oteletcdraft":  "go.etcd.io/raft/v3",
}

// sdkUsers may import the OTel SDK, beside the command and the packages under otelkafka.
var sdkUsers = []string{"internal/overview", "test/testkit", "test/drills"}

func layerOf(t *testing.T, pkg string) int {
	layer, longest := -1, 0
	for i, l := range layers {
		for _, prefix := range l.prefixes {
			if (pkg == prefix || strings.HasPrefix(pkg, prefix+"/")) && len(prefix) > longest {
				layer, longest = i, len(prefix)
			}
		}
	}
	require.NotEqual(t, -1, layer, "%s has no layer", pkg)
	return layer
}

// imports returns what each package imports, under any build tags, tests aside.
func imports(t *testing.T) map[string][]string {
	found := map[string][]string{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source := testkit.Must(fs.ReadFile(root, name))(t)
		for _, spec := range testkit.Must(parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly))(t).Imports {
			found[path.Dir(name)] = append(found[path.Dir(name)], testkit.Must(strconv.Unquote(spec.Path.Value))(t))
		}
		return nil
	}))
	require.Contains(t, found, "fetch")
	return found
}

func TestImportRules(t *testing.T) {
	api := []string{
		"go.opentelemetry.io/otel", "go.opentelemetry.io/otel/attribute", "go.opentelemetry.io/otel/codes",
		"go.opentelemetry.io/otel/metric", "go.opentelemetry.io/otel/propagation", "go.opentelemetry.io/otel/trace",
	}
	for pkg, imported := range imports(t) {
		own := layerOf(t, pkg)
		allowed := slices.Clone(layers[own].external)
		if library, ok := libraries[pkg]; ok {
			allowed = append(allowed, library)
			assert.NotContains(t, imported, "go.opentelemetry.io/otel/metric", "%s must own no instrument", pkg)
		}
		for _, name := range imported {
			host, _, _ := strings.Cut(name, "/")
			if local, ok := strings.CutPrefix(name, module); ok {
				other := layerOf(t, local)
				assert.True(t, other < own || other == own && layers[own].siblings, "%s must not import %s", pkg, local)
			} else if strings.Contains(host, ".") && !slices.Contains(api, name) {
				assert.True(t, slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(name, prefix) }),
					"%s must not import %s", pkg, name)
			}
			if strings.HasPrefix(name, "go.opentelemetry.io/otel/sdk") {
				assert.True(t, strings.HasPrefix(pkg, "otelkafka/") || strings.HasPrefix(pkg, "cmd/") || slices.Contains(sdkUsers, pkg), "%s must not import the SDK", pkg)
			}
		}
	}
}

func TestPureStateHasNoLockGoroutineOrClock(t *testing.T) {
	for _, pkg := range []string{"internal/capacity", "internal/partition", "internal/verdict"} {
		assert.Subset(t, []string{"cmp", "fmt", "iter", "maps", "math", "slices", "strconv", "strings", "time", module + "internal/capacity", module + "internal/words"}, imports(t)[pkg])
		for _, name := range testkit.Must(fs.Glob(root, pkg+"/*.go"))(t) {
			assert.NotRegexp(t, `\btime\.(Now|Since|Until|After|Sleep|New)|\tgo `, string(testkit.Must(fs.ReadFile(root, name))(t)), name)
		}
	}
}
