package status_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestJSON(t *testing.T) {
	scene(t, "with nothing", func(t *testing.T, s *service) {
		assert.Contains(t, s.get("/status.json").Body.String(),
			`"problems":[],"ended":[],"old":null,"notes":[],"threads":[],"partitions":[],"output":[],"groups":[],"coordinators":[],"controllers":[],"groups_age_seconds":null`)
		assert.Contains(t, s.get("/").Body.String(), "Nothing reports to this page yet")
	})
	scene(t, "with a stuck record", func(t *testing.T, s *service) {
		eu := otelkafka.WithAttributes(attribute.String("cluster", "eu"))
		s.end.Store(10)
		consumer := s.consumer(0, eu)
		consumer.Assigned(fetch.Claim{TopicPartition: orders(3), Origin: fetch.At(0)})
		consumer.Committed(orders(3), fetch.At(0))
		poll(consumer, 3, 0, 10)
		records, began := s.processor(eu), time.Now().Format(time.RFC3339)
		go records.Begin(t.Context(), process.Record{Topic: "orders", Partition: 3})
		next := advice.Next(&verdict.Problem{Wait: verdict.Wait{Kind: verdict.HandlerStuck}})
		_, send := s.producer().Begin(t.Context(), produce.Record{Topic: "invoices"})
		send.End(nil)
		time.Sleep(7*time.Minute + time.Second)

		response := s.get("/status.json")
		assert.Equal(t, "application/json", response.Header().Get("Content-Type"))
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &fields))
		const client = `"client_id": "app", "group": "billing", "attributes": "cluster=eu"`
		const backlog = `"lag": 0, "lag_seconds": 0, "seconds_until_loss": null, "stalled_seconds": 0, "lead": 10, "in_process_seconds": 421, "uncommitted": 10, "restore_remaining": null`
		for name, want := range map[string]string{
			"healthy": `false`, "service": `"shop"`,
			"problems": `[{"problem": "handler", "step": "processing", "text": "orders/3: a record has been in process for 7 min",
				"where": "client app, group billing, cluster=eu", "critical": true, "restart": true, "more": 0,
				"group": "billing", "topic": "orders", "partition": 3, "offset": null, "since": "` + began + `", "next": "` + next + `"}]`,
			"partitions": `[{` + client + `, "topic": "orders", "partition": 3, ` + backlog + `,
				"commit_stalled_seconds": 421, "transaction_stalled_seconds": null, "restore_remaining_seconds": null}]`,
			"threads": `[{` + client + `, "thread_ids": ["app"], ` + backlog + `, "catch_up_seconds": null, "assigned_partitions": 1, "offsets_age_seconds": 1,
				"retention_unknown_partitions": null, "last_poll_seconds_ago": 421, "records_expired": 0,
				"cluster_silent_seconds": null, "records_consumed": 10, "rebalances": null, "records_processed": 0, "records_failed": 0,
				"process_ratio": 1, "process_latency_seconds": null, "failed_commits": null, "rebalance_seconds": null, "callback_seconds": null,
				"assigned_max_seconds": null, "revoked_max_seconds": null, "lost_max_seconds": null}]`,
			"output": `[{"client_id": "app", "group": "billing", "records_sent": 1, "records_failed": 0, "records_pending": 0, "pending_seconds": 0,
				"transactions_committed": null, "transactions_aborted": null}]`,
		} {
			assert.JSONEq(t, want, string(fields[name]), name)
		}
	})
}

