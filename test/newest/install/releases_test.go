//go:build integration

package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// ownImport matches an import of what is no API. The examples take those packages along, as a user who copies them must.
var ownImport = regexp.MustCompile(`(?m)^(\s*(?:import )?(?:\w+ )?")` + regexp.QuoteMeta(modulePath) + `/((?:examples|internal|test)/)`)

// copyExamples makes a module of a release's examples, which requires the versions that the release did.
func copyExamples(t *testing.T, user shell, commit string) {
	checkout, archive := shell{dir: root}, filepath.Join(t.TempDir(), "release.tar")
	present := strings.Fields(checkout.run(t, "git", "ls-tree", "--name-only", commit, "examples", "internal", "test", "go.mod", "go.sum"))
	checkout.run(t, "git", append([]string{"archive", "-o", archive, commit}, present...)...)
	user.run(t, "tar", "-xf", archive)
	require.NoError(t, filepath.WalkDir(user.dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".go" {
			write(t, path, ownImport.ReplaceAll(testkit.Must(os.ReadFile(path))(t), []byte("${1}released/$2")))
		}
		return err
	}))
	user.run(t, "go", "mod", "edit", "-module", "released")
}

// stageExample returns an example's arguments, and what it must then export.
func stageExample(t *testing.T, name string) (args []string, _ []suite.Want) {
	if strings.HasSuffix(name, "-raft") {
		return nil, []suite.Want{suite.Of(semconv.ActiveControllerCount, 1)}
	}
	cluster := suite.StartFake(t, suite.Setup{})
	cluster.CreateTopic("orders", nil, 10)
	args, consumed := []string{"-brokers", cluster.Brokers[0], "-topic", "orders"}, []suite.Want{suite.Lag(0), suite.Lead(10), suite.Assigned(1)}
	switch name {
	case "watch-groups":
		cluster.StableGroup("billing", "consumer")
		return args, []suite.Want{suite.Of(semconv.NumGroupsStable, 1), suite.Of(semconv.NumGroupsPreparingRebalance, 0)}
	case "pipeline":
		cluster.CreateTopic("orders-upper", nil, 0)
		return args, append(consumed, suite.Of(semconv.ProcessTotal, 10), suite.Of(semconv.RecordSendTotal, 10), suite.Uncommitted(0))
	case "runtime": // One of its two threads has no partition.
		return args, consumed[:2]
	case "demo":
		return append(args, "-duration", "5m"), consumed
	default:
		return args, append(consumed, suite.Of(semconv.RecordsConsumedTotal, 10), suite.Of(semconv.StatusLevel, 0))
	}
}

// runExample waits for the right export, and then presses Ctrl-C.
func runExample(t *testing.T, binary string) {
	sink := testkit.Must(otlpsink.Start())(t)
	defer sink.Close()
	args, wants := stageExample(t, filepath.Base(binary))
	cmd, output := exec.CommandContext(t.Context(), binary, args...), new(testkit.Output)
	cmd.Env = append(os.Environ(), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+sink.Address(), "OTEL_METRIC_EXPORT_INTERVAL=200")
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It was killed, or the test has waited already.

	var latest otelkafkatest.Points
	testkit.Eventually(t, func(t *assert.CollectT) {
		if requests := sink.Take(); len(requests) > 0 {
			latest = requests[len(requests)-1].Points.Sorted()
		}
		require.NotEmpty(t, latest, output)
		suite.Check(t, latest, wants...)
	})
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait(), output)
}

func TestExamplesOfEachReleaseStillRun(t *testing.T) {
	version := "v" + otelkafka.Version()
	proxy := publishZips(t, version)
	dependencies, env := ownCache(t)
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(root + "/api/releases"))(t))) {
		release, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		t.Run(release, func(t *testing.T) {
			// The example of confluent-kafka-go needs cgo.
			user, bin := shell{t.TempDir(), slices.Concat(env, []string{"GOPROXY=file://" + proxy + "," + dependencies, "CGO_ENABLED=1"})}, t.TempDir()
			copyExamples(t, user, commit)
			user.run(t, "go", "get", modulePath+"@"+version)
			user.run(t, "go", "build", "-mod=mod", "-o", bin, "./examples/...")

			binaries := testkit.Must(filepath.Glob(filepath.Join(bin, "*")))(t)
			require.Len(t, binaries, len(testkit.Must(filepath.Glob(filepath.Join(user.dir, "examples/*/main.go")))(t)))
			require.Contains(t, binaries, filepath.Join(bin, "franz-go"))
			for _, binary := range binaries {
				t.Run(filepath.Base(binary), func(t *testing.T) {
					assert.Contains(t, user.run(t, "go", "version", "-m", binary), "\tdep\t"+modulePath+"\t"+version+"\t")
					runExample(t, binary)
				})
			}
		})
	}
}
