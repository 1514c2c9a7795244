//go:build integration

package integration

import (
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// everything fills in the dashboard's variables as "All" does.
var everything = strings.NewReplacer("$job", ".*", "$group", ".*", "$topic", ".*")

var (
	quoted     = regexp.MustCompile(`"[^"]*"`)
	labelList  = regexp.MustCompile(`\b(?:by|without|on|ignoring|group_left) \(([^)]*)\)|\{([^}]*)\}`)
	grouping   = regexp.MustCompile(`\bby \(([^)]*)\)`)
	language   = regexp.MustCompile(`\w+\(|\b(sum|min|max|count|topk|group|and|or|unless|offset|group_left)\b`)
	identifier = regexp.MustCompile(`\b[A-Za-z_][\w:]*`)

	// podLabels are those that the rules drop, under all the names that they may have.
	podLabels = regexp.MustCompile(`without \([^)]*\bpod\b[^)]*\)`)
)

// exported is what Prometheus has ever had.
type exported struct{ series, labels []string }

func (e exported) checkQuery(t *testing.T, query string) {
	for _, list := range labelList.FindAllStringSubmatch(quoted.ReplaceAllString(query, ""), -1) {
		for _, label := range identifier.FindAllString(list[1]+list[2], -1) {
			assert.True(t, slices.Contains(e.labels, label), "no series has the label %s of %s", label, query)
		}
	}
	for _, name := range seriesOf(query) {
		assert.True(t, slices.Contains(e.series, name), "no series is named %s, as in %s", name, query)
	}
}

func seriesOf(query string) []string {
	for _, other := range []*regexp.Regexp{quoted, labelList, language} {
		query = other.ReplaceAllString(query, " ")
	}
	return identifier.FindAllString(query, -1)
}

// checkGrouping checks that each series in a query has the labels that the query groups by.
func (s stack) checkGrouping(t *testing.T, query string) {
	for _, group := range grouping.FindAllStringSubmatch(query, -1) {
		for _, name := range seriesOf(query) {
			labels := testkit.Must(get[[]string](s, "labels", url.Values{"match[]": {name}}))(t)
			assert.Subset(t, labels, strings.Split(group[1], ", "), "%s in %s", name, query)
		}
	}
}

// checkNames holds the rules, the dashboard and the docs to the series that servers have seen.
func checkNames(t *testing.T, servers stack) {
	e := exported{
		series: testkit.Must(get[[]string](servers, "label/__name__/values", nil))(t),
		labels: append(testkit.Must(get[[]string](servers, "labels", nil))(t), "otel_scope_schema_url", "pod"), // The first is empty, and Kubernetes adds the second.
	}
	for _, m := range semconv.Catalogue() { // Some tags come only with a problem that no live drill has.
		for _, tag := range slices.Concat(m.Tags...) {
			e.labels = append(e.labels, strings.ReplaceAll(string(tag), "-", "_"))
		}
	}
	type rule struct{ Type, Name, Query string }
	var rules []rule
	for _, group := range testkit.Must(get[struct{ Groups []struct{ Rules []rule } }](servers, "rules", nil))(t).Groups {
		rules = append(rules, group.Rules...)
	}
	require.NotEmpty(t, rules)
	for _, rule := range rules {
		if rule.Type == "recording" {
			e.series = append(e.series, rule.Name)
		}
	}
	recipes, _ := scalingRules(t) // Their own tests hold them to real series, and here the docs may name what they record.
	for _, record := range regexp.MustCompile(`record: (\S+)`).FindAllStringSubmatch(recipes, -1) {
		e.series = append(e.series, record[1])
	}
	for _, rule := range rules {
		e.checkQuery(t, podLabels.ReplaceAllString(rule.Query, ""))
	}
	for _, queries := range dashboardQueries(t, everything) {
		for _, query := range queries {
			e.checkQuery(t, query)
			servers.checkGrouping(t, query)
		}
	}
	project := os.DirFS("../..")
	for _, page := range append(testkit.Must(fs.Glob(project, "docs/*.md"))(t), "README.md") {
		e.checkPage(t, page, string(testkit.Must(fs.ReadFile(project, page))(t)))
	}
}

// notSeries are the words of the docs that only look like the name of a series or a metric.
var notSeries = regexp.MustCompile(`^(` + strings.Join([]string{
	`read_(un)?committed|unsecuredLoginStringClaim_sub`,                          // the clients' settings
	`metric_expiration|translation_strategy|honor_labels|rule_files|runbook_url`, // those of the Collector and Prometheus
	`default_(realm|ccache_name)|dns_lookup_kdc|dns_canonicalize_hostname`,       // those of Kerberos
	`[a-z-]+-metrics|task-id|processor-node-id`,                                  // Java's groups and tags
	`kafka_(exporter|broker|topic|consumergroup)\w*|scram-sha\d+`,                // kafka_exporter's; exporter_test.go checks its metrics
	`kafka-otel|kgo-\d|pipeline-start-ms`,
	`commit_refused|loss_(near|ahead)|hot_partition|(falling|workers)_behind|lag_high|not_committing|transaction_open|nothing_assigned`, // problems
	`offsets_(jumped|stale)|rebalance_storm|retention_unknown`,
	`(error|stack)_time|worst_partition|owner_left|watched_seconds|first_lag`, // fields of the JSON
	`[a-z-]+-m?s`, // the demo's columns
}, "|") + `)$`)

var (
	queryBlock = regexp.MustCompile("(?s)```promql\n(.*?)```")
	nameInCode = regexp.MustCompile("`([A-Za-z][\\w:]*[a-z]_\\w+|[a-z][a-z0-9]*(?:-[a-z0-9]+)+)[`{]")

	// The fields of the JSON have sections of their own.
	jsonSection = regexp.MustCompile(`(?s)\n#+ The JSON\n.*?(\n#|$)`)
)

func (e exported) checkPage(t *testing.T, page, text string) {
	for _, block := range queryBlock.FindAllStringSubmatch(text, -1) {
		e.checkQuery(t, block[1])
	}
	known := slices.Concat(e.series, e.labels)
	for _, m := range semconv.Catalogue() {
		known = append(known, m.Name)
		for _, tag := range slices.Concat(m.Tags...) {
			known = append(known, string(tag))
		}
	}
	for _, word := range nameInCode.FindAllStringSubmatch(jsonSection.ReplaceAllString(text, "$1"), -1) {
		assert.True(t, slices.Contains(known, word[1]) || notSeries.MatchString(word[1]), "%s: nothing is named %s", page, word[1])
	}
}
