package otelhashiraft_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelhashiraft"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var errNoSnapshot = errors.New("no snapshot")

// machine logs its calls. A command is how long it takes to apply.
type machine struct {
	mu    sync.Mutex
	calls []string
}

func (m *machine) note(call string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
}

func (m *machine) Apply(log *raft.Log) any {
	m.note(fmt.Sprint("Apply ", log.Index))
	d, _ := time.ParseDuration(string(log.Data))
	time.Sleep(d)
	return d
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) { m.note("Snapshot"); return nil, errNoSnapshot }
func (m *machine) Restore(io.ReadCloser) error         { m.note("Restore"); return errNoSnapshot }

type batching struct{ log *machine }

func (b batching) ApplyBatch(logs []*raft.Log) []any {
	b.log.note(fmt.Sprint("ApplyBatch ", logs[0].Index))
	return make([]any, len(logs))
}

type storing struct{ log *machine }

func (s storing) StoreConfiguration(index uint64, _ raft.Configuration) {
	s.log.note(fmt.Sprint("StoreConfiguration ", index))
}

// cluster runs real raft nodes over memory, one for each FSM.
func cluster(t *testing.T, stores []*raft.InmemStore, machines ...raft.FSM) []*raft.Raft {
	nodes, _ := clusterAndNetwork(t, stores, machines...)
	return nodes
}

func connect(transports []*raft.InmemTransport) {
	for _, from := range transports {
		for _, to := range transports {
			from.Connect(to.LocalAddr(), to)
		}
	}
}

func clusterAndNetwork(t *testing.T, stores []*raft.InmemStore, machines ...raft.FSM) ([]*raft.Raft, []*raft.InmemTransport) {
	var servers []raft.Server
	transports := make([]*raft.InmemTransport, len(machines))
	for i := range machines {
		id := strconv.Itoa(i)
		_, transports[i] = raft.NewInmemTransport(raft.ServerAddress(id))
		servers = append(servers, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)})
		stores = append(stores, raft.NewInmemStore())
	}
	nodes := make([]*raft.Raft, len(machines))
	connect(transports)
	for i, m := range machines {
		cfg := raft.DefaultConfig()
		cfg.LocalID, cfg.LogOutput = servers[i].ID, io.Discard
		nodes[i] = testkit.Must(raft.NewRaft(cfg, m, stores[i], stores[i], raft.NewInmemSnapshotStore(), transports[i]))(t)
		if wrapped, ok := m.(otelhashiraft.FSM); ok {
			wrapped.Observe(nodes[i])
		}
		nodes[i].BootstrapCluster(raft.Configuration{Servers: servers}) // It is refused after a restart.
	}
	t.Cleanup(func() {
		for _, node := range nodes {
			assert.NoError(t, node.Shutdown().Error())
		}
		time.Sleep(time.Minute) // Requests to stopped nodes time out.
	})
	return nodes, transports
}

func leader(t *testing.T, nodes []*raft.Raft) int {
	time.Sleep(30 * time.Second) // on a fake clock, with nothing else to wait for
	i := slices.IndexFunc(nodes, func(node *raft.Raft) bool { return node.State() == raft.Leader })
	require.GreaterOrEqual(t, i, 0)
	return i
}

func wrap(t *testing.T, m raft.FSM, opts ...otelkafka.Option) otelhashiraft.FSM {
	wrapped := testkit.Must(otelhashiraft.Wrap(m, opts...))(t)
	t.Cleanup(func() { assert.NoError(t, wrapped.Close()) })
	return wrapped
}

func TestRaftMakesTheSameCalls(t *testing.T) {
	type withBatches struct {
		*machine
		batching
	}
	type withStore struct {
		*machine
		storing
	}
	type withBoth struct {
		withBatches
		storing
	}
	for want, build := range map[string]func(m *machine) raft.FSM{
		"[Apply 3 Snapshot]":                      func(m *machine) raft.FSM { return m },
		"[StoreConfiguration 1 Apply 3 Snapshot]": func(m *machine) raft.FSM { return withStore{m, storing{m}} },
		"[ApplyBatch 1 ApplyBatch 3 Snapshot]":    func(m *machine) raft.FSM { return withBatches{m, batching{m}} },
		"[ApplyBatch 1 ApplyBatch 3 Snapshot] ":   func(m *machine) raft.FSM { return withBoth{withBatches{m, batching{m}}, storing{m}} },
	} {
		synctest.Test(t, func(t *testing.T) {
			var plain, inner machine
			reader := otelkafkatest.NewReader()
			wrapped := wrap(t, build(&inner), reader.Option())
			var responses []any
			for _, m := range []raft.FSM{build(&plain), wrapped} {
				nodes := cluster(t, nil, m)
				applied := nodes[leader(t, nodes)].Apply([]byte("1ms"), 0)
				require.NoError(t, applied.Error())
				responses = append(responses, applied.Response())
				require.ErrorContains(t, nodes[0].Snapshot().Error(), errNoSnapshot.Error())
			}
			assert.Contains(t, want, fmt.Sprint(plain.calls))
			assert.Equal(t, plain.calls, inner.calls)
			assert.Equal(t, responses[0], responses[1])
			assert.Equal(t, []float64{float64(len(inner.calls))}, reader.Collect().Find(semconv.EventQueueOperationsStartedCount).Values())
			assert.Equal(t, optional(wrapped.Unwrap()), optional(wrapped))
			assert.Same(t, errNoSnapshot, wrapped.Restore(nil))
		})
	}
	_, err := otelhashiraft.Wrap(nil)
	require.ErrorContains(t, err, "FSM is nil")
}

