package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// oneBehind is the lag in a cluster of startBroker.
const oneBehind = `group_lag{client_id="kafka-otel",group_id="app",partition="0",topic="orders"} 1`

// startBroker returns the flag for a broker with one record that the group app has not read. client is how a test gets in.
func startBroker(t *testing.T, client []kgo.Opt, opts ...kfake.Opt) string {
	cluster := testkit.Must(kfake.NewCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))...))(t)
	t.Cleanup(cluster.Close)
	stage := testkit.Must(kgo.NewClient(append(client, kgo.SeedBrokers(cluster.ListenAddrs()...))...))(t)
	defer stage.Close()
	require.NoError(t, stage.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	require.NoError(t, kadm.NewClient(stage).CommitAllOffsets(t.Context(), "app", kadm.OffsetsList{{Topic: "orders", LeaderEpoch: -1}}.Offsets()))
	return "--kafka.server=" + cluster.ListenAddrs()[0]
}

// startServing is testkit.StartWatch with kafka_exporter's flag, and for any scheme and path.
func startServing(t *testing.T, cmd *exec.Cmd) testkit.Watching {
	cmd.Args = append(cmd.Args, "--web.listen-address=127.0.0.1:0")
	return testkit.StartServing(t, cmd)
}

func awaitLog(t *testing.T, w testkit.Watching, text string) {
	t.Helper()
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, w.Log.String(), text) })
}

func TestArgumentsOfKafkaExportersChart(t *testing.T) {
	t.Parallel()
	own := testkit.NewCertificate(t)
	broker := startBroker(t, []kgo.Opt{kgo.DialTLSConfig(own.Client), kgo.SASL(plain.Auth{User: "app", Pass: "hunter2"}.AsMechanism())},
		kfake.TLS(own.Server), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "hunter2"))
	cmd := command(t, broker, "--kafka.version=1.0.0", "--sasl.enabled", "--sasl.username=app", "--sasl.password=", "--sasl.mechanism=",
		"--sasl.oauthbearer-token-url=", "--tls.enabled", "--tls.insecure-skip-tls-verify", "--verbosity=0", "--log.enable-sarama")
	cmd.Env = append(cmd.Env, "SASL_USER_PASSWORD=hunter2")
	w := startServing(t, cmd)
	awaitLines(t, w, oneBehind)
	terminate(t, w)
	assert.Regexp(t, `^[^\n]+ serving http://127.0.0.1:\d+/metrics, [^\n]+\n$`, w.Log.String())
}

func TestArgumentsOfPrometheusCommunitysChart(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{Secure: true})
	c.Commit("app", c.CreateTopic("orders", nil, 1)[0], 0)
	start := func(serverName string) testkit.Watching {
		return startServing(t, command(t, "--verbosity=0", "--kafka.server="+c.Brokers[0], "--tls.enabled", "--tls.ca-file="+c.Security.Certificate.File,
			"--tls.cert-file=missing/tls.crt", "--tls.key-file=missing/tls.key", "--tls.server-name="+serverName,
			"--sasl.enabled", "--sasl.username=app", "--sasl.password="+c.Security.Password, "--sasl.mechanism=scram-sha256",
			"--server.tls.ca-file=ca.crt", "--server.tls.cert-file=tls.crt", "--server.tls.key-file=tls.key", "--server.tls.mutual-auth-enabled=true"))
	}
	w := start("localhost")
	awaitLines(t, w, oneBehind)
	assert.Contains(t, w.Log.String(), "warning: neither --tls.cert-file nor --tls.key-file")
	assert.Contains(t, w.Log.String(), "have no effect without --server.tls.enabled")
	assert.NotContains(t, w.Log.String(), c.Security.Password)

	awaitLog(t, start("other.invalid"), "valid for localhost, not other.invalid")
}

func TestArgumentsOfStrimzi(t *testing.T) {
	t.Parallel()
	server, client := newKeyPair(t), newKeyPair(t)
	broker := startBroker(t, []kgo.Opt{kgo.DialTLSConfig(client.facing(server))}, kfake.TLS(server.facing(client)))
	cmd := command(t, "--group.filter=.*", "--topic.filter=.*", "--tls.enabled", "--tls.ca-file="+server.File, "--tls.cert-file="+client.File,
		"--tls.key-file="+client.keyFile, broker, "--offset.show-all", "--verbosity=0", "--kafka.version=4.1.0")
	cmd.Args[0] = "/opt/kafka-exporter/kafka_exporter"
	awaitLines(t, startServing(t, cmd), oneBehind)
}

