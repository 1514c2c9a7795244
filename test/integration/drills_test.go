//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// drillsAtOnce is how many two cores can play. Each takes half a minute, and mostly waits.
const drillsAtOnce = 24

// TestDrills plays what real clients have exported to the rules. With -artifacts it keeps promtool's files.
func TestDrills(t *testing.T) {
	require.NoError(t, need("promtool", "Prometheus, such as Debian's package prometheus"))
	realKafka(t) // Its start would starve the drills in progress.
	var judgements []func()
	var mu sync.Mutex
	var playing sync.WaitGroup
	slots := make(chan struct{}, drillsAtOnce)
	for i, adapter := range adapters() {
		// A path takes most of a second to judge, so only the first client, which plays the most drills, goes by all.
		paths := []drills.Path{{Services: drills.Collector}, {Services: drills.Scraped}}
		if i == 0 {
			paths = append(paths, drills.Path{Services: drills.Receiver}, drills.Path{Services: drills.Collector, NoWatcher: true})
		}
		for _, drill := range drills.All(adapter) {
			name := drill.Name + "/" + adapter.Name
			slots <- struct{}{}
			playing.Go(func() {
				defer func() { <-slots }()
				t.Run(name, func(played *testing.T) {
					recording := drills.NewRecording(played)
					outcome := drills.Run(played, drill, adapter, clusterFor(played, drill), recording)
					mu.Lock()
					defer mu.Unlock()
					judgements = append(judgements, func() {
						t.Run(name+"/alerts", func(t *testing.T) { judge(t, drill, recording, outcome, paths) })
					})
				})
			})
		}
	}
	playing.Wait()
	for _, judgement := range judgements { // They take a whole core, so they come after.
		judgement()
	}
}

func clusterFor(t *testing.T, d drills.Drill) *suite.Cluster {
	if d.NeedsKafka {
		return realKafka(t)
	}
	return suite.StartFake(t, suite.Setup{})
}

// expectation is the alerts that have fired by some moment, among those that match.
type expectation struct {
	by       time.Time
	matchers string
	alerts   []string
}

// query has one series for each alert's name. A value above 1 is several pages of that name.
func (e expectation) query() string {
	return fmt.Sprintf(`count by (alertname, cluster) (last_over_time(ALERTS{alertstate="firing", %s}[1h]))`, e.matchers)
}

// expectations are what the operator must have heard of a drill.
func expectations(d drills.Drill, o drills.Outcome) []expectation {
	const critical = `severity="critical"`
	page := strings.Fields(d.Page)
	all := []expectation{{o.Broke, critical, nil}, {o.Deadline, critical, page}, {o.End, critical, page}}
	for _, name := range d.Warnings {
		all = append(all, expectation{o.Deadline, fmt.Sprintf(`severity="warning", job!~".*%s", alertname=%q`, drills.WatcherJob, name), []string{name}})
	}
	if d.Page == "" {
		all = append(all, expectation{o.End, fmt.Sprintf(`severity="warning", alertname!~%q`, strings.Join(slices.Concat(d.Warnings, d.MayWarn), "|")), nil})
	}
	return all
}

// These are the parts of a file for "promtool test rules".
type (
	ruleTests struct {
		Rules    []string   `json:"rule_files"`
		Interval string     `json:"evaluation_interval"`
		Tests    []ruleTest `json:"tests"`
	}
	ruleTest struct {
		Name     string          `json:"name"`
		Interval string          `json:"interval"`
		Input    []drills.Series `json:"input_series"`
		Queries  []queryTest     `json:"promql_expr_test"`
	}
	queryTest struct {
		Query   string       `json:"expr"`
		Time    string       `json:"eval_time"`
		Samples []ruleSample `json:"exp_samples"`
	}
	ruleSample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
)

func judge(t *testing.T, d drills.Drill, recording *drills.Recording, outcome drills.Outcome, paths []drills.Path) {
	t.Parallel()
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.0fs", d.Seconds()) }
	all := ruleTests{Rules: []string{testkit.Must(filepath.Abs(deploy + "alerts.yaml"))(t)}, Interval: seconds(drills.ScrapeInterval)}
	for _, path := range paths {
		want := d
		if path.NoWatcher && d.NeedsWatcher {
			want.Page, want.MayWarn = "", []string{"KafkaMetricsGone"}
		}
		test := ruleTest{Name: fmt.Sprintf("%+v", path), Interval: all.Interval, Input: recording.Play(path)}
		for _, e := range expectations(want, outcome) {
			query := queryTest{Query: e.query(), Time: seconds(recording.Since(e.by))}
			for _, name := range e.alerts {
				query.Samples = append(query.Samples, ruleSample{fmt.Sprintf(`{alertname=%q, cluster=%q}`, name, drills.Cluster), 1})
			}
			test.Queries = append(test.Queries, query)
		}
		all.Tests = append(all.Tests, test)
	}
	file := filepath.Join(t.ArtifactDir(), "drill.yaml") // JSON is YAML too.
	require.NoError(t, os.WriteFile(file, testkit.Must(json.MarshalIndent(all, "", " "))(t), 0o600))
	assert.NoError(t, runTool("env", "GOGC=800", "promtool", "test", "rules", file))
}
