package testkit

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// BuildCommand builds kafka-otel as go install does, with the main module's versions, and without cgo.
func BuildCommand(t testing.TB) (path string) {
	root := Must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/kafkaotel/kafka-otel").Output())(t)
	path = filepath.Join(t.TempDir(), "kafka-otel")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", path, "./cmd/kafka-otel")
	build.Dir, build.Env = strings.TrimSpace(string(root)), append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	return path
}

// Output is what a process has written so far.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Watching is a running kafka-otel watch.
type Watching struct {
	*exec.Cmd
	Log *Output
	URL string // of its metrics
}

// StartWatch starts a kafka-otel watch on a free port. cmd has the test's context, which ends it.
func StartWatch(t testing.TB, cmd *exec.Cmd) Watching {
	cmd.Args = append(cmd.Args, "-listen", "127.0.0.1:0")
	w := StartServing(t, cmd)
	require.Regexp(t, `^http://\S+/metrics$`, w.URL)
	return w
}

// StartServing is StartWatch for a command whose arguments have it serve on loopback, with any scheme and path.
func StartServing(t testing.TB, cmd *exec.Cmd) Watching {
	w := Watching{Cmd: cmd, Log: new(Output)}
	cmd.Stderr = w.Log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It was killed, or the test has waited already.
	Eventually(t, func(t *assert.CollectT) {
		match := regexp.MustCompile(`serving (https?://127\.0\.0\.1:\d+\S*), and`).FindStringSubmatch(w.Log.String())
		require.NotNil(t, match, w.Log)
		w.URL = match[1]
	})
	return w
}

// Scrape returns the page of metrics.
func (w Watching) Scrape(t require.TestingT) string { return Get(t, w.URL) }

// Get returns the body of a response with status 200. It asks for it compressed, as Prometheus does.
func Get(t require.TestingT, url string) string {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url) //nolint:noctx // The client has a timeout.
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(page))
	return string(page)
}
