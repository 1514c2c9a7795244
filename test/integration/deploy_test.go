//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAlertsFireAndStaySilent(t *testing.T) {
	require.NoError(t, need("promtool", "Prometheus, such as Debian's package prometheus"))
	require.NoError(t, runTool("promtool", "test", "rules", deploy+"alerts_test.yaml"))

	runbook, tests := string(testkit.Must(os.ReadFile("../../docs/runbook.md"))(t)), readDeployed(t, "alerts_test.yaml")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readDeployed(t, "alerts.yaml"), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, runbook, "\n## "+alert[1]+"\n")
		assert.Regexp(t, `labels: 'ALERTS\{alertname="`+alert[1]+`", alertstate="firing", severity=`, tests)
		assert.Regexp(t, alert[1]+`".*\n.*\n *exp_samples: \[\]`, tests)
	}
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
		Templating struct{ List []struct{ Query string } }
	}
	require.NoError(t, json.Unmarshal([]byte(variables.Replace(readDeployed(t, "dashboard.json"))), &dashboard))
	queries := map[string][]string{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], target.Expr)
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List[1:] {
		require.Regexp(t, labelValues, variable.Query)
		queries["variables"] = append(queries["variables"], labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)"))
	}
	return queries
}

var (
	grouping = regexp.MustCompile(`by \(([^)]*)\)`)
	// A selector is a name that no parenthesis follows, once the words of the language are out of the way.
	syntax   = regexp.MustCompile(`(\w+ )?by \([^)]*\)|\w+\(|\[\w+\]|offset \w+|\b(or|unless)\b`)
	selector = regexp.MustCompile(`\b[A-Za-z]\w*(\{[^}]*\})?`)
)

// checkNames checks that each series in a query exists, with the labels that the query groups by.
func (s stack) checkNames(t *assert.CollectT, query string) {
	s.query(t, query)
	selectors := selector.FindAllString(syntax.ReplaceAllString(query, " "), -1)
	require.NotEmpty(t, selectors, query)
	for _, name := range selectors {
		labels, err := get[[]string](s, "labels", url.Values{"match[]": {name}})
		require.NoError(t, err, name)
		require.NotEmpty(t, labels, "no series %s", name)
		for _, group := range grouping.FindAllStringSubmatch(query, -1) {
			assert.Subset(t, labels, strings.Split(group[1], ", "), name)
		}
	}
}

// reportTheRest gives the series that a healthy consumer does not have.
func reportTheRest(s *suite.Scene, opts []otelkafka.Option) {
	watcher := testkit.Must(otelkgo.WatchGroups(s.Client, opts...))(s.T)
	loop := testkit.Must(raftctl.NewLoop(opts...))(s.T)
	loop.Begin(s.Context(), time.Now()).End()
	recorder := testkit.Must(rebalance.NewTracker(append(opts, otelkafka.WithGroupID(s.Group))...))(s.T)
	recorder.Begin(s.Context(), rebalance.Lost).End()
	recorder.Begin(s.Context(), rebalance.Revoked)
	s.T.Cleanup(func() { assert.NoError(s.T, errors.Join(watcher.Close(), loop.Close(), recorder.Close())) })
}

func TestTheWholePath(t *testing.T) {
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
	reportTheRest(s, instance())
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

	rules := testkit.Must(get[struct {
		Groups []struct {
			Rules []struct{ Query, Health string }
		}
	}](servers, "rules", nil))(t)
	for _, rule := range rules.Groups[0].Rules {
		assert.Equal(t, "ok", rule.Health)
		queries["alerts"] = append(queries["alerts"], rule.Query)
	}
	for title, expressions := range queries {
		for _, query := range expressions {
			testkit.Eventually(t, func(t *assert.CollectT) {
				servers.checkNames(t, query)
				if title != "alerts" {
					assert.NotEmpty(t, servers.query(t, query), query)
				}
			})
		}
	}
	assert.Empty(t, servers.query(t, "ALERTS{severity='critical'}"))
}
