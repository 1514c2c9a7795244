package status_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// stuckBesideAWatcher returns what the status has of a service whose handler hangs, and of a watcher in its process.
func stuckBesideAWatcher(t *testing.T, with ...sdkmetric.View) (r overview.Reading, health string) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, status.New(), sdkmetric.WithView(with...))
		s.watchBacklog(map[string]int64{"shipping": 100})
		s.end.Store(100)
		consumer := s.consumer(4)
		s.callback(rebalance.Assigned).End()
		poll(consumer, 3, 0, 40)
		_, send := s.producer().Begin(t.Context(), produce.Record{Topic: "invoices"})
		send.End(nil)
		processor := s.processor()
		_, work := processor.Begin(t.Context(), process.Record{Topic: "orders", Partition: 3})
		work.End(nil)
		processor.Begin(t.Context(), process.Record{Topic: "orders", Partition: 3, Offset: 1})
		pass(6 * time.Minute)

		response := s.get("/healthz")
		assert.Equal(t, http.StatusServiceUnavailable, response.Code)
		r, health = s.read(), response.Body.String()
	})
	return r, health
}

// lostFields wants each field of a row of the JSON to be as it is without the View, or absent. It returns those that have gone.
func lostFields[Row overview.Thread | overview.Partition | overview.Group | overview.GroupTopic](t *testing.T, whole, viewed *Row) (lost []string) {
	fields := func(row *Row) (byName map[string]json.RawMessage) {
		require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(row))(t), &byName))
		delete(byName, "topics") // They are rows of their own.
		return byName
	}
	absent := func(value json.RawMessage) bool { return string(value) == "null" || string(value) == "[]" }
	want, got := fields(whole), fields(viewed)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if absent(got[name]) && !absent(want[name]) {
			lost = append(lost, name)
		} else {
			assert.JSONEq(t, string(want[name]), string(got[name]), name)
		}
	}
	return lost
}

func TestEssentialViewLeavesValuesTrueOrAbsent(t *testing.T) {
	whole, health := stuckBesideAWatcher(t)
	sentences := func(r overview.Reading) (texts []string) {
		for _, p := range r.Problems {
			texts = append(texts, map[bool]string{true: "!"}[p.Critical]+p.Text)
		}
		return append(texts, r.Notes...)
	}
	require.Len(t, whole.Outputs, 1)
	for name, view := range map[string]sdkmetric.View{"our names": views.Essential(), "the agent's names": views.EssentialJavaAgent()} {
		t.Run(name, func(t *testing.T) {
			viewed, viewedHealth := stuckBesideAWatcher(t, view)
			assert.Equal(t, health, viewedHealth)
			assert.Equal(t, sentences(whole), sentences(viewed))
			assert.Empty(t, viewed.Outputs)

			require.Len(t, viewed.Threads, 1)
			assert.Equal(t, overview.Of(360), viewed.Threads[0].Lag)
			assert.Equal(t, []string{
				"in_process_seconds", "last_poll_seconds_ago", "offsets_age_seconds", "process_ratio",
				"records_consumed", "records_expired", "records_failed", "records_processed", "stalled_seconds", "thread_ids",
			}, lostFields(t, whole.Threads[0], viewed.Threads[0]))

			require.Len(t, viewed.Partitions, 4)
			stuck := slices.IndexFunc(viewed.Partitions, func(p *overview.Partition) bool { return p.Number.N == 3 })
			assert.Equal(t, []string{"in_process_seconds", "stalled_seconds"}, lostFields(t, whole.Partitions[0], viewed.Partitions[stuck]))

			require.Len(t, viewed.Groups, 1)
			assert.Equal(t, []string{"commit_rate", "lead", "stalled_seconds", "state", "worst_partition"}, lostFields(t, whole.Groups[0], viewed.Groups[0]))
			assert.Equal(t, []string{"commit_rate", "lead", "stalled_seconds"}, lostFields(t, whole.Groups[0].Topics[0], viewed.Groups[0].Topics[0]))
		})
	}
}
