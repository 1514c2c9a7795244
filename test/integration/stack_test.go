//go:build integration

package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	deploy = "../../deploy/"

	// exportInterval stands for the minute that the files in deploy assume.
	exportInterval = drills.ExportInterval / drills.Speed
)

func buildTool(t *testing.T, name string) string {
	binary := filepath.Join(scratch, name)
	require.NoError(t, runTool("go", "build", "-C", "testdata/tools", "-o", binary, "./"+name))
	return binary
}

func readDeployed(t *testing.T, name string) string {
	return string(testkit.Must(os.ReadFile(deploy + name))(t))
}

// serve runs a server until the test ends, and shows its output if that failed.
func serve(t *testing.T, env []string, program string, args ...string) {
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &output, &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s:\n%s", program, &output)
		}
	})
}

// span is a duration in a query, a rule or Prometheus's settings.
var span = regexp.MustCompile(`(\[|:|offset |(?:for|interval): )(\d+[smh])\b`)

// faster gives each duration in text the pace of the drills.
func faster(text string) string {
	return span.ReplaceAllStringFunc(text, func(match string) string {
		parts := span.FindStringSubmatch(match)
		d, _ := time.ParseDuration(parts[2]) // The pattern matches nothing else.
		return fmt.Sprintf("%s%dms", parts[1], drills.Scaled(d).Milliseconds())
	})
}

// stack is a Collector and a Prometheus, run from the files in deploy.
type stack struct{ otlp, prometheus string }

func startStack(t *testing.T) stack {
	require.NoError(t, need("prometheus", "Prometheus, such as Debian's package prometheus"))
	collector := buildTool(t, "collector")
	addresses := testkit.Must(freeAddresses(4))(t)
	s, exporter := stack{addresses[0], addresses[1]}, addresses[2]
	serve(t, []string{
		"OTLP_GRPC_ADDRESS=" + s.otlp, "OTLP_HTTP_ADDRESS=" + addresses[3], "PROMETHEUS_ADDRESS=" + exporter,
		"METRIC_EXPIRATION=" + (exportInterval * 3 / 2).String(),
	}, collector, "--config", deploy+"collector.yaml")

	// Prometheus reads no variables, so a copy gets the address and the pace.
	dir := t.TempDir()
	config := strings.ReplaceAll(faster(readDeployed(t, "prometheus.yaml")), "127.0.0.1:8889", exporter)
	require.Contains(t, config, exporter)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), []byte(faster(readDeployed(t, "alerts.yaml"))), 0o600))
	serve(t, nil, "prometheus", "--config.file", filepath.Join(dir, "prometheus.yaml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", s.prometheus, "--query.lookback-delta", drills.Scaled(5*time.Minute).String())
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, []string{"1"}, s.query(t, `up{job="collector"}`)) })
	return s
}

// get returns the data of a call to Prometheus's API.
func get[T any](s stack, path string, params url.Values) (data T, _ error) {
	req, err := http.NewRequestWithContext(context.Background(), http.MethodGet, fmt.Sprintf("http://%s/api/v1/%s?%s", s.prometheus, path, params.Encode()), nil)
	if err != nil {
		return data, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return data, err
	}
	defer http.DefaultClient.CloseIdleConnections()
	defer resp.Body.Close()
	var body struct {
		Data  T
		Error string
	}
	if err := json.NewDecoder(resp.Body).Decode(&body); err != nil || body.Error == "" {
		return body.Data, err
	}
	return data, errors.New(body.Error)
}

// found is one series of a query's result.
type found struct {
	Value [2]json.Number // after its time
}

// query returns the values of an instant query.
func (s stack) query(t require.TestingT, expression string) (values []string) {
	data, err := get[struct{ Result []found }](s, "query", url.Values{"query": {expression}})
	require.NoError(t, err, expression)
	for _, series := range data.Result {
		values = append(values, series.Value[1].String())
	}
	return values
}
