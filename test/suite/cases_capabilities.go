package suite

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func capabilityCases(a Adapter) []Case {
	cases := []Case{
		{Name: "the capability table", Run: capabilities},
		{Name: "the capability table with automatic commits", Run: automaticCommits},
	}
	for _, protocol := range a.Protocols {
		cases = append(cases, Case{Name: "the capability table for " + string(protocol), Run: func(s *Scene) { rebalancesIn(s, protocol) }})
	}
	return cases
}

// capabilityTable returns each metric's cell for a client, from the manual.
func capabilityTable(s *Scene) map[string]string {
	client, _, _ := strings.Cut(s.Adapter.Name, " ")
	cells, column := map[string]string{}, 0
	for line := range strings.Lines(string(testkit.Must(os.ReadFile("../../docs/capabilities.md"))(s.T))) {
		row := strings.Split(line, "|")
		if i := slices.Index(row, " "+client+" "); i > 0 {
			column = i
		}
		if len(row) <= column || column == 0 {
			continue
		}
		// A row gives a name, and then the suffixes of its relatives.
		var name string
		for i, word := range strings.Split(row[1], "`") {
			if suffix := strings.HasPrefix(word, "-"); i%2 == 1 && suffix {
				cells[name+word] = strings.TrimSpace(row[column])
			} else if i%2 == 1 {
				name, cells[word] = word, strings.TrimSpace(row[column])
			}
		}
	}
	return cells
}

// capabilities puts a consumer through everything that has a metric, and
// compares the metrics that it gave with the manual.
func capabilities(s *Scene) {
	const hold = 50 * time.Millisecond
	tp, _ := s.aged(map[string]string{"retention.ms": "3600000", "retention.bytes": "1000000"}, 10, time.Minute)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.SyncGroup}, TopLevel: true, Err: kerr.GroupAuthorizationFailed})
	s.Fake.ControlKey(int16(kmsg.OffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.SleepControl(func() { time.Sleep(hold) })
		return nil, nil, false
	})
	seen := map[string]otelkafkatest.Point{}
	look := func() {
		for _, p := range s.Reader.Collect() {
			seen[p.Name] = p
		}
	}
	during := make(chan otelkafkatest.Points, 100)
	cfg := s.Config(tp)
	cfg.ReadCommitted, cfg.Options = true, s.Options(otelkafka.WithChangelog(true), otelkafka.WithPipelineLatency(true))
	cfg.OnCallback = func(string, int) { during <- s.Reader.Collect() }
	c := s.Open(cfg)
	s.Take(c, 2)
	require.NoError(s.T, c.Process(s.Context(), s.Take(c, 8), func() error { look(); return nil }))
	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(Lead(10).ViaAny()) // Only then is the end of the restore fixed, and what follows no part of it.
	s.Produce(tp, 5)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.NotEmpty(t, points.Find(semconv.RecordsLeadTime))
		assert.NotEmpty(t, points.Find(semconv.RecordsLeadAvg))
		assert.NotEmpty(t, points.Find(semconv.CommitStalledTime))
	})
	look()
	failed, commit := seen[semconv.FailedRebalanceTotal], seen[semconv.CommitLatencyMax]
	assert.True(s.T, failed.Name == "" || failed.Value == 1, "%v", failed)
	assert.GreaterOrEqual(s.T, commit.Value, milliseconds(hold))

	s.Attending = []Consumer{c}
	keepOut := s.keepOut()
	s.Evict(s.Group, Eager)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		seen[semconv.RebalanceActiveTime] = otelkafkatest.Point{Value: Value(t, points.Find(semconv.RebalanceActiveTime))}
	})
	keepOut.Remove()
	s.Soon(Of(semconv.RebalanceTotal, 2), Assigned(1))
	s.member("b", Eager, tp)
	s.Soon(Of(semconv.RebalanceTotal, 3).With(semconv.ClientID(s.Adapter.ClientID)))
	look()
	for len(during) > 0 {
		for _, p := range <-during {
			seen[p.Name] = p
		}
	}

	checkCapabilities(s, seen, "fetch", "rebalance", "process")
}

// checkCapabilities compares the metrics of some packages with the manual.
func checkCapabilities(s *Scene, seen map[string]otelkafkatest.Point, packages ...string) {
	table := capabilityTable(s)
	for _, m := range semconv.Catalogue() {
		needsNewer := strings.HasPrefix(m.Name, semconv.TasksLostLatency) && slices.Contains(s.Adapter.Lacks, LostCallback)
		hasOwnCase := m.Name == semconv.RecordsCatchUpTime // It takes a backlog that is worked off for a while.
		if !slices.Contains(packages, m.Package) || needsNewer || hasOwnCase {
			continue
		}
		if _, reported := seen[m.Name]; reported {
			assert.Regexp(s.T, `^yes`, table[m.Name], m.Name)
		} else {
			assert.Regexp(s.T, `^no: \w`, table[m.Name], "%s needs a reason", m.Name)
		}
	}
}

// rebalancesIn checks the protocols that the table names for whole rebalances.
func rebalancesIn(s *Scene, protocol Protocol) {
	cfg := s.Config(s.Log(10))
	cfg.Protocol = protocol
	s.Take(s.Open(cfg), 4)
	s.Soon(Lag(6))

	promised := map[string]bool{"yes": true, "yes, if eager": protocol == Eager, "yes, except KIP-848": protocol != KIP848}
	table, points := capabilityTable(s), s.Reader.Collect()
	for _, name := range []string{
		semconv.RebalanceTotal, semconv.FailedRebalanceTotal, semconv.LastRebalanceSecondsAgo,
		semconv.RebalanceLatency, semconv.RebalanceLatencyAvg, semconv.RebalanceLatencyMax,
	} {
		assert.Equal(s.T, promised[table[name]], len(points.Find(name)) == 1, "%s: %s", name, table[name])
	}
}

// automaticCommits checks that only a "yes" without a condition times them.
func automaticCommits(s *Scene) {
	tp := s.Log(10)
	cfg := s.Config(tp)
	cfg.AutoCommit = true
	c := s.Open(cfg)
	s.Take(c, 5)
	s.Take(c, 5)
	c.Close()
	require.Positive(s.T, s.Committed(s.Group, tp))
	cell := capabilityTable(s)[semconv.CommitLatency]
	assert.Equal(s.T, cell == "yes", len(s.Reader.Collect().Find(semconv.CommitLatency)) == 1, cell)
}