func optional(m raft.FSM) [2]bool {
	_, batches := m.(raft.BatchingFSM)
	_, stores := m.(raft.ConfigurationStore)
	return [2]bool{batches, stores}
}

func TestNoQueueTimeForReplayedOrFutureEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores := []*raft.InmemStore{raft.NewInmemStore()}
		before := cluster(t, stores, &machine{})
		require.NoError(t, before[leader(t, before)].Apply(nil, 0).Error())
		require.NoError(t, before[0].Shutdown().Error())
		time.Sleep(time.Second)

		reader := otelkafkatest.NewReader()
		wrapped := wrap(t, &machine{}, reader.Option())
		after := cluster(t, stores, wrapped)
		leader(t, after)
		wrapped.Apply(&raft.Log{AppendedAt: time.Now().Add(time.Minute)})
		assert.EqualValues(t, 2, reader.Collect().Find(semconv.EventQueueProcessingTimeMs)[0].Count)
		assert.Empty(t, reader.Collect().Find(semconv.EventQueueTimeMs))

		after[0].Apply([]byte("2500ms"), 0)
		require.NoError(t, after[0].Apply(nil, 0).Error())
		assert.Equal(t, []float64{2500}, reader.Collect().Find(semconv.EventQueueTimeMs).Values())
	})
}

func TestThreeNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		var machines []raft.FSM
		for i := range 3 {
			machines = append(machines, wrap(t, &machine{}, reader.Option(), otelkafka.WithClientID(strconv.Itoa(i))))
		}
		nodes := cluster(t, nil, machines...)
		values := func(name string) []float64 { return reader.Collect().Find(name).Values() }
		each := func(n uint64) []float64 { return slices.Repeat([]float64{float64(n)}, 3) }
		first := leader(t, nodes)
		assert.Equal(t, each(2), values(semconv.LastAppliedRecordOffset), "the FSM sees neither of the first two entries")

		for range 700 {
			nodes[first].Apply([]byte("30ms"), 0)
			time.Sleep(100 * time.Millisecond)
		}
		assert.InDeltaSlice(t, []float64{0.7, 0.7, 0.7}, values(semconv.AvgIdleRatio), 0.01)

		nodes[first].Apply([]byte("70s"), 0)
		nodes[first].Apply(nil, 0)
		time.Sleep(65 * time.Second)
		assert.Equal(t, each(0), values(semconv.AvgIdleRatio))
		assert.Equal(t, each(704), values(semconv.LastCommittedRecordOffset))
		assert.Equal(t, each(702), values(semconv.LastAppliedRecordOffset), "queued entries are not applied")
		time.Sleep(10 * time.Second)
		assert.Equal(t, each(704), values(semconv.LastAppliedRecordOffset))
		assert.Equal(t, each(1), values(semconv.NewActiveControllersCount))
		assert.Equal(t, each(nodes[first].CurrentTerm()), values(semconv.CurrentEpoch))

		require.NoError(t, nodes[first].Shutdown().Error())
		second := leader(t, nodes)
		active, seen := each(0), each(2)
		active[second], seen[first] = 1, 1
		assert.Equal(t, active, values(semconv.ActiveControllerCount))
		assert.Equal(t, seen, values(semconv.NewActiveControllersCount))
	})
}

func TestAFollowerThatLosesTouchCountsNoElection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		nodes, transports := clusterAndNetwork(t, nil, wrap(t, &machine{}, reader.Option()), wrap(t, &machine{}, reader.Option()), wrap(t, &machine{}, reader.Option()))
		first := leader(t, nodes)
		follower, term := (first+1)%3, nodes[first].CurrentTerm()
		for range 4 {
			transports[follower].DisconnectAll()
			transports[first].Disconnect(transports[follower].LocalAddr())
			time.Sleep(5 * time.Second)
			require.Equal(t, raft.Candidate, nodes[follower].State())
			connect(transports)
			require.Equal(t, first, leader(t, nodes))
		}
		require.Equal(t, term, nodes[follower].CurrentTerm())
		assert.Equal(t, []float64{1, 1, 1}, reader.Collect().Find(semconv.NewActiveControllersCount).Values())
	})
}

// slowSnapshots takes a second to fail at one.
type slowSnapshots struct{ machine }

func (s *slowSnapshots) Snapshot() (raft.FSMSnapshot, error) {
	time.Sleep(time.Second)
	return s.machine.Snapshot()
}

func TestASnapshotDoesNotTakeTheAppliedOffsetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		nodes := cluster(t, nil, wrap(t, &slowSnapshots{}, reader.Option()))
		node := nodes[leader(t, nodes)]
		require.NoError(t, node.Apply(nil, 0).Error())
		for range 5 {
			require.NoError(t, node.Barrier(0).Error()) // The FSM never sees a barrier.
		}
		var applied []float64
		watch := func() {
			for range 100 {
				time.Sleep(100 * time.Millisecond)
				applied = append(applied, reader.Collect().Find(semconv.LastAppliedRecordOffset).Values()...)
			}
		}
		watch()
		node.Snapshot()
		watch()
		assert.IsNonDecreasing(t, applied)
		assert.InDelta(t, 8, applied[len(applied)-1], 0)
	})
}
