//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/steady"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAlertsOnTypedSeries(t *testing.T) {
	require.NoError(t, need("promtool", "Prometheus, such as Debian's package prometheus"))
	require.NoError(t, runTool("promtool", "test", "rules", deploy+"alerts_test.yaml"))
}

func TestAlertsAboutPaceOnRealSeries(t *testing.T) {
	series, _ := record(t, func(s *story) {
		even, large, skewed := steady.New("even", 0, 0, 0, 0), steady.New("large", 60000, 60000, 60000, 60000), steady.New("skewed", 0, 0, 0, 0)
		even.Feed(25)
		even.Run("few", 2, 40)
		even.Run("full", 4, 20)
		large.Feed(25)
		large.Run("gains", 2, 100)
		skewed.Feed(2, 2, 100, 2)
		skewed.Run("hot", 4, 40)
		s.watch(even, large, skewed)
		s.until(22)
	})
	whys := func(alert string) (all []string) {
		for _, description := range drills.Descriptions(t, deploy+"alerts.yaml", series, alert, 22*time.Minute) {
			all = append(all, regexp.MustCompile(`^kafka-otel, group (\w+);.*?\. `).ReplaceAllString(description, "$1: "))
		}
		return all
	}
	assert.ElementsMatch(t, []string{
		"few: More consumers would help: the group needs 4",
		"full: The group has as many consumers as partitions already, so more will not help: make them faster, or add partitions",
		"hot: orders/2 is a hot partition: it gets more than one consumer can do, so more consumers will not help",
	}, whys("KafkaFallingBehind"))
	assert.Contains(t, whys("KafkaLagTimeHigh"), "gains: The backlog shrinks, and will be gone in 18m 2s", "240,000 records at 100 a second take 40 minutes, from 2.5 s into the story")
}

// matches returns the first group of each match.
func matches(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestEachAlertIsTestedAndInTheRunbook(t *testing.T) {
	rules := readDeployed(t, "alerts.yaml")
	alerts := matches(`alert: (\w+)`, rules)
	released := strings.Fields(`
		KafkaClusterUnreachable KafkaOutputBlocked KafkaTransactionsAborting KafkaRestoreStuck KafkaHandlerStuck KafkaRebalanceCallbackHung
		KafkaRecordFailing KafkaPollLoopStuck KafkaRebalanceStuck KafkaCommitsRefused KafkaPartitionStalled KafkaCommitStalled
		KafkaConsumerDown KafkaGroupStalled KafkaDataLost KafkaDataLossNear KafkaLagTimeHigh KafkaWorkersFallingBehind KafkaNotCommitting
		KafkaTransactionOpen KafkaNothingAssigned KafkaOffsetsJumped KafkaRebalanceStorm KafkaGroupsStuckRebalancing
		KafkaControllerSaturated KafkaOffsetsStale KafkaRetentionUnknown KafkaMetricsGone
		KafkaFallingBehind KafkaHandlerFailing KafkaOutputDropped KafkaRecordsLate KafkaRetentionBeforeCatchUp KafkaSomeRecordsFail`)
	assert.Subset(t, alerts, released)
	assert.ElementsMatch(t, alerts, matches(`(?m)^### (\w+)$`, string(testkit.Must(os.ReadFile("../../docs/runbook.md"))(t))))
	assert.Equal(t, strings.ToLower(strings.Join(alerts, " ")), strings.Join(matches(`runbook\.md#(\w+)`, rules), " "))

	for group := range strings.SplitSeq(rules, "\n  - name: ") { // Mimir's default limit
		assert.LessOrEqual(t, len(matches(`- (alert|record): `, group)), 20)
	}

	fired := matches(`labels: 'ALERTS\{alertname="(\w+)", alertstate="firing"`, readDeployed(t, "alerts_test.yaml"))
	for _, adapter := range adapters() {
		for _, drill := range drills.All(adapter) {
			fired = append(append(fired, drill.Page), drill.Warnings...)
		}
	}
	assert.Subset(t, fired, alerts)
}

func TestDashboardFitsGrafanasSchema(t *testing.T) {
	check := buildTool(t, "checkdashboard")
	require.NoError(t, runTool(check, deploy+"dashboard.json"))

	broken := filepath.Join(t.TempDir(), "broken.json")
	require.NoError(t, os.WriteFile(broken, []byte(strings.Replace(readDeployed(t, "dashboard.json"), "legendFormat", "legend", 1)), 0o600))
	require.ErrorContains(t, runTool(check, broken), "legend")
}

// dashboardQueries returns the queries by panel title, with variables filled in.
func dashboardQueries(t *testing.T, variables *strings.Replacer) map[string][]string {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(variables.Replace(readDeployed(t, "dashboard.json"))), &dashboard))
	queries := map[string][]string{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], target.Expr)
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			require.Regexp(t, labelValues, variable.Query)
			queries["variables"] = append(queries["variables"], labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	return queries
}

func TestAPartitionThatMovesCountsOnce(t *testing.T) {
	servers := startStack(t)
	testkit.ExpectErrors(t, "failed to upload metrics") // The Collector starts late and ends early.
	s := suite.NewScene(t, kgodriver.Adapter(), realKafka(t))
	t.Setenv("OTEL_SERVICE_NAME", "billing")
	// Each instance of the service has its own provider.
	instance := func() []otelkafka.Option {
		provider := testkit.Must(otlp.NewMeterProvider(t.Context(), otlp.WithEndpoint(servers.otlp), otlp.WithInterval(exportInterval)))(t)
		t.Cleanup(func() { _ = provider.Shutdown(context.Background()) }) // The Collector is gone by then.
		return s.Options(otelkafka.WithMeterProvider(provider))
	}
	partitions := s.CreateTopic(suite.UniqueName(), nil, 61, 61)
	s.Commit(s.Group, partitions[0], 1)
	s.Commit(s.Group, partitions[1], 1)
	member := func() suite.Consumer {
		cfg := s.Config(partitions...)
		cfg.Options, cfg.OnCallback = instance(), func(string, int) {}
		return s.Open(cfg)
	}
	queries := dashboardQueries(t, strings.NewReplacer("$job", "billing", "$group", s.Group, "$topic", partitions[0].Topic))
	lag := func(t require.TestingT) []string { return servers.query(t, queries["Lag"][0]) }

	member()
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, []string{"120"}, lag(t)) })

	s.Take(member(), 60)
	moved := time.Now()
	testkit.Eventually(t, func(soon *assert.CollectT) {
		values := lag(soon)
		assert.Subset(t, []string{"120", "60"}, values, "a partition never counts twice")
		assert.Equal(soon, []string{"60"}, values)
		assert.Equal(soon, []string{"2"}, servers.query(soon, "count(records_lag)"))
	})
	assert.Less(t, time.Since(moved), 3*exportInterval)
}
