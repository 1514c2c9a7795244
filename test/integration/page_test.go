//go:build integration

package integration

import (
	"context"
	"errors"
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
const markup = `<img src=x onerror="document.title=1"></script>`

// runShop fills every table of the page. Its handler hangs while stuck is true.
func runShop(t *testing.T, page *status.Status, stuck *atomic.Bool) {
	opts := []otelkafka.Option{
		otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(page.Reader()))), otelkafka.WithRefreshInterval(100 * time.Millisecond),
	}
	cluster := suite.StartFake(t, suite.Setup{})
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
					if stuck.Load() {
						<-ctx.Done()
					}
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

// TestThePageInChromium leaves its screenshots with -artifacts.
func TestThePageInChromium(t *testing.T) {
	browser, page, mux := startChromium(t), status.New(status.WithStuckAfter(8*time.Second)), http.NewServeMux()
	var stuck atomic.Bool
	runShop(t, page, &stuck)
	mux.Handle("/debug/kafka/", page)
	server := httptest.NewServer(mux)
	defer server.Close()
	address := server.URL + "/debug/kafka/"

	shows := func(selector, text string) {
		t.Helper()
		testkit.Eventually(t, func(t *assert.CollectT) {
			assert.Regexp(t, text, browser.evaluate(`document.querySelector("`+selector+`").innerText`))
		})
	}
	look := func(name string) {
		for shape, width := range map[string]int{"wide": 1280, "narrow": 375} {
			browser.resize(width, 1300)
			assert.Equal(t, "true", browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), "only tables scroll sideways")
			browser.screenshot(name + "-" + shape)
		}
	}
	browser.open("about:blank")
	browser.requests() // Those of the browser's first page.
	browser.open(address)
	browser.evaluate("window.loadedOnce = true")

	shows("#groups", `Stable\s+1\s+\d`)
	shows("#problems", `^Nothing is wrong\s*$`)
	assert.Equal(t, "Nothing is wrong,Threads,Partitions, worst first,Output,Groups from outside, worst first,Groups by state,Controllers,Latest background errors",
		browser.evaluate(`[...document.querySelectorAll("h2")].map(h => h.innerText)`))
	look("healthy")

	stuck.Store(true)
	shows("#problems", `^Needs attention now\s+CRITICAL orders/3: a record has been in process for \d+ s`)
	shows("#partitions tbody th", "^orders/3")
	look("incident")

	assert.Equal(t, "true", browser.evaluate("window.loadedOnce"), "it refreshes in place")
	assert.Contains(t, browser.evaluate("document.body.innerText"), markup)
	assert.Equal(t, "0", browser.evaluate("document.images.length"))
	assert.Equal(t, address+"status.json", browser.evaluate("document.links[0].href"))
	assert.Empty(t, browser.log("browser"), "the console")
	assert.Equal(t, []string{address}, slices.Compact(slices.DeleteFunc(browser.requests(), func(url string) bool { return url == "data:," })))

	server.Close()
	shows("#stale", "^The service does not answer")
	look("gone")
}
