//go:build integration

package integration

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// openWatcher starts the command, and opens its page.
func openWatcher(t *testing.T, browser chromium, program, broker string, flags ...string) testkit.Watching {
	w := testkit.StartWatch(t, exec.CommandContext(t.Context(), program, append([]string{"watch", "-brokers", broker}, flags...)...))
	browser.open(strings.TrimSuffix(w.URL, "metrics"))
	return w
}

func TestAnOutageInChromium(t *testing.T) {
	browser, program := startChromium(t), testkit.BuildCommand(t)
	k, cluster := ownKafka(t, 1)
	cluster.Commit("billing", cluster.CreateTopic("orders", nil, 10)[0], 10)
	first := openWatcher(t, browser, program, k.brokers[0]) // with the default interval and limit
	browser.shows("#groups", `billing\s+-\s+Empty\s+0\s+0`)
	browser.isTitled("^Nothing is wrong")

	t.Log("the broker goes")
	k.nodes[0].stop()
	gone := time.Now()
	browser.isTitled(`^OLD \(1\d s\) · Cannot tell now`)
	assert.Less(t, time.Since(gone), 20*time.Second)
	browser.shows("#stale", `^A broker has not answered kafka-otel for \d+ s`)
	browser.shows("#groups tbody th", `^billing\s+\d+s old`)
	browser.shows("#errors", `\d\d:\d\d:\d\d [A-Z+-]\S+ `)
	browser.look("broker-gone")

	t.Log("another watcher starts meanwhile")
	openWatcher(t, browser, program, k.brokers[0], "-interval", "1s", "-stuck-after", "40s")
	assert.NotContains(t, browser.evaluate("document.body.innerText"), "Nothing is wrong")
	browser.shows("#stale", `^No broker has answered kafka-otel since it started`)
	browser.shows("#problems", `(?s)WARNING kafka-otel: no broker has answered.*connection refused.*Check the brokers`)
	browser.look("start-in-outage")

	t.Log("the broker returns")
	require.NoError(t, k.startNode(0))
	require.NoError(t, k.awaitReady())
	browser.isTitled("^Nothing is wrong")
	browser.shows("#ended", "no broker has answered")
	browser.look("broker-back")
	browser.open(strings.TrimSuffix(first.URL, "metrics"))
	browser.shows("#problems", `^Nothing is wrong\s*$`)

	t.Log("the process is frozen")
	require.NoError(t, first.Process.Signal(syscall.SIGSTOP))
	browser.isTitled(`^OLD \(\d s\) · No answer · kafka-otel`)
	assert.NotContains(t, browser.evaluate("document.body.innerText"), "Nothing is wrong")
	browser.shows("#stale", `may be frozen\. What follows is \d+ s old`)
	browser.look("frozen")
	require.NoError(t, first.Process.Signal(syscall.SIGCONT))
	browser.isTitled("^Nothing is wrong")
	assert.Equal(t, "true,true", browser.evaluate(`["old", "stale"].map(id => document.getElementById(id).hidden)`))
}

func TestFiveThousandGroupsInChromium(t *testing.T) {
	browser, program := startChromium(t), testkit.BuildCommand(t)
	k, cluster := ownKafka(t, 1)
	s := suite.NewScene(t, suite.Adapter{}, cluster)
	orders, invoices := s.CreateTopic("orders", nil, 0, 0), s.CreateTopic("invoices", nil, 0, 0)
	s.ProduceAt(orders[1], 100, time.Now().Add(-3*time.Hour-time.Minute))
	s.ProduceAt(invoices[0], 100, time.Now().Add(-20*time.Hour))
	s.Commit("died  before", orders[1], 40)
	var committers sync.WaitGroup
	for first := range 8 {
		committers.Go(func() {
			for i := first; i < 4998; i += 8 {
				assert.NoError(t, s.Admin.CommitAllOffsets(t.Context(), fmt.Sprintf("idle-%04d", i), kadm.OffsetsList{{Topic: "invoices", At: 1, LeaderEpoch: -1}}.Offsets()))
			}
		})
	}
	committers.Wait()
	member := s.NewClient(kgo.ConsumerGroup("shipping"), kgo.ConsumeTopics("invoices"), kgo.ClientID("shipper"))
	require.NoError(t, member.CommitRecords(s.Context(), member.PollFetches(s.Context()).Records()...))
	w := openWatcher(t, browser, program, k.brokers[0], "-interval", "1s", "-stuck-after", "60s")

	browser.shows("#problems", `CRITICAL group died  before: it has no members, and records on orders/1 have waited for 3 h`)
	browser.shows("#groups", `(?s)died  before[^\n]*\s+orders/1\s+3h0\dm\s+≥\d+s.*4900 more`)
	topThree := `[...document.querySelectorAll("#problems li > .name")].slice(0, 3).map(e => e.innerText.split(":")[0])`
	for shown, times := "", 0; times < 3; times++ {
		testkit.Eventually(t, func(t *assert.CollectT) { assert.NotEqual(t, shown, browser.text("#time")) })
		shown = browser.text("#time")
		assert.Equal(t, "group died  before,group idle-0000,group idle-0001", browser.evaluate(topThree))
	}
	browser.look("died-before")

	t.Log("one more dies")
	member.Close()
	s.Produce(invoices[0], 5)
	browser.shows("#groups tbody tr", `^shipping\s+down\s+Empty\s+0\s+5\+\s+invoices/0`)
	browser.shows("#problems", `WARNING group shipping: it has no members`)
	browser.shows("footer", `A \+ after a group's lag`)
	browser.resize(1280, 700)
	browser.evaluate("scrollTo(0, 2500)")
	assert.Equal(t, "true,true", browser.evaluate(`["#level", "#groups thead th:nth-child(5)"].map(s => document.querySelector(s)).map(e => {
		const box = e.getBoundingClientRect(); return document.elementFromPoint(box.x + 5, box.y + 5) === e })`), "the verdict and the column heads stay in view")
	browser.screenshot("scrolled")

	t.Log("the search, and one group")
	browser.typeInto("#search", "e-4321")
	browser.shows("#groups tbody", `^idle-4321\s[^\n]*\s*$`)
	browser.look("search")
	browser.open(strings.TrimSuffix(w.URL, "metrics"))
	browser.evaluate(`document.querySelector("#groups tbody a").click()`)
	browser.shows("#members", `invoices/0\s+100\s+105\s+5\s.*none, and was shipper-\S+ on /127\.0\.0\.1\s+invoices/1\s+-`)
	browser.evaluate(`document.querySelector("#problems details").open = true`)
	browser.look("one-group")
	assert.Less(t, strings.Count(w.Log.String(), "\n"), 100, "5,000 problems write few lines")

	t.Log("Kafka's own tool takes the command that the page shows")
	skip := regexp.MustCompile(`^kafka-consumer-groups\.sh (.*)`).FindStringSubmatch(browser.text("#problems pre"))
	require.NotNil(t, skip)
	startTool(t, "").ask(t, "kafka-consumer-groups "+skip[1])
	assert.EqualValues(t, 101, s.Committed("shipping", invoices[0]))
	output, err := exec.CommandContext(t.Context(), program, "explain", "shipping", "-brokers", k.brokers[0]).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `\ninvoices/0 +101 +105 +4 `, string(output))
}
