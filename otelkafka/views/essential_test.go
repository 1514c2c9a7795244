package views_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func instrumentOf(m semconv.Metric) sdkmetric.Instrument {
	scope := instrumentation.Scope{Name: "github.com/kafkaotel/kafka-otel/" + m.Package}
	return sdkmetric.Instrument{Name: m.Name, Description: m.Description, Unit: m.Unit, Scope: scope}
}

// assertWhole wants Essential to leave m as it is.
func assertWhole(t *testing.T, m semconv.Metric) {
	t.Helper()
	_, changed := views.Essential()(instrumentOf(m))
	assert.False(t, changed, "views.Essential must keep %s", m.Name)
}

func TestEssentialKeepsTheVerdictAndTheFiveKIPs(t *testing.T) {
	counts := map[int]int{}
	for _, m := range semconv.Catalogue() {
		switch {
		case m.KIP == 1216 && m.Kind == semconv.Histogram:
			stream, _ := views.Essential()(instrumentOf(m))
			assert.Equal(t, sdkmetric.Stream{
				Name: m.Name, Description: m.Description, Unit: "ms", Aggregation: sdkmetric.AggregationExplicitBucketHistogram{},
			}, stream)
		case slices.Contains([]int{225, 223, 1216, 180, 1190}, m.KIP), m.Package == "verdict":
			assertWhole(t, m)
		default:
			continue
		}
		counts[m.KIP]++
	}
	assert.Equal(t, map[int]int{225: 3, 223: 3, 1216: 9, 180: 6, 1190: 3, 0: 10}, counts)
}

// metricsIn returns those that a text names as Prometheus does, with or without a unit and a histogram's suffix.
func metricsIn(text string) (found []semconv.Metric) {
	words := regexp.MustCompile(`\w+`).FindAllString(text, -1)
	for _, m := range semconv.Catalogue() {
		name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.TrimSuffix(m.Name, "-total"))
		suffix := map[semconv.Kind]string{semconv.Gauge: "(_total)?", semconv.Counter: "(_total)?", semconv.Histogram: "(_bucket|_sum|_count)?"}[m.Kind]
		pattern := regexp.MustCompile("^" + name + "(_seconds|_milliseconds|_ratio|_per_second)?" + suffix + "$")
		// "process" and "rebalance" are words of the rules too, and only with their _total are they metrics.
		if slices.ContainsFunc(words, func(word string) bool {
			return pattern.MatchString(word) && strings.HasSuffix(word, "_total") == (m.Kind == semconv.Counter || strings.HasSuffix(m.Name, "-total"))
		}) {
			found = append(found, m)
		}
	}
	return found
}

func namesOf(metrics []semconv.Metric) (names []string) {
	for _, m := range metrics {
		names = append(names, m.Name)
	}
	return names
}

func TestMetricsAreFoundInRules(t *testing.T) {
	assert.Equal(t, []string{semconv.RestoreRemainingRecordsTotal, semconv.ProcessLatency, semconv.ProcessTotal, semconv.GroupCommitRate, semconv.AvgIdleRatio},
		namesOf(metricsIn(`rate(process_total[1m]) or process_latency_milliseconds_bucket{problem="rebalance"} or restore_remaining_records_total
			or {__name__=~"group_commit_rate_per_second|AvgIdleRatio_ratio"}`)))
}

func TestEssentialKeepsWhatTheRulesRead(t *testing.T) {
	read := func(path string) string { return string(testkit.Must(os.ReadFile("../../" + path))(t)) }
	scaling := strings.Join(regexp.MustCompile("(?s)```yaml\n.*?```").FindAllString(read("docs/scaling.md"), -1), "")
	for rules, some := range map[string][]string{
		read("deploy/alerts.yaml"): {semconv.StatusLevel, semconv.GroupOffsetsAge, semconv.RecordsCatchUpTime},
		scaling:                    {semconv.GroupInputRate, semconv.GroupLagTime},
	} {
		metrics := metricsIn(rules)
		assert.Subset(t, namesOf(metrics), some)
		for _, m := range metrics {
			assertWhole(t, m)
		}
	}
}

// The status page has no way to tell that these are missing, and would show a wrong sum.
func TestEssentialKeepsWhatTheSumsOfTheStatusPageNeed(t *testing.T) {
	for _, m := range semconv.Catalogue() {
		if slices.Contains([]string{semconv.RecordsLagTime, semconv.RecordsUncommitted, semconv.GroupUnknownPartitions}, m.Name) {
			assertWhole(t, m)
		}
	}
}

func TestEssentialKeepsWhatAnOptionAsksFor(t *testing.T) {
	for _, m := range semconv.Catalogue() {
		if strings.HasPrefix(m.Name, "messaging.") || m.Name == semconv.PipelineLatency {
			assertWhole(t, m)
		}
	}
}

func TestEssentialLeavesOtherScopesAlone(t *testing.T) {
	for _, view := range []sdkmetric.View{views.Essential(), views.EssentialJavaAgent()} {
		for _, m := range semconv.Catalogue() {
			i := instrumentOf(m)
			i.Scope.Name = "the application"
			_, changed := view(i)
			assert.False(t, changed, m.Name)
		}
	}
}

// exportedWith returns the name of each point that a consumer exports, and the application beside it.
func exportedWith(t *testing.T, options ...otlp.Option) (names []string) {
	sink, provider, _ := startConsumer(t, options...)
	testkit.Must(provider.Meter("the application").Int64Counter(semconv.ProcessTotal))(t).Add(t.Context(), 1)
	require.NoError(t, provider.Shutdown(context.Background()))

	for _, p := range sink.TakePoints() {
		names = append(names, p.Name)
	}
	return names
}

func TestEssentialMetricsOverOTLP(t *testing.T) {
	own := strings.Fields(`process-total status-level
		records-lag records-lag-avg records-lag-max records-lag-max records-lead records-lead-avg records-lead-min records-lead-min
		tasks-revoked-latency tasks-revoked-latency-avg tasks-revoked-latency-max`)
	agents := slices.Clone(own)
	for i := 2; i < len(agents); i++ {
		agents[i] = "kafka.consumer." + strings.NewReplacer("tasks", "partition", "-", "_").Replace(own[i])
	}
	essential, agent := otlp.WithEssentialMetrics(), otlp.WithJavaAgentNames()
	keep := otlp.WithViews(sdkmetric.NewView(sdkmetric.Instrument{Name: semconv.CommitLatencyMax}, sdkmetric.Stream{}))

	assert.ElementsMatch(t, own, exportedWith(t, essential))
	assert.ElementsMatch(t, agents, exportedWith(t, essential, agent))
	assert.ElementsMatch(t, agents, exportedWith(t, agent, essential, agent))
	assert.ElementsMatch(t, append(own, semconv.CommitLatencyMax), exportedWith(t, essential, keep))
	assert.ElementsMatch(t, append(agents, semconv.CommitLatencyMax), exportedWith(t, essential, agent, keep))
}
