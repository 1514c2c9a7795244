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
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/internal/testkit"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func totalsCases() []Case {
	return []Case{
		{Name: "records and bytes consumed", Real: true, Run: func(s *Scene) {
			tp := s.Log(0)
			records := Records(tp, 600)
			records[0].Headers = []kgo.RecordHeader{{Key: "abc", Value: []byte("de")}}
			s.Send(s.Client, records)
			c := s.Consume(tp, 30)
			s.Soon(Of(semconv.RecordsConsumedTotal, 30).With(semconv.Topic(tp.Topic)), Of(semconv.BytesConsumedTotal, 305))
			s.Take(c, 570)
			s.Soon(Of(semconv.RecordsConsumedTotal, 600), Of(semconv.BytesConsumedTotal, 6005))
		}},
		{Name: "whole rebalances", Real: true, Run: func(s *Scene) {
			tp := s.CreateTopic(UniqueName(), nil, 0, 0)[0]
			ofA := semconv.ClientID("a")
			s.member("a", Eager, tp)
			s.Soon(Assigned(2), Of(semconv.RebalanceTotal, 1))
			s.member("b", Eager, tp)
			s.Soon(Assigned(1, 1), Of(semconv.RebalanceTotal, 2, 1))
			assert.EqualValues(s.T, 2, s.Reader.Collect().Find(semconv.RebalanceLatency, ofA)[0].Count)
		}},
		{Name: "the capability table", Run: capabilities},
	}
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
	tp, _ := s.aged(map[string]string{"retention.ms": "3600000"}, 10, time.Minute)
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
	cfg.OnCallback = func(string, int) { during <- s.Reader.Collect() }
	c := s.Open(cfg)
	s.Take(c, 2)
	s.Take(c, 2)
	require.NoError(s.T, c.Commit(s.Context()))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.NotEmpty(t, points.Find(semconv.RecordsLeadTime))
		assert.NotEmpty(t, points.Find(semconv.RecordsLeadAvg))
	})
	look()
	failed, commit := seen[semconv.FailedRebalanceTotal], seen[semconv.CommitLatencyMax]
	assert.True(s.T, failed.Name == "" || failed.Value == 1, "%v", failed)
	assert.GreaterOrEqual(s.T, commit.Value, milliseconds(hold))

	s.Attending = []Consumer{c}
	s.Evict(s.Group, Eager)
	s.Soon(Of(semconv.RebalanceTotal, 2), Assigned(1))
	s.member("b", Eager, tp)
	s.Soon(Of(semconv.RebalanceTotal, 3).With(semconv.ClientID(s.Adapter.ClientID)))
	look()
	for len(during) > 0 {
		for _, p := range <-during {
			seen[p.Name] = p
		}
	}

	table := capabilityTable(s)
	for _, m := range semconv.Catalogue() {
		if m.Package != "fetch" && m.Package != "rebalance" {
			continue
		}
		if _, reported := seen[m.Name]; reported {
			assert.Regexp(s.T, `^yes`, table[m.Name], m.Name)
		} else {
			assert.Regexp(s.T, `^no: \w`, table[m.Name], "%s needs a reason", m.Name)
		}
	}
}