func TestAnyPrefix(t *testing.T) {
	s := newService(t, status.New())
	mux := http.NewServeMux()
	mux.Handle("/debug/kafka/", s.status)
	mux.Handle("/v1.2/", http.StripPrefix("/v1.2", s.status))
	mux.Handle("/bare/", http.StripPrefix("/bare/", s.status))
	mux.Handle("GET /kafka", s.status)
	mux.Handle("GET /kafka/", s.status)
	mux.Handle("/alone", s.status)
	for _, page := range []string{"/debug/kafka/", "/v1.2/?a=b/c", "/bare/", "/kafka", "/alone"} {
		link := regexp.MustCompile(`<a href="(.*?)">JSON`).FindStringSubmatch(request(mux, http.MethodGet, page).Body.String())[1]
		target := testkit.Must(testkit.Must(url.Parse(page))(t).Parse(link))(t)
		assert.Contains(t, request(mux, http.MethodGet, target.String()).Body.String(), `{"healthy":true,`, page)
	}
	for _, prefix := range []string{"/debug/kafka", "/v1.2", "/bare", "/kafka"} {
		assert.Equal(t, "ok\n", request(mux, http.MethodGet, prefix+"/healthz").Body.String(), prefix)
		assert.Contains(t, request(mux, http.MethodGet, prefix+"/status.json").Body.String(), `{"healthy":true,`, prefix)
		assert.Equal(t, http.StatusNotFound, request(mux, http.MethodGet, prefix+"/health").Code, "a misspelt probe must not pass")
	}
	assert.Equal(t, http.StatusOK, request(s.status, http.MethodHead, "/healthz").Code)
	assert.Equal(t, http.StatusMethodNotAllowed, request(s.status, http.MethodPost, "/").Code)
}

// watch sees one group, whose commit is 0.
func (s *service) watch(group, topic string, members func() int) {
	source := grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) {
			return grouplag.Metadata{Brokers: []int32{1}, Topics: []grouplag.Topic{{Name: topic, Leaders: map[int32]int32{0: 1}}}}, nil
		},
		List: func(context.Context, int32) ([]grouplag.Group, error) {
			return []grouplag.Group{{ID: group, State: map[bool]semconv.GroupState{true: semconv.StateStable, false: semconv.StateEmpty}[members() > 0]}}, nil
		},
		Describe: func(context.Context, int32, []grouplag.Group) ([]grouplag.Description, error) {
			return []grouplag.Description{{Group: group, Members: members()}}, nil
		},
		Commits: func(context.Context, int32, []grouplag.Group) ([]grouplag.Commits, error) {
			return []grouplag.Commits{{Group: group, Topics: []grouplag.TopicCommits{{Topic: topic, Partitions: []grouplag.Commit{{}}}}}}, nil
		},
		Bounds: func(_ context.Context, _ int32, partitions []grouplag.TopicPartition) ([]grouplag.Bounds, error) {
			return []grouplag.Bounds{{TopicPartition: partitions[0], End: s.end.Load()}}, nil
		},
	}
	watcher := closing(s.t, testkit.Must(grouplag.NewWatcher(source, otelkafka.WithMeterProvider(s.provider)))(s.t))
	require.NoError(s.t, watcher.Wait(s.t.Context()))
}

func TestGroupsFromOutside(t *testing.T) {
	scene(t, "a service that has died", func(_ *testing.T, s *service) {
		s.end.Store(100)
		died := time.Now().Add(time.Second)
		s.watch("billing", "orders", func() int { return map[bool]int{true: 2}[time.Now().Before(died)] })
		s.says()
		time.Sleep(7*time.Minute + time.Second)
		s.says("!group billing: it has no members, and records on orders/0 have waited for at least 7 min")
		s.healthy()
	})
	scene(t, "a group that was abandoned before", func(_ *testing.T, s *service) {
		s.end.Store(100)
		s.watch("old", "orders", func() int { return 0 })
		time.Sleep(7*time.Minute + time.Second)
		s.says("group old: it has no members, and records on orders/0 have waited for at least 7 min")
	})
}

