//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const scramLogin = `sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="watcher" \
    password="%s";`

// properties returns a client.properties, whose trust store keytool has made.
func (g guardedKafka) properties(t *testing.T, storeType, login string) string {
	dir := filepath.ToSlash(t.TempDir())
	require.NoError(t, runTool("keytool", "-importcert", "-noprompt", "-file", g.certificate.File,
		"-keystore", dir+"/trust", "-storetype", storeType, "-storepass", "changeit"))
	text := fmt.Sprintf("security.protocol=SASL_SSL\nssl.truststore.location=%s/trust\nssl.truststore.password=changeit\n%s\n", dir, login)
	require.NoError(t, os.WriteFile(dir+"/client.properties", []byte(text), 0o600))
	return dir + "/client.properties"
}

func TestTheCommandOnAGuardedCluster(t *testing.T) {
	g, program := startGuarded(t), testkit.BuildCommand(t)
	s := suite.NewScene(t, kgodriver.Adapter(), suite.Connect(t, g.brokers))
	orders := s.CreateTopic("orders", map[string]string{"retention.ms": "86400000"}, 0, 0)
	s.ProduceAt(orders[0], 80, time.Now().Add(-3*time.Hour))
	s.Transaction(orders[1], 5)(kgo.TryCommit)
	s.Commit("billing", orders[0], 50)
	s.Commit("billing", orders[1], 5)
	setPassword(s, "watcher", "hunter2")

	file := g.properties(t, "PKCS12", fmt.Sprintf(scramLogin, "hunter2"))
	top := func(file string) (output string, err error) {
		text, err := exec.CommandContext(t.Context(), program, "top", "-brokers", g.address, "-config", file).CombinedOutput()
		assert.NotContains(t, string(text), "hunter")
		return string(text), err
	}
	// shows waits, since the broker learns of a right a moment after it is granted.
	shows := func(file, row string, missing ...string) {
		t.Helper()
		testkit.Eventually(t, func(t *assert.CollectT) {
			output, err := top(file)
			require.NoError(t, err, output)
			assert.Regexp(t, `TREND\n`+row+`$`, output)
			assert.Equal(t, len(missing), strings.Count(output, "warning"), output)
			for _, right := range missing {
				assert.Contains(t, output, "the right "+right+` on topic "orders" is missing`)
			}
		})
	}
	grant := func(on *kadm.ACLBuilder, operation kadm.ACLOperation) {
		rights := on.Allow("User:watcher").Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
		require.NoError(t, testkit.Must(s.Admin.CreateACLs(s.Context(), rights))(t)[0].Err)
	}

	// The table of rights in docs/watcher.md, a row at a time.
	shows(file, ``)
	grant(kadm.NewACLs().Groups("*"), kadm.OpDescribe)
	shows(file, `billing +Empty +0 +- +- +- +-\n`)
	grant(kadm.NewACLs().Topics("*"), kadm.OpDescribe)
	shows(file, `billing +Empty +0 +31 +3h0\dm +- +down +-\n`, "DescribeConfigs", "Read")
	grant(kadm.NewACLs().Topics("*"), kadm.OpRead)
	shows(file, `billing +Empty +0 +30 +3h0\dm +- +down +-\n`, "DescribeConfigs")
	grant(kadm.NewACLs().Topics("*"), kadm.OpDescribeConfigs)
	const whole = `billing +Empty +0 +30 +3h0\dm +20h5\dm +down +-\n`
	shows(file, whole)

	kafkas := startTool(t, "--bootstrap-server "+g.address+" --command-config "+file)
	assert.Equal(t, map[string]float64{"orders/0": 30, "orders/1": 1}, kafkas.lags(t, "kafka-consumer-groups", "billing"))
	w := testkit.StartWatch(t, exec.CommandContext(t.Context(), program, "watch", "-brokers", g.address, "-config", file))
	testkit.Eventually(t, func(t *assert.CollectT) {
		page := w.Scrape(t)
		assert.Contains(t, page, `group_lag{client_id="kafka-otel",group_id="billing",partition="0",topic="orders"} 30`+"\n")
		assert.Contains(t, page, `NumGroupsEmpty{broker_id="0",client_id="kafka-otel"} 1`+"\n")
	})
	checkScaling(t, w.Scrape(t), 1)
	require.NoError(t, w.Process.Signal(syscall.SIGTERM))
	require.NoError(t, w.Wait())
	assert.Regexp(t, `^.* serving .*\n(.* kafka-otel: .*group billing: .* problem=down .*\n)+$`, w.Log.String())

	shows(g.properties(t, "JKS", `sasl.mechanism=OAUTHBEARER
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="watcher";`), whole)
	output, err := top(g.properties(t, "JKS", fmt.Sprintf(scramLogin, "hunter3")))
	require.EqualError(t, err, "exit status 1")
	assert.Regexp(t, `^kafka-otel: [^\n]*the login failed[^\n]*invalid credentials[^\n]*\n$`, output)
}

// checkScaling runs the recipe of the docs on a page that two watchers serve, and wants that many consumers.
func checkScaling(t *testing.T, page string, consumers int) {
	require.NoError(t, need("promtool", "Prometheus"))
	rules, query := scalingRules(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "scaling.yaml"), []byte(rules), 0o600))
	query = "sum(" + strings.Replace(query, scaledCluster, clusterID, 1) + ")"
	var test strings.Builder
	fmt.Fprintf(&test, "rule_files: [scaling.yaml]\ntests:\n- interval: 1m\n  promql_expr_test: [{expr: %q, exp_samples: [{value: %d}]}]\n  input_series:\n", query, consumers)
	for _, line := range regexp.MustCompile(`(?m)^(\w+\{)(.*) (\S+)$`).FindAllStringSubmatch(page, -1) {
		for _, instance := range []string{`instance="a",`, `instance="b",`} {
			fmt.Fprintf(&test, "  - {series: %q, values: %q}\n", line[1]+instance+line[2], line[3])
		}
	}
	file := filepath.Join(dir, "query.yaml")
	require.NoError(t, os.WriteFile(file, []byte(test.String()), 0o600))
	require.NoError(t, runTool("promtool", "test", "rules", file))
}
