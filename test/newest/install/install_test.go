//go:build integration

package install

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	modulePath  = "github.com/kafkaotel/kafka-otel"
	commandPath = modulePath + "/cmd/kafka-otel"
	root        = "../../.."
)

func TestMain(m *testing.M) { testkit.Main(m) }

// shell runs programs in a directory, with more variables.
type shell struct {
	dir string
	env []string
}

func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var output, failure bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &output, &failure
	require.NoError(t, cmd.Run(), "%s %v:\n%s", program, args, &failure)
	return strings.TrimSpace(output.String())
}

func write(t *testing.T, path string, content []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

// modules has the directory of each one that users install, by its path.
var modules = map[string]string{modulePath: ".", commandPath: "cmd/kafka-otel"}

// publishZips returns a module proxy, in a directory, that has this checkout.
func publishZips(t *testing.T, version string) (proxy string) {
	proxy = t.TempDir()
	for path, dir := range modules {
		var content bytes.Buffer
		require.NoError(t, zip.CreateFromDir(&content, module.Version{Path: path, Version: version}, filepath.Join(root, dir)))
		base := filepath.Join(proxy, path, "@v", version)
		write(t, base+".zip", content.Bytes())
		write(t, base+".mod", testkit.Must(os.ReadFile(filepath.Join(root, dir, "go.mod")))(t))
		write(t, base+".info", []byte(`{"Version":"`+version+`"}`))
		write(t, filepath.Join(filepath.Dir(base), "list"), []byte(version+"\n"))
	}
	return proxy
}

// publishGit returns a repository that has the files of a proxy's zips on its main branch, with no history and no tag.
func publishGit(t *testing.T, proxy, version string) string {
	repository := shell{dir: filepath.Join(t.TempDir(), "kafka-otel")}
	for _, path := range []string{modulePath, commandPath} { // The second goes inside the first.
		archive := filepath.Join(proxy, path, "@v", version+".zip")
		require.NoError(t, zip.Unzip(filepath.Join(repository.dir, modules[path]), module.Version{Path: path, Version: version}, archive))
	}
	// In a linked worktree .git is a file, which the zip then has. It would lead the commit below to the developer's own branch.
	require.NoError(t, os.RemoveAll(filepath.Join(repository.dir, ".git")))
	repository.run(t, "git", "init", "-q", "-b", "main")
	repository.run(t, "git", "add", ".")
	repository.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false", "commit", "-qm", "Release")
	return repository.dir
}

func readmeProgram(t *testing.T) []byte {
	readme := testkit.Must(os.ReadFile(root + "/README.md"))(t)
	find := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindSubmatch(readme)
		require.NotNil(t, match, pattern)
		return string(match[1])
	}
	var program bytes.Buffer
	require.NoError(t, template.Must(template.ParseFiles("testdata/readme.go.tmpl")).Execute(&program, map[string]string{
		"Provider": find("(?s)```go\n(.*?)```"), "Client": find(`\n\+(client.*)`), "Callback": find(`\n\+(otelkgo.*)`),
	}))
	return program.Bytes()
}

// ownCache returns variables for a module cache that is the test's own, and the
// proxies that fill it, from the usual cache where they can.
func ownCache(t *testing.T) (proxies string, env []string) {
	return "file://" + shell{}.run(t, "go", "env", "GOMODCACHE") + "/cache/download," + shell{}.run(t, "go", "env", "GOPROXY"),
		[]string{"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -buildvcs=false -trimpath", "GOSUMDB=off", "GOWORK=off", "CGO_ENABLED=0"}
}

func TestAServiceKeepsItsVersions(t *testing.T) {
	version := "v" + otelkafka.Version()
	proxy := publishZips(t, version)
	dependencies, env := ownCache(t)
	for name, versions := range map[string][]string{
		"of older clients": {
			"github.com/IBM/sarama@v1.46.3", "github.com/segmentio/kafka-go@v0.4.47", "github.com/confluentinc/confluent-kafka-go/v2@v2.6.1",
		},
		"of an SDK that is newer than our exporters": {"go.opentelemetry.io/otel/sdk/metric@v1.48.0"},
	} {
		t.Run(name, func(t *testing.T) {
			user := shell{t.TempDir(), append(env, "GOPROXY=file://"+proxy+","+dependencies)}
			write(t, filepath.Join(user.dir, "main.go"), readmeProgram(t))
			user.run(t, "go", "mod", "init", "billing")
			for _, required := range versions {
				user.run(t, "go", "mod", "edit", "-require", required)
			}
			user.run(t, "go", "get", modulePath+"@"+version)
			user.run(t, "go", "build", "-mod=mod", ".", modulePath+"/adapter/otelsarama")
			for _, required := range versions {
				path, _, _ := strings.Cut(required, "@")
				assert.Equal(t, required, user.run(t, "go", "list", "-m", "-f", "{{.Path}}@{{.Version}}", path))
			}
		})
	}
}

func TestInstallOutsideTheCheckout(t *testing.T) {
	version := "v" + otelkafka.Version()
	proxy := publishZips(t, version)
	repository := publishGit(t, proxy, version)
	dependencies, common := ownCache(t)

	t.Run("a clone", func(t *testing.T) {
		bin := t.TempDir()
		clone := shell{repository, slices.Concat(common, []string{"GOPROXY=" + dependencies, "GOWORK=", "GOBIN=" + bin})}
		clone.run(t, "go", "install", "./cmd/kafka-otel")
		assert.Equal(t, "kafka-otel "+otelkafka.Version(), clone.run(t, filepath.Join(bin, "kafka-otel"), "version"))
		assert.Empty(t, clone.run(t, "git", "status", "--porcelain"))
	})

	for name, source := range map[string]struct {
		version string
		env     []string
	}{
		"a module zip": {version, []string{"GOPROXY=file://" + proxy + "," + dependencies}},
		"a local git URL": {"main", []string{
			"GOPROXY=" + dependencies, "GOPRIVATE=" + modulePath, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sink := testkit.Must(otlpsink.Start())(t)
			defer sink.Close()
			cluster := suite.StartFake(t, suite.Setup{})
			user := shell{t.TempDir(), slices.Concat(common, source.env, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + sink.Address()})}
			write(t, filepath.Join(user.dir, "main.go"), readmeProgram(t))
			user.run(t, "go", "mod", "init", "billing")
			user.run(t, "go", "get", modulePath+"@"+source.version)

			user.run(t, "go", "run", "-mod=mod", ".", cluster.Brokers[0], cluster.Log(10).Topic)
			points := sink.TakePoints()
			assert.Equal(t, []float64{6}, points.Find(semconv.RecordsLag).Values())
			assert.NotEmpty(t, points.Find(semconv.TasksRevokedLatency))
			assert.NotRegexp(t, "sarama|confluent|segmentio|raft", user.run(t, "go", "list", "-deps", "."))
			assert.NotRegexp(t, `(?m)^`+modulePath+`@\S+ \S*(aws|oauth2|cloud\.google|kerberos|keystore|pkcs)`, user.run(t, "go", "mod", "graph"))

			assert.Contains(t, user.run(t, "go", "run", modulePath+"/examples/demo@"+source.version, "-duration", "3s"), "consumer thread-1 tasks=")

			cluster.Commit("billing", cluster.Log(80), 50)
			user.env = append(user.env, "GOBIN="+user.dir)
			user.run(t, "go", "install", commandPath+"@"+source.version)
			assert.Regexp(t, `\nbilling +Empty +0 +30 `, user.run(t, filepath.Join(user.dir, "kafka-otel"), "top", "-brokers", cluster.Brokers[0]))
		})
	}
}
