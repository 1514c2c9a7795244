//go:build integration && lifespeed

package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// The probe is that of docs/deploy.md, with Kubernetes' default threshold.
const (
	probePeriod      = 10 * time.Second
	failureThreshold = 3
)

// podClient waits longer than a kubelet does, so that a busy machine restarts nothing.
var podClient = http.Client{Timeout: probePeriod / 2, Transport: &http.Transport{DisableKeepAlives: true}}

// monitoring is a Prometheus at life's speed, which finds each pod by a file in a directory.
type monitoring struct {
	stack
	targets string
}

func startMonitoring(t *testing.T, rules string) monitoring {
	require.NoError(t, need("prometheus", "Prometheus, such as Debian's package prometheus"))
	dir := t.TempDir()
	m := monitoring{stack{prometheus: testkit.Must(freeAddresses(1))(t)[0]}, t.TempDir()}
	config := fmt.Sprintf(`global: {scrape_interval: %[1]v, evaluation_interval: %[1]v}
rule_files: [%[2]q]
scrape_configs: [{job_name: pods, file_sd_configs: [{files: [%[3]q]}]}]
`, drills.ScrapeInterval, testkit.Must(filepath.Abs(rules))(t), filepath.Join(m.targets, "*.json"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	serve(t, nil, "prometheus", "--config.file", filepath.Join(dir, "prometheus.yaml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", m.prometheus)
	testkit.Eventually(t, func(t *assert.CollectT) { m.query(t, "up") })
	return m
}

// pod keeps a process of the operating system running, at the same addresses after each restart.
type pod struct {
	job, namespace, name string
	instance             string // the address of its metrics
	statusURL            string // of its status page, with the last slash
	command, env         []string

	t        *testing.T
	target   string // the file that tells Prometheus of it
	log      testkit.Output
	process  *os.Process // nil once the pod is lost
	exited   chan struct{}
	probeAt  time.Time
	failures int
	restarts int
}

// deploy starts p, and has it scraped until it is lost or the test ends.
func (m monitoring) deploy(t *testing.T, p *pod) *pod {
	p.t, p.target = t, filepath.Join(m.targets, p.name+".json")
	p.start()
	t.Cleanup(func() {
		p.lose()
		t.Logf("the log of %s:\n%s", p.name, &p.log)
	})
	target := testkit.Must(json.Marshal([]map[string]any{{
		"targets": []string{p.instance}, "labels": map[string]string{"job": p.job, "namespace": p.namespace, "pod": p.name},
	}}))(t)
	// Prometheus must never read half a file.
	require.NoError(t, os.WriteFile(p.target+".new", target, 0o600))
	require.NoError(t, os.Rename(p.target+".new", p.target))
	return p
}

func (p *pod) start() {
	cmd := exec.CommandContext(p.t.Context(), p.command[0], p.command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.env...), &p.log, &p.log
	require.NoError(p.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // It was killed, or its log says why it ended.
	}()
	p.process, p.exited, p.probeAt, p.failures = cmd.Process, exited, time.Now().Add(probePeriod), 0
}

func (p *pod) kill() {
	_ = p.process.Kill() // At the test's end, its context has done so.
	<-p.exited
	p.process = nil
}

// lose removes the pod for good, with SIGKILL.
func (p *pod) lose() {
	if p.process != nil {
		p.kill()
		assert.NoError(p.t, os.Remove(p.target))
	}
}

// tend is one look by the kubelet.
func (p *pod) tend() (restarted bool) {
	if p.process == nil || time.Now().Before(p.probeAt) {
		return false
	}
	select {
	case <-p.exited:
		require.FailNow(p.t, "a process ended by itself", p.name)
	default:
	}
	p.probeAt = p.probeAt.Add(probePeriod)
	if p.failures++; p.healthy() {
		p.failures = 0
	}
	if p.failures < failureThreshold {
		return false
	}
	p.kill()
	p.start()
	p.restarts++
	return true
}

func (p *pod) healthy() bool {
	response, err := podClient.Get(p.statusURL + "healthz") //nolint:noctx // The client has a timeout.
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// criticalProblems returns the names of those on the pod's status page.
func (p *pod) criticalProblems() (names []string, _ error) {
	response, err := podClient.Get(p.statusURL + "status.json") //nolint:noctx // The client has a timeout.
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var page struct {
		Problems []struct {
			Problem  string
			Critical bool
		}
	}
	err = json.NewDecoder(response.Body).Decode(&page)
	for _, problem := range page.Problems {
		if problem.Critical {
			names = append(names, problem.Problem)
		}
	}
	return names, err
}