func TestExporterFlagsWinOverTheFile(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{Secure: true})
	c.Commit("app", c.CreateTopic("orders", nil, 1)[0], 0)
	cmd := command(t, "exporter", "-config", properties(t, c, "old"), "--kafka.server", c.Brokers[0], "--sasl.password", c.Security.Password)
	cmd.Env = append(cmd.Env, "KAFKA_OTEL_BOOTSTRAP_SERVERS="+closedAddress(t), "KAFKA_OTEL_SASL_PASSWORD=older")
	awaitLines(t, startServing(t, cmd), oneBehind)
}

func TestExporterFiltersAndLabels(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{})
	for _, topic := range []string{"eu-orders-1", "eu-orders-retry", "events"} {
		log := c.CreateTopic(topic, nil, 3)[0]
		for _, group := range []string{"eu-Billing-1", "eu-billing-test", "audit"} {
			c.Commit(group, log, 1)
		}
	}
	w := startServing(t, command(t, "--kafka.server="+c.Brokers[0], "--group.filter=(?i)billing|^eu$", "--group.exclude=test", "--topic.filter=orders",
		"--topic.exclude=retry$", "--kafka.labels=cluster=eu=1,sloppy\x1b", "-label", "zone=a", "-per-partition=false", "--web.telemetry-path=lag/{of} 100%", "--sasl.username=app"))
	const lag = `group_lag{client_id="kafka-otel",cluster="eu",group_id="eu-Billing-1",topic="eu-orders-1",zone="a"} 2`
	awaitLines(t, w, lag)
	assert.Equal(t, []string{lag}, regexp.MustCompile(`(?m)^group_lag\{.*`).FindAllString(w.Scrape(t), -1))
	assert.Regexp(t, `^http://127.0.0.1:\d+/lag/%7Bof%7D%20100%25$`, w.URL)
	for _, warning := range []string{`"sloppy\x1b" is ignored`, `"cluster" ends at its second =`, "--sasl.username has no effect without --sasl.enabled"} {
		assert.Contains(t, w.Log.String(), warning)
	}
}

func TestExporterServesMutualTLSAndRenewsIt(t *testing.T) {
	t.Parallel()
	server, client := newKeyPair(t), newKeyPair(t)
	w := startServing(t, command(t, "--kafka.server="+closedAddress(t), "--server.tls.enabled", "--server.tls.mutual-auth-enabled",
		"--server.tls.cert-file", server.File, "--server.tls.key-file", server.keyFile, "--server.tls.ca-file", client.File))
	require.Regexp(t, `^https://127.0.0.1:\d+/metrics$`, w.URL)
	probe := func(config *tls.Config) string {
		request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(w.URL, "metrics", "healthz", 1), nil))(t)
		response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return "refused"
		}
		defer response.Body.Close()
		return fmt.Sprintf("%d %s", response.StatusCode, testkit.Must(io.ReadAll(response.Body))(t))
	}
	assert.Equal(t, "200 ok", probe(client.facing(server)), "though Kafka is away")
	assert.Equal(t, "refused", probe(server.Client))
	assert.Equal(t, "refused", probe(newKeyPair(t).facing(server)))

	renewed := newKeyPair(t)
	require.NoError(t, os.Rename(renewed.File, server.File))
	assert.Equal(t, "200 ok", probe(client.facing(server)), "until the key has come too")
	require.NoError(t, os.Rename(renewed.keyFile, server.keyFile))
	assert.Equal(t, "200 ok", probe(client.facing(renewed)))
	terminate(t, w)
}

func TestExporterNamesAnAddressThatIsTaken(t *testing.T) {
	t.Parallel()
	broker := suite.StartFake(t, suite.Setup{}).Brokers[0]
	finish(t, command(t, "--kafka.server="+broker, "--web.listen-address="+broker)).failed(t, 1, "--web.listen-address: listen tcp "+broker)
}

func TestRoutes(t *testing.T) {
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for _, c := range []struct{ flag, path, agent, want string }{
		{"/metrics", "/metrics", "", "metrics"},
		{"/metrics", "/metrics/more", "", "page"},
		{"/metrics", "/", "", "page"},
		{"/metrics", "/healthz", "", "ok"},
		{"/metrics", "/kafka/healthz", "", "ok"},
		{"/metrics", "/", "kube-probe/1.34", "ok"},
		{"/metrics", "/metrics", "kube-probe/1.34", "metrics"},
		{"/", "/", "", "metrics"},
		{"/", "/healthz", "", "ok"},
		{"/", "/status.json", "", "page"},
		{"lag/", "/lag", "", "metrics"},
		{"lag/", "/lag/more", "", "metrics"},
		{"lag/", "/metrics", "", "page"},
		{"//a/../b%20c", "/b%20c", "", "metrics"},
	} {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.path, nil), httptest.NewRecorder()
		request.Header.Set("User-Agent", c.agent)
		route(parseExporter(t, "--web.telemetry-path="+c.flag).web.metricsPath, says("metrics"), says("page"))(answer, request)
		assert.Equal(t, c.want, answer.Body.String(), c)
	}
}
