package drills

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// These are the parts of a file for "promtool test rules".
type (
	ruleTests struct {
		Rules    []string   `json:"rule_files"`
		Interval string     `json:"evaluation_interval"`
		Tests    []ruleTest `json:"tests"`
	}
	ruleTest struct {
		Interval string      `json:"interval"`
		Input    []Series    `json:"input_series"`
		Queries  []queryTest `json:"promql_expr_test"`
	}
	queryTest struct {
		Query string `json:"expr"`
		Time  string `json:"eval_time"`
	}
)

// promtool prints a query's result only when it is not the expected one. So nothing is
// expected, and this query always has a series: one with its step and no other label.
const firingAt = `ALERTS{alertstate="firing"} or label_replace(vector(1), "step", "%d", "", "")`

var (
	resultLine   = regexp.MustCompile(`(?m)^\s*got: (.*)$`)
	resultStep   = regexp.MustCompile(`\{step="(\d+)"\}`)
	resultAlert  = regexp.MustCompile(`\{__name__="ALERTS"(?:, \w+="(?:[^"\\]|\\.)*")*\}`)
	resultLabel  = regexp.MustCompile(`, (\w+)=("(?:[^"\\]|\\.)*")`)
	seriesName   = regexp.MustCompile(`^[^{]*`)
	wordsOfRules = regexp.MustCompile(`[\w:]+`)
)

// Evaluate has promtool play series to a file of rules, and returns the alerts that fired up to
// and at end. It must not be called on the fake clock. With -artifacts, promtool's input is kept.
func Evaluate(t *testing.T, rules string, series []Series, end time.Duration) (h History) {
	// Most series are in no rule, and would only take promtool time.
	named := wordsOfRules.FindAllString(string(testkit.Must(os.ReadFile(rules))(t)), -1)
	series = slices.DeleteFunc(slices.Clone(series), func(s Series) bool { return !slices.Contains(named, seriesName.FindString(s.Series)) })

	test := ruleTest{Interval: ScrapeInterval.String(), Input: series}
	for step := range int(end/ScrapeInterval) + 1 {
		test.Queries = append(test.Queries, queryTest{fmt.Sprintf(firingAt, step), fmt.Sprint(step*int(ScrapeInterval.Seconds()), "s")})
	}
	input := ruleTests{Rules: []string{testkit.Must(filepath.Abs(rules))(t)}, Interval: test.Interval, Tests: []ruleTest{test}}
	file := filepath.Join(t.ArtifactDir(), "drill.yaml") // JSON is YAML too.
	require.NoError(t, os.WriteFile(file, testkit.Must(json.MarshalIndent(input, "", " "))(t), 0o600))

	promtool := exec.CommandContext(t.Context(), "promtool", "test", "rules", file)
	promtool.Env = append(os.Environ(), "GOGC=800", "GOMAXPROCS=1")
	output, err := promtool.CombinedOutput()
	require.NotErrorIs(t, err, exec.ErrNotFound, "install Prometheus, such as Debian's package prometheus")
	results := resultLine.FindAllStringSubmatch(string(output), -1)
	require.Len(t, results, len(test.Queries), "promtool: %v\n%s", err, output)

	places := map[string]int{}
	for _, result := range results {
		step := resultStep.FindStringSubmatch(result[1])
		require.NotNil(t, step, result[1])
		for _, alert := range resultAlert.FindAllString(result[1], -1) {
			if _, known := places[alert]; !known {
				places[alert], h = len(h), append(h, Alert{Labels: parseLabels(t, alert)})
			}
			h[places[alert]].Steps = append(h[places[alert]].Steps, testkit.Must(strconv.Atoi(step[1]))(t))
		}
	}
	return h
}

func parseLabels(t *testing.T, alert string) map[string]string {
	labels := map[string]string{}
	for _, label := range resultLabel.FindAllStringSubmatch(alert, -1) {
		labels[label[1]] = testkit.Must(strconv.Unquote(label[2]))(t)
	}
	delete(labels, "alertstate")
	return labels
}

// Check plays a recording of a drill to a file of rules by each path, and fails where the operator is told wrongly.
func (r *Recording) Check(t *testing.T, rules string, d Drill, o Outcome, paths []Path) {
	for _, path := range paths {
		t.Run(path.String(), func(t *testing.T) {
			want := d
			if path.NoWatcher && d.NeedsWatcher {
				want.Page, want.MayWarn = "", []string{"KafkaMetricsGone"}
			}
			history := Evaluate(t, rules, r.Play(path), o.End)
			t.Logf("%+v\n%v", o, history)
			require.Empty(t, want.Judge(o, history))
		})
	}
}
