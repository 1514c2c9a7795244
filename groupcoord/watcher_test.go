package groupcoord_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/groupcoord"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const interval = 5 * time.Second

// answer is what a broker does when it is asked.
type answer func() (groupcoord.Listing, error)

func stable(ids ...string) answer {
	listing := groupcoord.Listing{HasStates: true, HasProtocols: true}
	for _, id := range ids {
		listing.Groups = append(listing.Groups, groupcoord.Group{ID: id, State: semconv.StateStable})
	}
	return func() (groupcoord.Listing, error) { return listing, nil }
}

type watched struct {
	*otelkafkatest.Reader
	mu      sync.Mutex
	brokers map[int32]answer
}

func watch(t *testing.T, brokers map[int32]answer) *watched {
	w := &watched{Reader: otelkafkatest.NewReader(), brokers: brokers}
	current := func() map[int32]answer {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.brokers
	}
	watcher := testkit.Must(groupcoord.NewWatcher(groupcoord.Source{
		Brokers: func(context.Context) ([]int32, error) { return slices.Collect(maps.Keys(current())), nil },
		List: func(_ context.Context, id int32) (groupcoord.Listing, error) {
			if answer, ok := current()[id]; ok {
				return answer()
			}
			return stable()() // It has just left the cluster.
		},
	}, w.Option()))(t)
	t.Cleanup(func() { assert.NoError(t, watcher.Close()) })
	synctest.Wait()
	return w
}

func (w *watched) become(brokers map[int32]answer, wait time.Duration) {
	w.mu.Lock()
	w.brokers = brokers
	w.mu.Unlock()
	time.Sleep(wait)
	synctest.Wait()
}

func (w *watched) byBroker(name string) map[string]float64 {
	values := map[string]float64{}
	for _, p := range w.Collect().Find(name) {
		values[p.Tag(semconv.BrokerIDKey)] = p.Value
	}
	return values
}

func TestOneBrokerFails(t *testing.T) {
	for cause, failure := range map[string]answer{
		"loading":  func() (groupcoord.Listing, error) { return groupcoord.Listing{}, errors.New("loading") },
		"panic":    func() (groupcoord.Listing, error) { panic("a bug") },
		"deadline": func() (groupcoord.Listing, error) { time.Sleep(16 * time.Second); return stable("late")() },
	} {
		t.Run(cause, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reported := testkit.ExpectErrors(t, "broker 1", cause)
				healthy := map[int32]answer{0: stable("a"), 1: stable("b", "c"), 2: stable()}
				w := watch(t, healthy)
				assert.Equal(t, map[string]float64{"0": 1, "1": 2, "2": 0}, w.byBroker(semconv.NumGroupsStable))

				w.become(map[int32]answer{0: stable("a", "d"), 1: failure, 2: stable()}, 3*interval)
				assert.Equal(t, map[string]float64{"0": 2, "2": 0}, w.byBroker(semconv.NumGroupsStable))
				assert.Equal(t, map[string]float64{"0": 0, "1": 15, "2": 0}, w.byBroker(semconv.GroupsAge))
				assert.Len(t, reported.Containing("broker 1"), 1)

				w.become(healthy, 2*interval)
				assert.Equal(t, map[string]float64{"0": 1, "1": 2, "2": 0}, w.byBroker(semconv.NumGroups))
			})
		})
	}
}

func TestBrokersAndGroupsMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, map[int32]answer{0: stable("a"), 1: stable("b")})
		w.become(map[int32]answer{0: stable("a"), 2: stable("a", "b")}, interval)
		assert.Equal(t, map[string]float64{"0": 0, "2": 0}, w.byBroker(semconv.GroupsAge))
		assert.Equal(t, 2.0, nonZero(w.Collect())[semconv.NumGroups], "a group that two brokers list counts once")
	})
}

func TestWatcherArguments(t *testing.T) {
	_, err := groupcoord.NewWatcher(groupcoord.Source{})
	require.ErrorContains(t, err, "Brokers and List")
	_, err = groupcoord.NewWatcher(groupcoord.Source{
		Brokers: func(context.Context) ([]int32, error) { return nil, nil },
		List:    func(context.Context, int32) (groupcoord.Listing, error) { return stable()() },
	}, otelkafka.WithRefreshInterval(0))
	require.ErrorContains(t, err, "WithRefreshInterval")
}

func TestAWatcherAndATrackerOfOneBrokerDoNotOverwriteEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, map[int32]answer{1: stable("a", "b")})
		tracker := testkit.Must(groupcoord.NewTracker(w.Option(), otelkafka.WithBrokerID(1)))(t)
		defer tracker.Close()
		points := w.Collect().Find(semconv.NumGroupsStable)
		assert.ElementsMatch(t, []float64{2, 0}, points.Values())
		assert.Equal(t, groupcoord.ScopeName, points[0].Scope)
	})
}
