//go:build integration && linux

package integration

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const repository = "../../"

// dockerfile has the arguments of the instructions of each kind, in order.
type dockerfile map[string][]string

func readDockerfile(t *testing.T) dockerfile {
	text := strings.ReplaceAll(string(testkit.Must(os.ReadFile(repository+"Dockerfile"))(t)), "\\\n", "")
	file := dockerfile{}
	for _, line := range regexp.MustCompile(`(?m)^([A-Z]+) (?:--mount=\S+ +)*(.*)$`).FindAllStringSubmatch(text, -1) {
		file[line[1]] = append(file[line[1]], line[2])
	}
	return file
}

// list returns the words of an instruction that is written as JSON.
func (d dockerfile) list(t *testing.T, instruction string) (words []string) {
	require.Len(t, d[instruction], 1)
	require.NoError(t, json.Unmarshal([]byte(d[instruction][0]), &words))
	return words
}

// buildContext copies what .dockerignore leaves of the repository. That has only plain names.
func buildContext(t *testing.T) (dir string) {
	dir = t.TempDir()
	ignored := strings.Split(string(testkit.Must(os.ReadFile(repository+".dockerignore"))(t)), "\n")
	for _, entry := range testkit.Must(os.ReadDir(repository))(t) {
		if !slices.Contains(ignored, entry.Name()) {
			require.NoError(t, runTool("cp", "-R", repository+entry.Name(), dir))
		}
	}
	return dir
}

// build runs the Dockerfile's own commands, and returns the image's root. The authorities stand for the public ones.
func (d dockerfile) build(t *testing.T, authorities string) (root string) {
	require.Equal(t, "scratch", d["FROM"][len(d["FROM"])-1])
	require.Equal(t, []string{". .", "--from=build /image /"}, d["COPY"])
	root, source := filepath.Join(t.TempDir(), "image"), buildContext(t)
	here := strings.NewReplacer("/image", root, "/etc/ssl/certs/ca-certificates.crt", writeTemp(t, "ca-certificates.crt", authorities))
	for _, line := range d["RUN"] {
		run := exec.CommandContext(t.Context(), "sh", "-c", "umask 022; "+here.Replace(line))
		run.Dir, run.Env = source, append(os.Environ(), "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
		output, err := run.CombinedOutput()
		require.NoError(t, err, "%s\n%s", line, output)
	}
	// The public bundle is readable by all, and a copy has the mode of ours.
	require.NoError(t, os.Chmod(root+"/etc/ssl/certs/ca-certificates.crt", 0o644))
	return root
}

// command runs a program as the Dockerfile's user, with nothing but the image's files and no variable.
func (d dockerfile) command(t *testing.T, root string, args ...string) *exec.Cmd {
	require.Len(t, d["USER"], 1)
	var user syscall.Credential
	testkit.Must(fmt.Sscanf(d["USER"][0], "%d:%d", &user.Uid, &user.Gid))(t)
	require.NotZero(t, user.Uid)

	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Chroot: root, Credential: &user}
	if os.Getuid() != 0 { // Others may change their root and user only in a namespace of their own.
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: int(user.Uid), HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: int(user.Gid), HostID: os.Getgid(), Size: 1}}
	}
	return cmd
}

func TestImageRunsInAnEmptyRoot(t *testing.T) {
	cluster, file := laggingCluster(t, "billing"), readDockerfile(t)
	root := file.build(t, string(testkit.Must(os.ReadFile(cluster.Security.Certificate.File))(t)))

	var files []string
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	}))
	assert.Equal(t, []string{"bin/kafka-otel", "bin/kafka_exporter", "etc/passwd", "etc/ssl/certs/ca-certificates.crt"}, files)

	// A user would mount this. It names no authority, so the command must find the image's.
	require.NoError(t, os.WriteFile(root+"/client.properties", []byte(loginTo(cluster)), 0o600))
	require.NoError(t, os.Chmod(root+"/client.properties", 0o644))

	const (
		ours   = `group_lag{client_id="kafka-otel",group_id="billing",partition="0",topic="orders"} 7`
		theirs = `kafka_consumergroup_lag{consumergroup="billing",partition="0",topic="orders"} 7`
	)
	entrypoint, broker := file.list(t, "ENTRYPOINT"), cluster.Brokers[0]
	exporterFlags := []string{"--kafka.server=" + broker, "--web.listen-address=127.0.0.1:0"}
	for name, c := range map[string]struct{ args, want []string }{
		"watch":                    {slices.Concat(entrypoint, []string{"watch", "-brokers", broker, "-listen", "127.0.0.1:0"}), []string{ours}},
		"the default command":      {slices.Concat(entrypoint, file.list(t, "CMD"), exporterFlags), []string{ours, theirs}},
		"kafka_exporter's flags":   {slices.Concat(entrypoint, exporterFlags), []string{ours, theirs}},
		"kafka_exporter's program": {slices.Concat([]string{"/bin/kafka_exporter"}, exporterFlags), []string{ours, theirs}},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := file.command(t, root, append(c.args, "-config=/client.properties", "-interval=100ms")...)
			awaitSeries(t, testkit.StartServing(t, cmd).URL, "group_lag|kafka_consumergroup_lag", c.want...)
			assert.Regexp(t, `CapEff:\s+0+\n`, string(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)))(t)))
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(t, cmd.Wait())
		})
	}
}
