//go:build integration

package integration

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// laggingCluster wants TLS and a login. Its groups have a lag of 7.
func laggingCluster(t *testing.T, groups ...string) *suite.Cluster {
	cluster := suite.StartFake(t, suite.Setup{Secure: true})
	orders := cluster.CreateTopic("orders", nil, 10)
	for _, group := range groups {
		cluster.Commit(group, orders[0], 3)
	}
	return cluster
}

// loginTo returns a client.properties that lacks only whom to trust.
func loginTo(cluster *suite.Cluster) string {
	return fmt.Sprintf("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\nsasl.username=%s\nsasl.password=%s\n", cluster.Security.User, cluster.Security.Password)
}

// awaitSeries waits until the lines of a page for the metrics whose names match are those that are wanted.
func awaitSeries(t *testing.T, url, names string, want ...string) {
	pattern := regexp.MustCompile(`(?m)^(` + names + `)\{.*$`)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, want, pattern.FindAllString(testkit.Get(t, url), -1))
	})
}

func TestChartStartsTheCommand(t *testing.T) {
	program := testkit.BuildCommand(t)
	for name, c := range map[string]struct {
		values string
		want   []string
	}{
		"watch": {"{}", []string{`group_lag{client_id="kafka-otel",group_id="pay$",partition="0",topic="orders"} 7`}},
		"watch with labels": {"{labels: {cluster: $(eu)}, owners: false}", []string{
			`group_lag{client_id="kafka-otel",cluster="$(eu)",group_id="pay$",partition="0",topic="orders"} 7`,
		}},
		"exporter": {"{mode: exporter, labels: {cluster: eu}, owners: false}", []string{
			`group_lag{client_id="kafka-otel",cluster="eu",group_id="pay$",partition="0",topic="orders"} 7`,
			`kafka_consumergroup_lag{cluster="eu",consumergroup="pay$",partition="0",topic="orders"} 7`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := laggingCluster(t, "pay$", "pay-test", "audit")
			release := renderChart(t, chart, c.values, fmt.Sprintf(`
brokers: [%q]
interval: 100ms
includeGroups: ['pay\$$', pay-.*]
excludeGroups: [.*-test]
includeTopics: [orders]
excludeTopics: [__.*]
stuckAfter: [10m, nightly-.*=26h]
maxDelay: [1d]
config: {properties: %q, base64Files: {ca.pem: %s}}
serviceMonitor: {enabled: true}`, cluster.Brokers[0], loginTo(cluster)+"ssl.ca.location=ca.pem",
				base64.StdEncoding.EncodeToString(testkit.Must(os.ReadFile(cluster.Security.Certificate.File))(t))))

			mounted, container := t.TempDir(), release.pod(t).Spec.Containers[0]
			for name, content := range release.files(t) {
				require.NoError(t, os.WriteFile(filepath.Join(mounted, name), []byte(content), 0o600))
			}
			here := strings.NewReplacer("/etc/kafka-otel", mounted, fmt.Sprint("=:", container.Ports[0].Number), "=127.0.0.1:0")
			cmd := exec.CommandContext(t.Context(), program)
			for _, arg := range container.arguments() {
				cmd.Args = append(cmd.Args, here.Replace(arg))
			}
			require.Contains(t, cmd.Args[2], "=127.0.0.1:0")
			cmd.Dir, cmd.Env = here.Replace(container.WorkingDir), []string{}
			for _, variable := range container.Env {
				cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
			}
			url := strings.TrimSuffix(testkit.StartServing(t, cmd).URL, "/metrics")

			awaitSeries(t, url+specOf[monitorSpec](t, release["ServiceMonitor"]).Endpoints[0].Path, "group_lag|kafka_consumergroup_lag", c.want...)
			for _, probe := range []podProbe{container.Readiness, container.Liveness} {
				assert.Equal(t, "ok", testkit.Get(t, url+probe.Get.Path))
			}
		})
	}
}

// withOperatorLabels adds what the Prometheus Operator gives the targets of a ServiceMonitor. Each instance is a pod.
func withOperatorLabels(series []drills.Series) []drills.Series {
	instance := regexp.MustCompile(`\binstance="(\w+)"`)
	for i := range series {
		series[i].Series = instance.ReplaceAllString(series[i].Series, `$0,pod="pod-$1",container="main",endpoint="http",namespace="kafka",service="svc"`)
	}
	return series
}

// A group gets stuck in minute 5, and is cured in minute 25. docs/kubernetes.md says what an update of the watcher does to its page.
func TestChartsUpdateGivesOnePage(t *testing.T) {
	rules := specOf[ruleSpec](t, renderChart(t, chart, fullValues)["PrometheusRule"])
	var scaling ruleSpec
	text, query := scalingRules(t)
	require.NoError(t, yaml.Unmarshal([]byte(text), &scaling))
	rules.Groups = append(append(rules.Groups, scaling.Groups...), ruleGroup{"size", []operatorRule{{Alert: "ThreeConsumers", Expr: query + " == 3"}}})
	file := writeTemp(t, "rules.yaml", string(testkit.Must(yaml.Marshal(rules))(t)))

	for name, c := range map[string]struct{ newFrom, oldUntil, pageInMinute int }{
		"a page that fires goes on":                {16, 17, 13},
		"a page that is yet to fire comes later":   {8, 9, 16},
		"it is on time if the old one stays 6 min": {8, 14, 13},
	} {
		t.Run(name, func(t *testing.T) {
			series, end := record(t, func(s *story) {
				cluster := running(scaledGroup)
				stopOld := s.watch(cluster)
				s.until(5)
				cluster.Run(scaledGroup, 3, 0)
				s.until(c.newFrom)
				s.watch(cluster)
				s.until(c.oldUntil)
				stopOld()
				s.until(25)
				cluster.Run(scaledGroup, 3, 600)
				s.until(32)
			})
			history := drills.Evaluate(t, file, withOperatorLabels(series), end)
			pages := history.Pages()
			require.Len(t, pages, 1)
			assert.Equal(t, map[string]string{
				"alertname": "KafkaGroupStalled", "severity": "critical", "problem": "stalled", "cluster_id": scaledCluster, "group_id": scaledGroup,
				"job": drills.WatcherJob, "namespace": "kafka", "service": "svc", "endpoint": "http",
			}, pages[0].Labels)
			require.Len(t, pages.Firing(), 1)
			firing := pages.Firing()[0]
			assert.Equal(t, []int{c.pageInMinute, 28}, []int{int(firing.From / time.Minute), int(firing.Until / time.Minute)})

			sizes := history.Where("alertname", "ThreeConsumers")
			assert.Len(t, sizes, 1, "KEDA takes only one series")
			assert.Equal(t, []drills.Span{{From: 30 * time.Second, Until: end.Truncate(time.Minute) + drills.ScrapeInterval}}, sizes.Firing())
		})
	}
}
