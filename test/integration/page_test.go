//go:build integration

package integration

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// markup is a group's name that would show as a picture, and run, if the page took it for markup.
const markup = `<img src=x onerror="document.title=1">  </script>`

func waitForDatabase(ctx context.Context, stuck *atomic.Bool) {
	for ticks := time.Tick(100 * time.Millisecond); stuck.Load() && ctx.Err() == nil; {
		<-ticks
	}
}

// runShop fills every table of the page. Its handler hangs while stuck is true.
func runShop(t *testing.T, page *status.Status, stuck *atomic.Bool) {
	opts := []otelkafka.Option{
		otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(page.Reader()))), otelkafka.WithRefreshInterval(100 * time.Millisecond),
	}
	_, cluster := ownKafka(t, 1)
	input := cluster.CreateTopic("orders", nil, 10, 10, 10, 10)
	cluster.CreateTopic("invoices", nil, 0)
	client := testkit.Must(otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(cluster.Brokers...), kgo.ConsumerGroup(markup), kgo.ConsumeTopics("orders"), kgo.DefaultProduceTopic("invoices"),
	}, opts...))(t)
	lag, states := testkit.Must(otelkgo.WatchLag(cluster.Client, opts...))(t), testkit.Must(otelkgo.WatchGroups(cluster.Client, opts...))(t)
	loop := testkit.Must(raftctl.NewLoop(append(opts, otelkafka.WithClientID("controller"))...))(t)

	ctx := t.Context()
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
			cluster.Client.Produce(ctx, suite.Records(input[3], 1)[0], nil)
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			for r := range client.PollFetches(ctx).RecordsAll() {
				_ = client.Process(ctx, r, func(ctx context.Context, r *kgo.Record) error { // It fails only as the test ends.
					waitForDatabase(ctx, stuck)
					return client.ProduceSync(ctx, kgo.SliceRecord(r.Value)).FirstErr()
				})
			}
			_ = client.CommitUncommittedOffsets(ctx)
		}
	})
	t.Cleanup(func() {
		running.Wait()
		client.Close()
		assert.NoError(t, errors.Join(lag.Close(), states.Close(), loop.Close()))
	})
}

// The tests in Chromium leave their screenshots with -artifacts.
func TestAHangInChromium(t *testing.T) {
	browser, page, mux := startChromium(t), status.New(status.WithStuckAfter(8*time.Second)), http.NewServeMux()
	var stuck atomic.Bool
	runShop(t, page, &stuck)
	var proxy atomic.Pointer[http.HandlerFunc] // answers in the page's place
	mux.HandleFunc("/debug/kafka", func(w http.ResponseWriter, r *http.Request) {
		(*cmp.Or(proxy.Load(), new(http.HandlerFunc(page.ServeHTTP))))(w, r)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	address := server.URL + "/debug/kafka"

	browser.open("about:blank")
	browser.requests() // Those of the browser's first page.
	browser.open(address)
	browser.evaluate("window.loadedOnce = true")
	browser.shows("#groups", `Stable\s+1\s+\d`)
	browser.shows("#problems", `^Nothing is wrong\s*$`)
	assert.Equal(t, "Nothing is wrong,Threads,Partitions, worst first,Output,Groups from outside, new trouble first,Groups by state,Controllers,Latest background errors",
		browser.evaluate(`[...document.querySelectorAll("h2")].map(h => h.innerText).filter(h => !h.includes("ended"))`))
	browser.look("healthy")

	browser.evaluate(`getSelection().selectAllChildren(document.querySelector("main"))`) // This must freeze nothing.
	stuck.Store(true)
	browser.shows("#problems", `(?s)^Needs attention now\s+CRITICAL orders/3: a record has been in process for \d+ s.*`+
		`orders/3, offset \d+\s+Blocked at\s+page_test\.go:\d+, in integration\.waitForDatabase\s+Next step`)
	browser.shows("#partitions tbody th", "^orders/3")
	browser.evaluate(`getSelection().selectAllChildren(document.querySelector("#problems code")), document.querySelectorAll("#problems details").forEach(d => d.open = true)`)
	selected, before := browser.evaluate("getSelection()"), browser.text("#problems .name")
	testkit.Eventually(t, func(t *assert.CollectT) { assert.NotEqual(t, before, browser.text("#problems .name")) })
	assert.Equal(t, selected, browser.evaluate("getSelection()"), "a selection outlasts a refresh")
	browser.shows("#problems", `(?s)the goroutine in the handler:.*waitForDatabase.*--reset-offsets`)
	browser.look("hang")

	stuck.Store(false)
	browser.shows("#ended", `(?s)orders/3: a record has been in process.*waitForDatabase`)
	browser.look("cured")
	assert.Equal(t, "true", browser.evaluate("window.loadedOnce"), "it refreshes in place")
	assert.Contains(t, browser.evaluate("document.body.innerText"), markup)
	assert.Equal(t, "0", browser.evaluate("document.images.length"))
	assert.Contains(t, testkit.Get(t, browser.evaluate("document.links[0].href")), `{"healthy":true,`)
	assert.Empty(t, browser.log("browser"), "the console")
	assert.Equal(t, []string{address}, slices.Compact(slices.DeleteFunc(browser.requests(), func(url string) bool { return url == "data:," })))

	const login = `^Something else answers in the service's place, such as a login page\. Reload this one\. What follows is \d+ s old\.$`
	for _, other := range []struct {
		status int
		says   string
	}{{http.StatusOK, login}, {http.StatusBadGateway, `^The service does not answer: the reply is HTTP 502\. What`}, {http.StatusFound, login}} {
		proxy.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/login")
			w.WriteHeader(other.status)
			_, _ = io.WriteString(w, "<html><h1>nginx</h1></html>")
		})))
		browser.shows("#stale", other.says)
		browser.isTitled(`^OLD \(\d+ s\) · `)
	}
	browser.look("proxy")
	proxy.Store(nil)
	browser.isTitled("^Nothing is wrong")
	server.Close()
	browser.shows("#stale", `^The service does not answer\. What`)
}

func TestABacklogInChromium(t *testing.T) {
	browser, page := startChromium(t), status.New()
	workOffABacklog(t, otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(page.Reader()))))
	server := httptest.NewServer(page)
	defer server.Close()

	browser.open(server.URL)
	browser.shows("#problems", `group backlog: the backlog shrinks, and will be gone in \d+ min`)
	browser.shows("#threads", `gone in \d+m\d\ds`)
	browser.shows("#groups", `(?s)Stable\s+1\s+needs 1\s+\d+\s+gone in \d+m\d\ds`)
	browser.look("backlog")
	browser.open(server.URL + "/?group=backlog")
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, "true,true,true", browser.evaluate(`[...document.querySelectorAll("#topics path")].map(p => p.getBBox().width > 0)`), "each trend has several bars")
	})
	browser.look("backlog-of-one-group")
	assert.Empty(t, browser.log("browser"), "the console")
}
