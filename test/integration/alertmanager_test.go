//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	alertmanagerExample = deploy + "alertmanager.yaml"
	alertmanagerAdvice  = "Prometheus's Alertmanager, as .ci/run full does"
)

func TestAlertmanagerRoutes(t *testing.T) {
	require.NoError(t, need("amtool", alertmanagerAdvice))
	require.NoError(t, runTool("amtool", "check-config", alertmanagerExample))
	for labels, receiver := range map[string]string{
		"severity=critical job=kafka-otel group_id=billing-eu": "billing-pager",
		"severity=warning job=kafka-otel group_id=billing":     "billing-queue",
		"severity=critical job=billing group_id=shipping":      "shop-pager",
		"severity=warning job=orders group_id=orders":          "shop-queue",
		"severity=critical job=billing group_id=audit":         "platform-pager",
		"severity=warning job=kafka-otel group_id=audit":       "platform-queue",
		"severity=critical job=billing":                        "billing-pager",
		"severity=warning job=billing":                         "billing-queue",
		"severity=critical job=orders":                         "shop-pager",
		"severity=warning job=orders":                          "shop-queue",
		"severity=critical job=audit":                          "platform-pager",
		"severity=warning job=kafka-otel":                      "platform-queue",

		"severity=critical job=billing alertname=KafkaClusterUnreachable": "platform-pager",
	} {
		args := []string{"config", "routes", "test", "--config.file", alertmanagerExample, "--verify.receivers", receiver}
		require.NoError(t, runTool("amtool", append(args, strings.Fields(labels)...)...), labels)
	}
}

// alertsOfIncidents returns what the rules make of several incidents at once.
func alertsOfIncidents(t *testing.T) drills.History {
	var series []drills.Series
	for i, problem := range []struct {
		job, group, labels string
		level              int
	}{
		// Two replicas hang, fall behind, and lose records of two topics.
		{"billing", "billing", `cluster_id="eu",problem="handler",topic="a",partition="0"`, 2},
		{"billing", "billing", `cluster_id="eu",problem="handler",topic="b",partition="1"`, 2},
		{"billing", "billing", `cluster_id="eu",problem="lost",topic="a",partition="0"`, 2},
		{"billing", "billing", `cluster_id="eu",problem="lost",topic="b",partition="1"`, 2},
		{"billing", "billing", `cluster_id="eu",problem="falling_behind",topic="a"`, 1},
		// A group of that name on another cluster only falls behind.
		{"billing", "billing", `cluster_id="us",problem="falling_behind",topic="a"`, 1},
		// Two services cannot write.
		{"orders", "orders", `cluster_id="eu",problem="output"`, 2},
		{"shipping", "shipping", `cluster_id="eu",problem="output"`, 2},
		// Two others have lost their brokers.
		{"billing-asia", "billing-asia", `cluster_id="asia",problem="cluster"`, 2},
		{"audit", "audit", `cluster_id="asia",problem="cluster"`, 2},
	} {
		series = append(series, drills.Series{
			Series: fmt.Sprintf(`problem_level{job=%q,instance="%d",client_id="c",group_id=%q,%s}`, problem.job, i, problem.group, problem.labels),
			Values: fmt.Sprint(problem.level, "x20"),
		})
	}
	return drills.Evaluate(t, deploy+"alerts.yaml", withOperatorLabels(series), 5*time.Minute)
}

func TestAlertmanagerNotifiesOnceOfAnIncident(t *testing.T) {
	require.NoError(t, need("alertmanager", alertmanagerAdvice))
	alerts := alertsOfIncidents(t)
	require.Len(t, alerts, 9, alerts)

	var mu sync.Mutex
	var notifications []string
	receivers := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification struct{ Alerts drills.History }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&notification))
		var names []string
		for _, alert := range notification.Alerts {
			names = append(names, alert.Labels["alertname"])
		}
		slices.Sort(names)
		mu.Lock()
		defer mu.Unlock()
		notifications = append(notifications, fmt.Sprint(r.URL.Path, names))
	}))
	t.Cleanup(receivers.Close)

	config := strings.NewReplacer("https://alerts.example.com", receivers.URL, "group_wait: 30s", "group_wait: 2s").Replace(readDeployed(t, "alertmanager.yaml"))
	require.Equal(t, strings.Count(config, "url:"), strings.Count(config, receivers.URL))
	address := testkit.Must(freeAddresses(1))(t)[0]
	serve(t, nil, "alertmanager", "--config.file", writeTemp(t, "alertmanager.yaml", config), "--storage.path", t.TempDir(),
		"--web.listen-address", address, "--cluster.listen-address=")
	testkit.Eventually(t, func(t *assert.CollectT) { testkit.Get(t, "http://"+address+"/-/ready") })

	type posted struct {
		Labels map[string]string `json:"labels"`
	}
	var batch []posted
	for _, alert := range alerts {
		batch = append(batch, posted{alert.Labels})
	}
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/api/v2/alerts", strings.NewReader(string(testkit.Must(json.Marshal(batch))(t)))))(t)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)

	// These hold eight of the nine alerts. The other is the warning about the group that has a page.
	testkit.Eventually(t, func(t *assert.CollectT) {
		mu.Lock()
		defer mu.Unlock()
		assert.ElementsMatch(t, []string{
			"/billing-pager[KafkaDataLost KafkaDataLost KafkaHandlerStuck]", "/billing-queue[KafkaFallingBehind]",
			"/shop-pager[KafkaOutputBlocked]", "/shop-pager[KafkaOutputBlocked]",
			"/platform-pager[KafkaClusterUnreachable KafkaClusterUnreachable]",
		}, notifications)
	})
	var inhibited drills.History
	require.NoError(t, json.Unmarshal([]byte(testkit.Get(t, "http://"+address+"/api/v2/alerts?active=false")), &inhibited))
	require.Len(t, inhibited, 1)
	assert.Subset(t, inhibited[0].Labels, map[string]string{"alertname": "KafkaFallingBehind", "cluster_id": "eu"})
}
