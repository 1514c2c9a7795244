package series

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var adapters = []suite.Adapter{kgodriver.Adapter(), saramadriver.Adapter(), kafkagodriver.Adapter()}

// budget is what views.Essential promises.
const budget = 60

// count has each line of a scrape among the series, and those of buckets, with +Inf, also among the buckets.
type count struct{ series, buckets int }

// counts are those of one pod without a View, and with views.Essential.
type counts struct{ all, essential count }

// The manual has these numbers. Where a client cannot tell a loss from a revoke, oneCallback comes off the troubled ones.
var (
	healthy = map[string]counts{
		"franz-go":  {count{224, 125}, count{34, 1}},
		"sarama":    {count{170, 91}, count{34, 1}},
		"kafka-go":  {count{177, 91}, count{29, 0}},
		"confluent": {count{174, 91}, count{34, 1}},
	}
	troubled = map[string]counts{
		"franz-go":  {count{271, 159}, count{48, 3}},
		"sarama":    {count{217, 125}, count{48, 3}},
		"kafka-go":  {count{182, 91}, count{33, 0}},
		"confluent": {count{221, 125}, count{48, 3}},
	}
	oneCallback = counts{count{21, 17}, count{5, 1}}
)

func (c count) minus(other count) count {
	return count{c.series - other.series, c.buckets - other.buckets}
}

// pod consumes three partitions in a group, calls Process, commits and produces.
type pod struct {
	*suite.Scene
	metrics  http.Handler
	input    []fetch.TopicPartition
	output   fetch.TopicPartition
	consumer suite.Consumer
	producer suite.Producer
}

func startPod(t *testing.T, a suite.Adapter, with []sdkmetric.View, opts ...otelkafka.Option) *pod {
	registry := prometheus.NewRegistry()
	exporter := testkit.Must(otelprometheus.New(otelprometheus.WithRegisterer(registry)))(t)
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter), sdkmetric.WithView(with...))
	p := &pod{Scene: suite.NewScene(t, a, suite.StartFake(t, suite.Setup{})), metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
	p.input, p.output = p.CreateTopic(p.NewName(), map[string]string{"retention.ms": "604800000"}, 0, 0, 0), p.Log(0)
	opts = append(opts, otelkafka.WithMeterProvider(provider))

	cfg := p.Config(p.input...)
	cfg.Options, cfg.OnCallback = p.Options(opts...), func(string, int) {}
	p.consumer = p.Open(cfg)
	p.producer, _ = p.OpenProducer(a.Producers[0], suite.ProducerConfig{Options: opts, OnResult: func(suite.Result) {}})
	return p
}

func (p *pod) work() {
	for _, tp := range p.input {
		p.Produce(tp, 1)
	}
	for _, r := range p.Take(p.consumer, len(p.input)) {
		require.NoError(p.T, p.consumer.Process(p.Context(), []suite.Record{r}, func() error {
			p.producer.Send(suite.Outputs(p.output, 1)...)
			return nil
		}))
	}
	require.NoError(p.T, p.consumer.Commit(p.Context()))
}

// scrape returns a line for each series. It leaves out target_info, which the exporter adds for any provider.
func (p *pod) scrape() []string {
	response := httptest.NewRecorder()
	p.metrics.ServeHTTP(response, httptest.NewRequestWithContext(p.T.Context(), http.MethodGet, "/", nil))
	return slices.DeleteFunc(slices.Collect(strings.Lines(response.Body.String())), func(line string) bool {
		return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "target_info")
	})
}

func matching(lines []string, pattern string) (n int) {
	expression := regexp.MustCompile(pattern)
	for _, line := range lines {
		if expression.MatchString(line) {
			n++
		}
	}
	return n
}

