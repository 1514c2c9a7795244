// Etcd-raft runs a raft node on its own, and exports its Ready loop's metrics over OTLP.
// It is written for raft 3.6. The adapter works with 3.7 too, whose messages are pointers.
package main

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/kafkaotel/kafka-otel/adapter/oteletcdraft"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Run(serve) }

func serve(ctx context.Context) error {
	loop, err := oteletcdraft.NewLoop()
	if err != nil {
		return err
	}
	defer loop.Close()

	storage := raft.NewMemoryStorage()
	if err := storage.ApplySnapshot(raftpb.Snapshot{Metadata: raftpb.SnapshotMetadata{
		Index: 1, Term: 1, ConfState: raftpb.ConfState{Voters: []uint64{1}},
	}}); err != nil {
		return err
	}
	node := raft.RestartNode(&raft.Config{ID: 1, Storage: storage, ElectionTick: 10, HeartbeatTick: 1, MaxInflightMsgs: 256, MaxSizePerMsg: 1 << 20})
	defer node.Stop()

	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case due := <-ticks:
			event := loop.Begin(ctx, due)
			node.Tick()
			event.End()
		case ready := <-node.Ready():
			event := loop.BeginReady(ctx, ready)
			if err := storage.Append(ready.Entries); err != nil {
				return err
			}
			// A real node also saves the hard state and sends ready.Messages.
			for _, entry := range ready.CommittedEntries {
				loop.Applied(entry.Index) // entry.GetIndex() since raft 3.7
			}
			node.Advance()
			event.End()
		}
	}
}
