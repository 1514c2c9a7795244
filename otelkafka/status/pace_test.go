package status_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/steady"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// watchBacklog sees 60,000 records on four partitions, and 100 more each second. Each group has two consumers of its speed.
func (s *service) watchBacklog(speeds map[string]int64) {
	cluster := steady.New("k", 15000, 15000, 15000, 15000)
	cluster.Feed(25)
	for group, speed := range speeds {
		cluster.Run(group, 2, speed)
	}
	time.Sleep(250 * time.Millisecond) // Rounds must not fall on the instants at which the cluster moves.
	closing(s.t, testkit.Must(grouplag.NewWatcher(cluster.Source(), otelkafka.WithMeterProvider(s.provider), new(testkit.Log).Option()))(s.t))
}

func TestPace(t *testing.T) {
	scene(t, "a backlog that shrinks is a note", func(t *testing.T, s *service) {
		const name = "<b>\x1b"
		s.watchBacklog(map[string]int64{name: 100})
		pass(time.Minute)
		r := s.read()
		assert.Empty(t, r.Problems)
		assert.Equal(t, []string{`group <b>\x1b: the backlog shrinks, and will be gone in 9 min`}, r.Notes)
		require.Len(t, r.Groups, 1)
		assert.Equal(t, overview.Rates{InputRate: overview.Of(100), CommitRate: overview.Of(200)}, r.Groups[0].Rates)
		assert.Equal(t, r.Groups[0].Rates, r.Groups[0].Topics[0].Rates)

		page := s.get("/?group=" + url.QueryEscape(name)).Body.String()
		assert.Contains(t, page, `<li class="note">group &lt;b&gt;\x1b: the backlog shrinks`)
		assert.Contains(t, section(t, page, "groups"), `<td>2<small>needs 2</small></td><td>54000<small>gone in 9m00s</small></td>`)
		assert.Regexp(t, `<th>orders</th><td>54000</td>.*v-16\.0.*<td>100</td>.*v-16\.0.*<td>200</td>.*v-16\.0`, section(t, page, "topics"))
	})
	scene(t, "one that grows is a note until it is a problem", func(t *testing.T, s *service) {
		const outlook = "100 records a second arrive, and one consumer does 40, so it needs 4 consumers, and has 2"
		s.watchBacklog(map[string]int64{"billing": 40})
		pass(time.Minute)
		assert.Equal(t, []string{"group billing: " + outlook}, s.read().Notes)
		pass(15 * time.Minute)
		r := s.read()
		assert.Empty(t, r.Notes)
		require.NotEmpty(t, r.Problems)
		assert.Contains(t, r.Problems[0].Text, outlook)
	})
	scene(t, "many backlogs make few notes", func(t *testing.T, s *service) {
		s.watchBacklog(map[string]int64{"a": 100, "b": 100, "c": 100, "d": 100, "slow": 40})
		pass(time.Minute)
		notes := s.read().Notes
		require.Len(t, notes, 4)
		for i, start := range []string{"group slow: ", "group a: ", "group b: ", "The tables have 2 more backlogs like these."} {
			assert.Regexp(t, "^"+start, notes[i])
		}
	})
	scene(t, "a consumer tells of its own", func(t *testing.T, s *service) {
		s.end.Store(6000)
		consumer := s.consumer(1)
		time.Sleep(250 * time.Millisecond)
		for second := range int64(180) {
			s.end.Add(10)
			poll(consumer, 0, 20*second, 20*(second+1))
			pass(time.Second)
		}
		r := s.read()
		assert.Equal(t, []string{"app: the backlog shrinks, and will be gone in 6 min"}, r.Notes)
		assert.Equal(t, overview.Of(419.75), r.Threads[0].CatchUp, "4,200 records at 10 a second, as of the last round")
		assert.Contains(t, section(t, s.get("/").Body.String(), "threads"), "<small>gone in 6m59s</small>")
	})
}