// byChance counts the series that depend on timing, and so count only against the budget. They are a wait since the start,
// the limits from before the cluster's id was known, and the problems that a busy machine can cause under a short limit.
func byChance(lines []string) int {
	staged := matching(lines, `^problem_(level|offset)\{.*problem="handler"`) + matching(lines, `^problem_limit.*cluster_id=`)
	return matching(lines, `^(start_wait_time|problem_)`) - staged
}

func byName(lines []string) map[string]int {
	series := map[string]int{}
	for _, line := range lines {
		name, _, _ := strings.Cut(line, "{")
		series[name]++
	}
	return series
}

// pollUntil has the consumers take part in rebalances until a series matches.
func (p *pod) pollUntil(pattern string, others ...suite.Consumer) {
	testkit.Eventually(p.T, func(t *assert.CollectT) {
		for _, c := range append(others, p.consumer) {
			p.PollBriefly(c)
		}
		assert.Equal(t, 1, matching(p.scrape(), pattern), pattern)
	})
}

// rebalance has each callback that the client has run, and leaves the pod with all the partitions.
func (p *pod) rebalance() {
	if slices.Contains(p.Adapter.Lacks, suite.Callbacks) {
		return
	}
	cfg := p.Config(p.input...)
	cfg.Plain = true
	other := p.Open(cfg)
	p.pollUntil(`^assigned_partitions\{.*\} [12]\n`, other)
	other.Close()
	p.pollUntil(`^assigned_partitions\{.*\} 3\n`)
	if !slices.Contains(p.Adapter.Lacks, suite.LostCallback) {
		p.Evict(p.Group, suite.Eager)
		p.pollUntil(`^tasks_lost_latency_max`)
	}
}

// expect waits for a count, and returns that scrape.
func (p *pod) expect(want count) (lines []string) {
	testkit.Eventually(p.T, func(t *assert.CollectT) {
		lines = p.scrape()
		assert.Equal(t, want, count{len(lines) - byChance(lines), matching(lines, `^\w+_bucket\{`)}, "%v", byName(lines))
	})
	return lines
}

func playHealthy(t *testing.T, a suite.Adapter, with []sdkmetric.View, want count) []string {
	p := startPod(t, a, with)
	p.work()
	p.work() // The time between polls takes two.
	return p.expect(want)
}

// playTroubled has a handler hang, in a pod that has limits of its own and has been through rebalances.
func playTroubled(t *testing.T, a suite.Adapter, with []sdkmetric.View, want count) (lines []string) {
	p := startPod(t, a, with, otelkafka.WithStuckAfter(time.Second))
	p.work()
	p.rebalance()
	p.work()
	p.Produce(p.input[0], 1)
	require.NoError(t, p.consumer.Process(p.Context(), p.Take(p.consumer, 1), func() error {
		testkit.Eventually(t, func(t *assert.CollectT) {
			assert.Equal(t, 1, matching(p.scrape(), `^problem_level\{.*problem="handler".*\} 2\n`))
		})
		lines = p.expect(want)
		return nil
	}))
	return lines
}

func TestSeriesOfAPod(t *testing.T) {
	// The pods mostly wait, so more run at once than t.Parallel would allow.
	var together sync.WaitGroup
	defer together.Wait()
	run := func(name string, a suite.Adapter, want counts, play func(*testing.T, suite.Adapter, []sdkmetric.View, count) []string) {
		name = a.Name + "/" + name
		together.Go(func() { t.Run(name+"/all", func(t *testing.T) { play(t, a, nil, want.all) }) })
		together.Go(func() {
			t.Run(name+"/essential", func(t *testing.T) {
				assert.LessOrEqual(t, len(play(t, a, []sdkmetric.View{views.Essential()}, want.essential)), budget)
			})
		})
	}
	for _, a := range adapters {
		run("healthy", a, healthy[a.Name], playHealthy)
		want := troubled[a.Name]
		if slices.Contains(a.Lacks, suite.LostCallback) {
			want = counts{want.all.minus(oneCallback.all), want.essential.minus(oneCallback.essential)}
		}
		run("troubled", a, want, playTroubled)
	}
}
