package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// asCommand is the variable that makes the test binary the command.
const asCommand = "TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	testkit.Main(m)
}

// command has none of the developer's own settings.
func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 4*testkit.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testkit.Must(os.Executable())(t), args...)
	cmd.Env = []string{asCommand + "=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
	return cmd
}

type result struct {
	output, log string
	status      int
}

func finish(t *testing.T, cmd *exec.Cmd) result {
	var output, log strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &log
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // The status says it.
	return result{output.String(), log.String(), cmd.ProcessState.ExitCode()}
}

// failed expects nothing but one line of cause.
func (r result) failed(t *testing.T, status int, cause string) {
	t.Helper()
	assert.Equal(t, status, r.status, r.log)
	assert.Empty(t, r.output)
	assert.Regexp(t, `^kafka-otel: [^\n]+\n$`, r.log)
	assert.Contains(t, r.log, cause)
}

// closedAddress is one at which connections are refused.
func closedAddress(t *testing.T) string {
	listener := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// properties returns a file for a cluster with TLS and SCRAM.
func properties(t *testing.T, cluster *suite.Cluster, password string) string {
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `bootstrap.servers=%s
security.protocol=SASL_SSL
ssl.truststore.type=PEM
ssl.truststore.location=%s
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;
`, cluster.Brokers[0], filepath.ToSlash(cluster.Security.Certificate.File), cluster.Security.User, password), 0o600))
	return path
}

func TestMistakesHaveStatus2(t *testing.T) {
	t.Parallel()
	brokers := " -brokers " + suite.StartFake(t, suite.Setup{}).Brokers[0]
	for args, cause := range map[string]string{
		"":                               "give a command",
		"lag":                            `"lag" is no command`,
		"top":                            "no brokers",
		"top -brokers 127.0.0.1:99999":   "port from 1 to 65535",
		"top -config missing.properties": "-config missing.properties: no such file",
		"top -nope" + brokers:            "-nope",
		"top -listen off" + brokers:      "-listen",
		"top" + brokers + " 127.0.0.1:1": "join brokers with commas",
		"top" + brokers + " sasl.password=hunter2": `"sasl.password" is no flag`,
		"top -include-groups *" + brokers:          `the pattern "*" for groups`,
		"top -interval 0" + brokers:                "-interval",
		"top -stuck-after 25" + brokers:            "with its unit",
		"top -stuck-after 0s" + brokers:            "must be above 0",
		"top -max-delay -1h" + brokers:             "with its unit",
		"top -max-delay =26h" + brokers:            "the pattern before = is empty",
		"top -max-delay nightly" + brokers:         "a pattern and a time",
		"top -max-delay *=26h" + brokers:           `the pattern "*" for limits`,
		"explain" + brokers:                        "give the group to explain",
		"explain my group" + brokers:               "in quotes if its name has a space",
		"explain a -for 70" + brokers:              "with its unit",
		"watch -interval 5000" + brokers:           "with its unit",
		"watch -listen 127.0.0.1:x" + brokers:      "give HOST:PORT",
		"watch -listen off" + brokers:              "set OTEL_EXPORTER_OTLP_ENDPOINT",
	} {
		r := finish(t, command(t, strings.Fields(args)...))
		r.failed(t, 2, cause)
		assert.NotContains(t, r.log, "hunter2")
	}
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	for args, text := range map[string]string{
		"--help": "kafka-otel top -brokers", "watch -h": "127.0.0.1:9464", "top --help": "-json", "version": "kafka-otel " + otelkafka.Version(),
	} {
		r := finish(t, command(t, strings.Fields(args)...))
		assert.Equal(t, result{output: r.output}, r)
		assert.Contains(t, r.output, text)
	}
}

func TestFlagsAsPeopleTypeThem(t *testing.T) {
	for text, interval := range map[string]time.Duration{"30s": 30 * time.Second, "30": 30 * time.Second, "1 M": time.Minute, "0.5": time.Second / 2} {
		assert.Equal(t, interval, testkit.Must(parseFlags("top", []string{"-interval", text}))(t).interval, text)
	}
	for text, limit := range map[string]time.Duration{"25m": 25 * time.Minute, "26 H": 26 * time.Hour, "8d": 192 * time.Hour, "1d2h": 26 * time.Hour} {
		assert.Equal(t, limit, testkit.Must(parseLimit(text))(t), text)
	}
	for text, address := range map[string]string{":9000": ":9000", "9000": "127.0.0.1:9000", "http://[::1]:9000/metrics": "[::1]:9000", "OFF": ""} {
		assert.Equal(t, address, testkit.Must(parseFlags("watch", []string{"--listen=" + text}))(t).listen, text)
	}
	assert.Equal(t, &flags{brokers: "a:1,b:2", interval: 5 * time.Second, listen: "127.0.0.1:9464", readRecords: true, perPartition: true, owners: true},
		testkit.Must(parseFlags("watch", []string{"-brokers", "a:1", "-brokers", "b:2", "-include-groups", "", "-max-delay", " "}))(t))
}
