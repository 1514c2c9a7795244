// Package otelhashiraft reports the metrics of a hashicorp/raft node.
//
// It measures raft's FSM goroutine, which runs Apply, ApplyBatch,
// StoreConfiguration, Snapshot and Restore. It does not see raft's main
// goroutine, nor the one that persists a snapshot.
package otelhashiraft

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/raftctl"
)

// FSM is a state machine that times another. It is a [raft.BatchingFSM] or a
// [raft.ConfigurationStore] exactly if the other is. Results and panics pass
// through unchanged.
type FSM interface {
	raft.FSM

	// Observe adds the leadership and log metrics of the node that runs the
	// FSM. It never blocks the node.
	Observe(node *raft.Raft)

	// Unwrap returns the state machine, for its other methods.
	Unwrap() raft.FSM

	// Close ends the gauges, and closes neither the state machine nor the node.
	// It may be called more than once, from any goroutine.
	Close() error
}

// Wrap returns the FSM to give to [raft.NewRaft] in place of machine. It reports how busy machine
// is and how long its calls take, and after Observe, the node's role, term and indexes. It opens no
// connection.
func Wrap(machine raft.FSM, opts ...otelkafka.Option) (FSM, error) {
	if config.IsNil(machine) {
		return nil, errors.New("otelhashiraft: the FSM is nil")
	}
	loop, err := raftctl.NewLoop(opts...)
	if err != nil {
		return nil, err
	}
	base := &fsm{machine: machine, loop: loop, created: time.Now()}
	batching, batches := machine.(raft.BatchingFSM)
	store, stores := machine.(raft.ConfigurationStore)
	switch {
	case batches && stores:
		return struct {
			*fsm
			batcher
			storer
		}{base, batcher{base, batching}, storer{base, store}}, nil
	case batches:
		return struct {
			*fsm
			batcher
		}{base, batcher{base, batching}}, nil
	case stores:
		return struct {
			*fsm
			storer
		}{base, storer{base, store}}, nil
	default:
		return base, nil
	}
}

type fsm struct {
	machine raft.FSM
	loop    *raftctl.Loop
	created time.Time
	watch
}

// event is a call into the state machine.
type event struct {
	raftctl.Event
	fsm  *fsm
	last uint64 // the index of its last entry, or 0
}

// begin starts the event that applies logs. Its queue time runs from when the
// leader appended the first that is not a replay from before this process.
func (f *fsm) begin(logs ...*raft.Log) event {
	var appended time.Time
	var first, last uint64
	for _, log := range logs {
		if log == nil {
			continue
		}
		if first == 0 {
			first = log.Index
		}
		last = log.Index
		if appended.IsZero() && !log.AppendedAt.Before(f.created) {
			appended = log.AppendedAt
		}
	}
	f.applying(first)
	return event{f.loop.Begin(context.Background(), appended), f, last}
}

func (e event) end() {
	e.End()
	e.fsm.applied(e.last)
}

func (f *fsm) Apply(log *raft.Log) any {
	defer f.begin(log).end()
	return f.machine.Apply(log)
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	defer f.begin().end()
	return f.machine.Snapshot()
}

func (f *fsm) Restore(snapshot io.ReadCloser) error {
	defer f.begin().end()
	return f.machine.Restore(snapshot)
}

func (f *fsm) Unwrap() raft.FSM { return f.machine }

func (f *fsm) Close() error {
	f.Observe(nil)
	return f.loop.Close()
}

type batcher struct {
	base    *fsm
	batches raft.BatchingFSM
}

func (b batcher) ApplyBatch(logs []*raft.Log) []any {
	defer b.base.begin(logs...).end()
	return b.batches.ApplyBatch(logs)
}

type storer struct {
	base  *fsm
	store raft.ConfigurationStore
}

func (s storer) StoreConfiguration(index uint64, configuration raft.Configuration) {
	defer s.base.begin(&raft.Log{Index: index}).end()
	s.store.StoreConfiguration(index, configuration)
}
