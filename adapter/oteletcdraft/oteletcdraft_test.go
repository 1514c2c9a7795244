package oteletcdraft_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/kafkaotel/kafka-otel/adapter/oteletcdraft"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// member is a real raft node. A command is how long it takes to apply.
type member struct {
	raft.Node
	storage *raft.MemoryStorage
	loop    *oteletcdraft.Loop
	stop    context.CancelFunc
}

func startMember(t *testing.T, id uint64, reader *otelkafkatest.Reader) *member {
	m := &member{storage: raft.NewMemoryStorage()}
	m.loop = testkit.Must(oteletcdraft.NewLoop(reader.Option(), otelkafka.WithClientID(strconv.FormatUint(id, 10))))(t)
	give(t, m.storage.ApplySnapshot, threeVoters)
	m.Node = raft.RestartNode(config(id, m.storage))
	return m
}

const threeVoters = `{"metadata": {"index": 1, "term": 1, "conf_state": {"voters": [1, 2, 3]}}}`

// give calls f with a message written in JSON, since raft 3.6 and 3.7 have different types for it.
func give[M any](t *testing.T, f func(M) error, text string) {
	var message M
	require.NoError(t, json.Unmarshal([]byte(text), &message))
	require.NoError(t, f(message))
}

func config(id uint64, storage raft.Storage) *raft.Config {
	return &raft.Config{
		ID: id, Storage: storage, ElectionTick: 10, HeartbeatTick: 1, MaxInflightMsgs: 256, MaxSizePerMsg: 1 << 20,
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	}
}

func (m *member) run(ctx context.Context, t *testing.T, members []*member) {
	defer m.loop.Close()
	defer m.Stop()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case due := <-ticker.C:
			event := m.loop.Begin(ctx, due)
			m.Tick()
			event.End()
		case ready := <-m.Ready():
			event := m.loop.BeginReady(ctx, ready)
			if err := m.storage.Append(ready.Entries); err != nil {
				t.Error(err)
			}
			for _, message := range ready.Messages {
				_ = members[oteletcdraft.Number(message.To)-1].Step(ctx, message) // A stopped node drops it.
			}
			for _, entry := range ready.CommittedEntries {
				d, _ := time.ParseDuration(string(entry.Data))
				time.Sleep(d)
				m.loop.Applied(oteletcdraft.Number(entry.Index))
			}
			m.Advance()
			event.End()
		}
	}
}

func TestThreeNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := otelkafkatest.NewReader()
		values := func(name string) []float64 { return reader.Collect().Find(name).Values() }
		members := []*member{startMember(t, 1, reader), startMember(t, 2, reader), startMember(t, 3, reader)}
		assert.Empty(t, values(semconv.CurrentEpoch))
		for _, m := range members {
			var ctx context.Context
			ctx, m.stop = context.WithCancel(t.Context())
			go m.run(ctx, t, members)
		}
		time.Sleep(30 * time.Second) // on a fake clock, with nothing else to wait for
		require.ElementsMatch(t, []float64{0, 0, 1}, values(semconv.ActiveControllerCount))
		first := members[slices.Index(values(semconv.ActiveControllerCount), 1)]
		assert.Equal(t, raft.StateLeader, first.Status().RaftState)

		for range 700 {
			require.NoError(t, first.Propose(t.Context(), []byte("30ms")))
			time.Sleep(100 * time.Millisecond)
		}
		assert.InDeltaSlice(t, []float64{0.7, 0.7, 0.7}, values(semconv.AvgIdleRatio), 0.01)
		time.Sleep(time.Second)
		status := first.Status()
		each := func(n uint64) []float64 { return slices.Repeat([]float64{float64(n)}, 3) }
		assert.Equal(t, each(702), values(semconv.LastCommittedRecordOffset))
		assert.Equal(t, each(702), values(semconv.LastAppliedRecordOffset))
		assert.Equal(t, each(oteletcdraft.Number(status.Term)), values(semconv.CurrentEpoch))

		first.stop()
		time.Sleep(30 * time.Second)
		assert.ElementsMatch(t, []float64{0, 1}, values(semconv.ActiveControllerCount))
		assert.ElementsMatch(t, []float64{1, 2, 2}, values(semconv.NewActiveControllersCount), "the stopped node's total stays a while")
	})
}

func TestAFollowerThatLosesTouchCountsNoElection(t *testing.T) {
	reader := otelkafkatest.NewReader()
	loop := testkit.Must(oteletcdraft.NewLoop(reader.Option()))(t)
	defer loop.Close()
	storage := raft.NewMemoryStorage()
	give(t, storage.ApplySnapshot, threeVoters)
	cfg := config(2, storage)
	cfg.PreVote = true // It asks before it raises its term.
	node := testkit.Must(raft.NewRawNode(cfg))(t)
	handleReady := func() {
		ready := node.Ready()
		loop.BeginReady(t.Context(), ready).End()
		node.Advance(ready)
	}
	heartbeat := func(term uint64) {
		give(t, node.Step, fmt.Sprintf(`{"type": %d, "from": 1, "to": 2, "term": %d}`, raftpb.MsgHeartbeat, term))
		handleReady()
	}

	heartbeat(5)
	for range 4 {
		for node.Status().Lead != raft.None {
			node.Tick()
		}
		handleReady()
		heartbeat(5)
	}
	assert.Equal(t, []float64{1}, reader.Collect().Find(semconv.NewActiveControllersCount).Values())
	heartbeat(6)
	assert.Equal(t, []float64{2}, reader.Collect().Find(semconv.NewActiveControllersCount).Values(), "the same node has won another election")
}