func TestNamesAreText(t *testing.T) {
	scene(t, "in every place", func(t *testing.T, s *service) {
		const name = `"'><script>alert(1)</script>%s` + "\x1b\u202e\xff"
		named := []otelkafka.Option{
			otelkafka.WithClientID(name), otelkafka.WithGroupID(name), otelkafka.WithThreadID("t" + name), otelkafka.WithAttributes(attribute.String(name, name)),
		}
		s.end.Store(100)
		s.consumer(0, named...).Assigned(fetch.Claim{TopicPartition: fetch.TopicPartition{Topic: name}, Origin: fetch.At(0)})
		s.begin(named...)
		s.watch(name, name, func() int { return 0 })
		closing(t, testkit.Must(raftctl.NewLoop(s.options(named...)...))(t)).Begin(t.Context(), time.Now())
		time.Sleep(6 * time.Minute)
		health := s.get("/healthz")
		assert.Equal(t, []string{"text/plain; charset=utf-8", "nosniff"}, []string{health.Header().Get("Content-Type"), health.Header().Get("X-Content-Type-Options")})
		s.down.Store(true)
		time.Sleep(2 * time.Minute)

		page := s.get("/").Body.String()
		const escaped = `&#34;&#39;&gt;&lt;script&gt;alert(1)&lt;/script&gt;%s\x1b\u202e` + "\uFFFDFF"
		for _, id := range []string{"problems", "threads", "partitions", "groups", "controllers"} {
			assert.Contains(t, section(t, page, id), escaped, id)
		}
		assert.Contains(t, section(t, page, "errors"), "&lt;script&gt;")
		assert.Equal(t, 1, strings.Count(page, "<script"))
		for _, text := range []string{page, health.Body.String()} {
			assert.NotRegexp(t, "\x1b|\u202e|%!", text)
		}
	})
}

func section(t *testing.T, page, id string) string {
	match := regexp.MustCompile(`(?s)<section id="` + id + `".*?</section>`).FindString(page)
	require.NotEmpty(t, match, id)
	return match
}

func TestAStuckPartitionComesFirstUnderAShortLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, status.New(status.WithStuckAfter(5*time.Second)))
		s.consumer(4)
		s.begin()
		time.Sleep(2 * time.Second)
		assert.Equal(t, "orders/3", s.read().Partitions[0].Name())
	})
}

func TestManyPartitions(t *testing.T) {
	scene(t, "the worst come first, and the page stays small", func(t *testing.T, s *service) {
		s.end.Store(100)
		consumer := s.consumer(10_000, otelkafka.WithRefreshInterval(time.Minute))
		consumer.BeginPoll()
		for p := range int32(9999) {
			poll(consumer, p, 0, 99)
		}
		time.Sleep(6 * time.Minute)
		page, r := s.get("/").Body.String(), s.read()
		assert.Less(t, len(page), 60_000)
		assert.Regexp(t, `<tbody>\s*<tr><th>orders/9999<`, section(t, page, "partitions"))
		assert.Contains(t, page, "9900 more are in the JSON")
		assert.Contains(t, page, "and 9999 more like it")
		assert.Len(t, r.Partitions, 10_000)
		assert.Len(t, r.Problems, 1)
	})
	scene(t, "without the partition tag, a row is a topic", func(t *testing.T, s *service) {
		s.end.Store(100)
		s.consumer(3, otelkafka.WithPartitionTag(false))
		time.Sleep(6 * time.Minute)
		s.says("!orders/0: records wait, and there has been no progress for 6 min")
		assert.Equal(t, 300.0, s.read().Partitions[0].Lag.N)
	})
}

func TestTrends(t *testing.T) {
	scene(t, "follow the requests, and begin again after a gap", func(t *testing.T, s *service) {
		output := s.producer()
		drawn := func() string {
			return regexp.MustCompile(`<path d="(.*?)"`).FindStringSubmatch(section(t, s.get("/").Body.String(), "output"))[1]
		}
		for range 2 {
			drawn()
			drawn()
			output.Begin(t.Context(), produce.Record{Topic: "invoices"})
			time.Sleep(2 * time.Second)
		}
		assert.Equal(t, "M45 16v-1.0M51 16v-8.5M57 16v-16.0", drawn())
		time.Sleep(2 * time.Minute)
		assert.Equal(t, "M57 16v-16.0", drawn())
	})
}

func TestItAddsNothingToRecording(t *testing.T) {
	meter := newService(t, status.New()).provider.Meter("app")
	for _, instrument := range []interface{ Enabled(context.Context) bool }{
		testkit.Must(meter.Float64Histogram("a", metric.WithUnit("ms")))(t),
		testkit.Must(meter.Int64Counter("b"))(t), testkit.Must(meter.Int64UpDownCounter("c"))(t),
	} {
		assert.False(t, instrument.Enabled(t.Context()))
	}
}
