package groupcoord_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/groupcoord"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func newTracker(t testing.TB) (*groupcoord.Tracker, *otelkafkatest.Reader) {
	reader := otelkafkatest.NewReader()
	tracker := testkit.Must(groupcoord.NewTracker(reader.Option()))(t)
	t.Cleanup(func() { assert.NoError(t, tracker.Close()) })
	return tracker, reader
}

// nonZero returns the series that are not 0, by name and state or protocol.
func nonZero(points otelkafkatest.Points) map[string]float64 {
	values := map[string]float64{}
	for _, p := range points {
		if tag := p.Tag(semconv.StateKey) + p.Tag(semconv.ProtocolKey); p.Value != 0 && tag != "" {
			values[p.Name+" "+tag] += p.Value
		} else if p.Value != 0 {
			values[p.Name] += p.Value
		}
	}
	return values
}

func TestClassicGroups(t *testing.T) {
	tracker, reader := newTracker(t)
	for id, state := range map[string]semconv.GroupState{"a": "Stable", "b": "STABLE", "c": "Empty", "d": "PreparingRebalance"} {
		tracker.Updated(groupcoord.Group{ID: id, State: state})
	}
	for name, want := range map[string]float64{
		semconv.NumGroups: 4, semconv.NumGroupsStable: 2, semconv.NumGroupsEmpty: 1, semconv.NumGroupsPreparingRebalance: 1,
		semconv.NumGroupsCompletingRebalance: 0, semconv.NumGroupsDead: 0, semconv.GroupCompletedRebalanceCount: 0,
	} {
		assert.Equal(t, []float64{want}, reader.Collect().Find(name).Values(), name)
	}
}

func TestProtocolsCountApart(t *testing.T) {
	tracker, reader := newTracker(t)
	for i, g := range []groupcoord.Group{
		{Protocol: "classic", State: "Stable"}, {Protocol: "Consumer", State: "Stable"}, {Protocol: "share", State: "Reconciling"},
		{Protocol: "streams", State: "not_ready"}, {Protocol: "future", State: "Stable"},
	} {
		g.ID = strconv.Itoa(i)
		tracker.Updated(g)
	}
	assert.Equal(t, map[string]float64{
		"NumGroups": 1, "NumGroupsStable": 1, "classic-group-count Stable": 1, "consumer-group-count Stable": 1,
		"share-group-count Unknown": 1, "streams-group-count NotReady": 1,
		"group-count classic": 1, "group-count consumer": 1, "group-count share": 1, "group-count streams": 1, "group-count unknown": 1,
	}, nonZero(reader.Collect()))
}

func TestCompletedRebalances(t *testing.T) {
	tracker, reader := newTracker(t)
	for _, state := range []semconv.GroupState{
		"Stable", "Stable", "PreparingRebalance", "AwaitingSync", "PreparingRebalance", "CompletingRebalance", "Stable", "PreparingRebalance", "Empty",
	} {
		tracker.Updated(groupcoord.Group{ID: "g", State: state})
	}
	tracker.Unloaded(0)
	assert.Equal(t, map[string]float64{semconv.GroupCompletedRebalanceCount: 1}, nonZero(reader.Collect()))
}

func TestCountsAgainstAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tracker, reader := newTracker(t)
	model, states := map[string]groupcoord.Group{}, semconv.ProtocolConsumer.States()
	for range 1000 {
		g := groupcoord.Group{
			ID: strconv.Itoa(random.IntN(30)), Protocol: semconv.ProtocolConsumer, State: states[random.IntN(len(states))], Shard: random.Int32N(4),
		}
		switch random.IntN(10) {
		case 0:
			tracker.Unloaded(g.Shard)
			maps.DeleteFunc(model, func(_ string, other groupcoord.Group) bool { return other.Shard == g.Shard })
		case 1, 2:
			tracker.Deleted(g.ID)
			delete(model, g.ID)
		default:
			tracker.Updated(g)
			model[g.ID] = g
		}
		want := map[string]float64{}
		for _, g := range model {
			want["group-count consumer"]++
			want["consumer-group-count "+string(g.State)]++
		}
		require.Equal(t, want, nonZero(reader.Collect()))
	}
}

// judge is a coordinator that gives one answer to everything.
type judge struct{ err error }

func (j *judge) Update(context.Context, groupcoord.Group) error { return j.err }
func (j *judge) Delete(context.Context, string) error           { return j.err }
func (j *judge) Unload(context.Context, int32) error            { return j.err }

func TestWrapCountsOnlyAcceptedChanges(t *testing.T) {
	reader, coordinator, ctx := otelkafkatest.NewReader(), &judge{}, t.Context()
	w := testkit.Must(groupcoord.Wrap(coordinator, reader.Option()))(t)
	defer w.Close()
	expect := func(n float64) { assert.Equal(t, []float64{n}, reader.Collect().Find(semconv.NumGroups).Values()) }
	require.NoError(t, errors.Join(w.Update(ctx, groupcoord.Group{ID: "a"}), w.Update(ctx, groupcoord.Group{ID: "b", Shard: 7})))
	expect(2)

	coordinator.err = errors.New("not the coordinator")
	for _, err := range []error{w.Update(ctx, groupcoord.Group{ID: "c"}), w.Delete(ctx, "a"), w.Unload(ctx, 7)} {
		assert.Same(t, coordinator.err, err)
	}
	expect(2)

	coordinator.err = nil
	require.NoError(t, errors.Join(w.Delete(ctx, "a"), w.Unload(ctx, 7)))
	expect(0)

	_, err := groupcoord.Wrap(nil)
	require.ErrorContains(t, err, "coordinator is nil")
}

func BenchmarkCollect(b *testing.B) {
	for _, groups := range []int{10, 100_000} {
		b.Run("groups="+strconv.Itoa(groups), func(b *testing.B) {
			collector := testkit.NewCollector()
			tracker := testkit.Must(groupcoord.NewTracker(collector.Option()))(b)
			defer tracker.Close()
			for i := range groups {
				tracker.Updated(groupcoord.Group{ID: strconv.Itoa(i), State: semconv.StateStable, Shard: int32(i % 50)})
			}
			collector.Benchmark(b)
		})
	}
}
