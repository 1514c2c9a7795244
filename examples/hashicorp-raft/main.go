// Hashicorp-raft runs a raft node on its own, and exports its FSM's metrics over OTLP.
package main

import (
	"context"

	"github.com/hashicorp/raft"

	"github.com/kafkaotel/kafka-otel/adapter/otelhashiraft"
	"github.com/kafkaotel/kafka-otel/examples/internal/example"
)

func main() { example.Run(serve) }

func serve(ctx context.Context) error {
	fsm, err := otelhashiraft.Wrap(new(raft.MockFSM)) // Your state machine goes here.
	if err != nil {
		return err
	}
	defer fsm.Close()

	config, store := raft.DefaultConfig(), raft.NewInmemStore()
	config.LocalID = "node-1"
	address, transport := raft.NewInmemTransport("")
	node, err := raft.NewRaft(config, fsm, store, store, raft.NewInmemSnapshotStore(), transport)
	if err != nil {
		return err
	}
	fsm.Observe(node)

	alone := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: address}}}
	if err := node.BootstrapCluster(alone).Error(); err != nil {
		return err
	}
	<-ctx.Done()
	return node.Shutdown().Error()
}
