package main

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/steady"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// lookAtSteady is startLooking on the fake clock. Each of four partitions has a backlog and gets 25 records a second.
func lookAtSteady(t *testing.T, args string, backlog int64, run func(c *steady.Cluster)) (*looker, *flags) {
	cluster := steady.New("k", backlog, backlog, backlog, backlog)
	cluster.Feed(25)
	run(cluster)
	time.Sleep(time.Minute + 250*time.Millisecond) // Rounds must not fall on the instants at which the cluster moves.
	words := strings.Fields(args)
	f, l := testkit.Must(parseFlags(words[0], words[1:]))(t), &looker{reader: overview.NewReader(0)}
	opts := append(f.options(otelkafka.WithMeterProvider(newProvider(newResource(t.Context()), l.reader.SDK))), new(testkit.Log).Option())
	l.watcher = testkit.Must(grouplag.NewWatcher(cluster.Source(), opts...))(t)
	t.Cleanup(func() { assert.NoError(t, l.watcher.Close()) })
	require.NoError(t, l.watcher.Wait(t.Context()))
	time.Sleep(100 * time.Millisecond) // Nor must readings fall on those of the rounds.
	return l, f
}

func TestExplainWatchesForAForecast(t *testing.T) {
	for name, want := range map[string]struct {
		args           string
		backlog, speed int64
		consumers      int
		watched        float64
		waits          bool
		says           string
	}{
		"a backlog that shrinks": {backlog: 15000, consumers: 2, speed: 100, waits: true, says: `
Input: 100 records a second
Committed: 200 records a second
Consumers needed: 2
Outlook: the backlog shrinks, and will be gone in 8 min
`},
		"too few consumers": {backlog: 15000, consumers: 2, speed: 40, waits: true, says: `
Consumers needed: 4
Outlook: 100 records a second arrive, and one consumer does 40, so it needs 4 consumers, and has 2
`},
		"too short a watch": {args: "-for 12s", backlog: 15000, consumers: 2, speed: 40, watched: 12, says: `
It works through a backlog. That is no problem yet.

Lag: ▁▂▃▆▂▃▆█▃▆ from 61200 to 61600 in 12 s
Input: 100 records a second
Outlook: not known after 12 s; watch for longer, as with -for 2m, or open the page of a running watcher
`},
		"a healthy group":     {consumers: 2, speed: 100, says: "\nNothing is wrong.\n\nPARTITION"},
		"one that is watched": {args: "-for 70s", consumers: 2, speed: 100, watched: 70, says: "from 0 to 0 in 70 s\nInput: 100 records a second\nCommitted: 100 records a second\n\n"},
		"a dead group":        {backlog: 15000, says: "WARNING (down)"},
		"a stalled group":     {backlog: 15000, consumers: 2, watched: 7, says: "SUSPECTED (stalled)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, f := lookAtSteady(t, "explain billing "+want.args, want.backlog, func(c *steady.Cluster) { c.Run("billing", want.consumers, want.speed) })
				var progress strings.Builder
				e := testkit.Must(l.follow(t.Context(), f, advice.Cluster{}, &progress))(t)
				assert.Contains(t, e.String(), want.says)
				if want.waits {
					assert.Less(t, e.Watched, longestWatch.Seconds(), "it ends once it has the answer")
					assert.Regexp(t, `^kafka-otel: the group is behind, so watching for up to 45 s[^\n]*\n$`, progress.String())
				} else {
					assert.Equal(t, want.watched, e.Watched)
					assert.Empty(t, progress.String())
				}
			})
		})
	}
}

func TestTopAfterWatching(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, f := lookAtSteady(t, "top -for 70s", 15000, func(c *steady.Cluster) {
			c.Run("shrinks", 2, 100)
			c.Run("grows", 2, 40)
			c.Run("healthy", 4, 1000)
		})
		r, trends, err := l.watchAll(t.Context(), *f.watchFor)
		require.NoError(t, err)
		assert.Regexp(t, `^GROUP    STATE   MEMBERS  NEEDED  LAG    LAG TIME  UNTIL LOSS  INPUT/S  COMMITTED/S  CATCH-UP  TREND
grows    Stable  2        4       62600  3m10s     -           100      80           -         ▇▇▇▇▇▇▇▇▇█
shrinks  Stable  2        2       47000  \S+ +-           100      200          7m49s     █▇▇▇▇▇▇▇▇▇
healthy  Stable  4        -       0      0s        -           100      100          -         ▁▁▁▁▁▁▁▁▁▁$`, strings.Join(table(r.Groups, trends, 0), "\n"))
		for width, heading := range map[int]string{
			100: "GROUP STATE MEMBERS NEEDED LAG LAG TIME UNTIL LOSS INPUT/S CATCH-UP TREND",
			80:  "GROUP STATE MEMBERS LAG LAG TIME UNTIL LOSS CATCH-UP TREND",
			70:  "GROUP STATE MEMBERS LAG LAG TIME UNTIL LOSS TREND",
		} {
			assert.Equal(t, heading, strings.Join(strings.Fields(table(r.Groups, trends, width)[0]), " "), width)
		}
		encoded := string(testkit.Must(json.Marshal(r.Groups[1]))(t))
		assert.Contains(t, encoded, `"input_rate":100,"commit_rate":200,"catch_up_seconds":469.9,"consumers_needed":2,"behind":true,"outlook":"the backlog shrinks, and will be gone in 7 min"`)
		assert.Contains(t, encoded, `"input_rate":100,"commit_rate":200}]`, "its topic")
	})
}

func TestExplainGivesUpOnAForecast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cluster *steady.Cluster
		l, f := lookAtSteady(t, "explain billing", 15000, func(c *steady.Cluster) { cluster = c; c.Run("billing", 2, 40) })
		time.AfterFunc(11*time.Second, func() { cluster.Run("billing", 2, 0) }) // Two commits are too few.
		e := testkit.Must(l.follow(t.Context(), f, advice.Cluster{}, io.Discard))(t)
		assert.Contains(t, e.String(), "\nOutlook: not known after 45 s; watch for longer, as with -for 2m")
	})
}

func TestExplainDoesNotPromiseAForecastWithoutCommits(t *testing.T) {
	e := explanation{Group: &overview.Group{Pace: overview.Pace{Behind: true}, WithoutCommit: 500}}
	assert.Equal(t, []string{"Outlook: not known; it has yet to commit on partitions that hold 500 records, so ask again once it has"}, e.pace())
}

func TestTopPrintsOnceAfterATime(t *testing.T) {
	t.Parallel()
	r := finish(t, command(t, "top", "-brokers", fiveGroups(t).Brokers[0], "-include-groups", "large", "-for", "200ms"))
	assert.Equal(t, result{output: r.output}, r)
	assert.Regexp(t, `\nlarge +Stable +1 +800 .* █{10}\n$`, r.output)
}
