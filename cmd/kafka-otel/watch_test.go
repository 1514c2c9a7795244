package main

import (
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func awaitLines(t *testing.T, w testkit.Watching, lines ...string) {
	t.Helper()
	testkit.Eventually(t, func(t *assert.CollectT) {
		page := w.Scrape(t)
		for _, line := range lines {
			assert.Contains(t, page, "\n"+line+"\n")
		}
	})
}

func terminate(t *testing.T, w testkit.Watching) {
	require.NoError(t, w.Process.Signal(syscall.SIGTERM))
	require.NoError(t, w.Wait(), w.Log)
}

func TestWatchWithDefaults(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{Secure: true})
	c.Commit("app", c.CreateTopic("orders", nil, 80)[0], 50)
	w := testkit.StartWatch(t, command(t, "watch", "-config", properties(t, c, c.Security.Password)))
	awaitLines(t, w,
		`group_lag{client_id="kafka-otel",group_id="app",partition="0",topic="orders"} 30`,
		`group_members{client_id="kafka-otel",group_id="app",protocol="classic"} 0`,
		`NumGroupsEmpty{broker_id="0",client_id="kafka-otel"} 1`)
	for path, part := range map[string]string{
		"/metrics": "group_lag", "/": `>app</a></th><td class="none">-</td><td>Empty</td><td>0</td><td>30</td>`, "/status.json": `"group":"app"`, "/healthz": "ok",
	} {
		page := testkit.Get(t, strings.TrimSuffix(w.URL, "/metrics")+path)
		assert.Contains(t, page, part)
		assert.NotContains(t, page, c.Security.Password)
	}
	terminate(t, w)
	assert.Regexp(t, `^[^\n]+ serving http[^\n]+\n$`, w.Log.String())
}

func TestWatchOutlastsTheCluster(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{})
	c.Commit("app", c.CreateTopic("orders", nil, 80)[0], 50)
	c.Gates[0].Drop()
	w := testkit.StartWatch(t, command(t, "watch", "-brokers", c.Brokers[0], "-interval", "100ms", "-per-partition=false"))
	staleFor := func(seconds float64) {
		testkit.Eventually(t, func(t *assert.CollectT) {
			match := regexp.MustCompile(`\ngroup_offsets_age_seconds\S+ (\S+)`).FindStringSubmatch(w.Scrape(t))
			require.NotNil(t, match)
			age, _ := strconv.ParseFloat(match[1], 64)
			assert.Greater(t, age, seconds)
		})
	}
	staleFor(0.3)
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, w.Log.String(), "find the brokers") })

	const lag = `group_lag{client_id="kafka-otel",group_id="app",topic="orders"} 30`
	c.Gates[0].Restore()
	awaitLines(t, w, lag)
	c.Gates[0].Hang()
	staleFor(1)
	assert.Contains(t, w.Scrape(t), lag)
	terminate(t, w)
}

func TestWatchExportsOverOTLPAsItStops(t *testing.T) {
	t.Parallel()
	sink := testkit.Must(otlpsink.Start())(t)
	defer sink.Close()
	c := suite.StartFake(t, suite.Setup{})
	c.Commit("app", c.CreateTopic("orders", nil, 80)[0], 50)
	cmd := command(t, "watch", "-brokers", c.Brokers[0])
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+sink.Address(), "OTEL_SERVICE_NAME=lag", "OTEL_METRIC_EXPORT_INTERVAL=3600000")
	w := testkit.StartWatch(t, cmd)
	awaitLines(t, w, `group_lag{client_id="kafka-otel",group_id="app",partition="0",topic="orders"} 30`)
	terminate(t, w)

	requests := sink.Take()
	require.Len(t, requests, 1)
	assert.Equal(t, []float64{30}, requests[0].Points.Find(semconv.GroupLag).Values())
	service, _ := requests[0].Resource.Value("service.name")
	assert.Equal(t, "lag", service.AsString())
}

func TestWatchNamesAnAddressThatIsTaken(t *testing.T) {
	t.Parallel()
	broker := suite.StartFake(t, suite.Setup{}).Brokers[0]
	finish(t, command(t, "watch", "-brokers", broker, "-listen", broker)).failed(t, 1, "-listen: listen tcp "+broker)
}

func TestALabelIsOnEverySeries(t *testing.T) {
	t.Parallel()
	sink := testkit.Must(otlpsink.Start())(t)
	defer sink.Close()
	c := suite.StartFake(t, suite.Setup{})
	c.Commit("app", c.CreateTopic("orders", nil, 80)[0], 50)
	member := testkit.Must(kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.ClientID("billing"), kgo.ConsumerGroup("app"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit()))(t)
	defer member.Close()
	member.PollFetches(c.Context())
	id, _ := member.GroupMetadata()

	cmd := command(t, "exporter", "-brokers", c.Brokers[0], "-interval", "100ms", "-label", "_my__cluster=e\"u")
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+sink.Address(), "OTEL_METRIC_EXPORT_INTERVAL=3600000")
	w := testkit.StartWatch(t, cmd)
	const label = `{_my__cluster="e\"u"`
	testkit.Eventually(t, func(t *assert.CollectT) {
		page := w.Scrape(t)
		assert.Regexp(t, `\ngroup_partition_owner`+regexp.QuoteMeta(label)+`,client_id="kafka-otel",group_id="app",member_client_id="billing",member_host="[^"]+",member_id="`+id+`",partition="0",topic="orders"} 1\n`, page)
		for _, name := range []string{"target_info", "status_level", "NumGroupsStable", "kafka_brokers", "kafka_consumergroup_lag"} {
			assert.Contains(t, page, "\n"+name+"{")
		}
		for line := range strings.Lines(page) {
			assert.True(t, strings.HasPrefix(line, "#") || strings.Contains(line, label), line)
		}
	})
	terminate(t, w)
	points := sink.TakePoints()
	assert.Len(t, points.Find(semconv.GroupPartitionOwner, semconv.MemberIDKey.String(id)), 1)
	for _, p := range points {
		assert.Equal(t, `e"u`, p.Tag("_my__cluster"), p.Name)
	}

	without := testkit.StartWatch(t, command(t, "watch", "-brokers", c.Brokers[0], "-owners=false"))
	awaitLines(t, without, `group_lag{client_id="kafka-otel",group_id="app",partition="0",topic="orders"} 30`)
	assert.NotRegexp(t, `group_partition_owner|\nkafka_`, without.Scrape(t))
}
