package main

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/suite"
)

// fiveGroups has them in this order, worst first: lost, at-risk, late, large, idle.
func fiveGroups(t *testing.T) *suite.Cluster {
	c := suite.NewScene(t, suite.Adapter{}, suite.StartFake(t, suite.Setup{Brokers: 2}))
	day := map[string]string{"retention.ms": "86400000"}
	orders, audit := c.CreateTopic("orders", day, 0, 0), c.CreateTopic("audit", day, 1000)[0]
	c.ProduceAt(orders[0], 10, time.Now().Add(-(20*time.Hour + 15*time.Second)))
	c.ProduceAt(orders[0], 10, time.Now().Add(-(3*time.Hour + 15*time.Second)))
	c.Commit("at-risk", orders[0], 5)
	c.Commit("late", orders[0], 10)
	c.Commit("late", orders[1], 0)
	c.Commit("large", audit, 200)
	c.Commit("idle", audit, 1000)
	c.Commit("lost", audit, 10)
	c.DeleteRecords(audit, 100)
	c.StableGroup("large", "consumer")
	return c.Cluster
}

func TestTopPrintsOnceWorstFirst(t *testing.T) {
	t.Parallel()
	r := finish(t, command(t, "top", "-brokers", strings.Join(fiveGroups(t).Brokers, ",")))
	assert.Equal(t, result{output: r.output}, r)
	assert.Regexp(t, `^GROUP +STATE +MEMBERS +LAG +LAG TIME +UNTIL LOSS +PROBLEM +TREND
lost +Empty +0 +900 +\S+ +LOST +lost +-
at-risk +Empty +0 +15\+ +20h00m +3h59m +LOSS_NEAR +-
late +Empty +0 +10 +3h00m +20h59m +down +-
large +Stable +1 +800 +\d+s +23h59m +- +-
idle +Empty +0 +0 +0s +1d00h +- +-
$`, r.output)
}

func TestTopAsJSON(t *testing.T) {
	t.Parallel()
	r := finish(t, command(t, "top", "-json", "-brokers", fiveGroups(t).Brokers[0], "-include-groups", "at-.*|idle|lost", "-exclude-groups", "lost"))
	require.Equal(t, result{output: r.output}, r)
	var parsed reading
	require.NoError(t, json.Unmarshal([]byte(r.output), &parsed))
	assert.WithinDuration(t, time.Now(), parsed.Time, time.Minute)
	require.Len(t, parsed.Groups, 2)
	assert.InDelta(t, 20*3600, parsed.Groups[0].LagTime.N, 60)
	assert.InDelta(t, 4*3600, parsed.Groups[0].LossIn.N, 60)

	const noRates, noPace = `"input_rate": null, "commit_rate": null`, `"catch_up_seconds": null, "consumers_needed": null, "behind": false, "outlook": null`
	const behind = `"lag": 15, "lag_seconds": "moving", "seconds_until_loss": "moving", "stalled_seconds": "moving", "lead": 5, "unknown_partitions": 1, ` + noRates
	const idle = `"lag": 0, "lag_seconds": "moving", "seconds_until_loss": "moving", "stalled_seconds": "moving", "lead": 900, "unknown_partitions": 0, ` + noRates
	assert.JSONEq(t, `{"time": "moving", "problems": [], "groups": [
		{"group": "at-risk", "protocol": "classic", "state": "Empty", "members": 0, "level": 2, "problem": "loss_near", "worst_partition": {"topic": "orders", "partition": 0}, `+behind+`, `+noPace+`, "topics": [{"topic": "orders", `+behind+`}]},
		{"group": "idle", "protocol": "classic", "state": "Empty", "members": 0, "level": 0, "problem": null, "worst_partition": null, `+idle+`, `+noPace+`, "topics": [{"topic": "audit", `+idle+`}]}]}`,
		regexp.MustCompile(`(seconds\w*|time)": ("\S+"|[\d.]+)`).ReplaceAllString(r.output, `$1": "moving"`))
}

func TestTopTakesLimitsForSomeGroups(t *testing.T) {
	t.Parallel()
	broker := fiveGroups(t).Brokers[0]
	for limits, problem := range map[string]string{
		"-max-delay la.e=4h": "-", "-max-delay other=4h": "down", "-max-delay 4h": "-", "-max-delay 4h -max-delay late=0s": "down",
	} {
		r := finish(t, command(t, append([]string{"top", "-brokers", broker, "-include-groups", "late|lost"}, strings.Fields(limits)...)...))
		assert.Regexp(t, `\nlate .* 20h59m +`+problem+` +-\n`, r.output, limits+r.log)
	}
}

func TestTopOfAClusterWithoutGroups(t *testing.T) {
	t.Parallel()
	broker := suite.StartFake(t, suite.Setup{}).Brokers[0]
	assert.Equal(t, result{output: "GROUP  STATE  MEMBERS  LAG  LAG TIME  UNTIL LOSS  TREND\n"}, finish(t, command(t, "top", "-brokers", broker)))
	assert.Contains(t, finish(t, command(t, "top", "-json", "-brokers", broker)).output, `"groups": []`)
}

func TestNamesCannotReachTheTerminal(t *testing.T) {
	t.Parallel()
	const name = "a\x1b]0;title\a\n\t\x7f\u009b\u202eé"
	c := suite.StartFake(t, suite.Setup{})
	tp := c.Log(5)
	c.Commit(name, tp, 1)
	c.Commit("denied"+name, tp, 1)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: "denied" + name, Err: kerr.GroupAuthorizationFailed, Count: -1})

	table, asJSON := finish(t, command(t, "top", "-brokers", c.Brokers[0])), finish(t, command(t, "top", "-json", "-brokers", c.Brokers[0]))
	assert.Contains(t, table.output, "\n"+`a\x1b]0;title\a\n\t\x7f\u009b\u202eé`)
	assert.Equal(t, 3, strings.Count(table.output, "\n"))
	assert.Regexp(t, `^kafka-otel: warning: .*the right Describe on group "denieda.* is missing.*\n$`, table.log)
	for _, r := range table.output + table.log + asJSON.output + asJSON.log {
		assert.True(t, r == '\n' || strconv.IsPrint(r), "%q", r)
	}
	var parsed reading
	require.NoError(t, json.Unmarshal([]byte(asJSON.output), &parsed))
	assert.Equal(t, name, parsed.Groups[0].Group)
	assert.False(t, parsed.Groups[1].Lag.Known)
	assert.Len(t, parsed.Problems, 1)
}

func TestTopSaysWhyItCannotAsk(t *testing.T) {
	t.Parallel()
	hung, secure := suite.StartFake(t, suite.Setup{}), suite.StartFake(t, suite.Setup{Secure: true})
	hung.Gates[0].Hang()
	for cause, args := range map[string][]string{
		"connection refused": {"-brokers", closedAddress(t)},
		"have not answered":  {"-json", "-brokers", hung.Brokers[0]},
		"TLS":                {"-brokers", secure.Brokers[0]},
		"the login failed":   {"-config", properties(t, secure, "hunter2")},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := finish(t, command(t, append([]string{"top"}, args...)...))
			r.failed(t, 1, cause)
			assert.NotContains(t, r.log, "hunter2")
		})
	}
}

func TestTopTakesASecretFromTheEnvironment(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{Secure: true})
	c.Commit("app", c.Log(10), 4)
	cmd := command(t, "top", "-config", properties(t, c, "${env:PASSWORD}"))
	cmd.Env = append(cmd.Env, "PASSWORD="+c.Security.Password)
	assert.Regexp(t, `\napp +Empty +0 +6 `, finish(t, cmd).output)
}
