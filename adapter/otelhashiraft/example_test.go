package otelhashiraft_test

import (
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kafkaotel/kafka-otel/adapter/otelhashiraft"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func Example() {
	reader := otelkafkatest.NewReader()                                // Without its option, metrics go to the global provider.
	fsm, err := otelhashiraft.Wrap(new(raft.MockFSM), reader.Option()) // Your state machine goes here.
	if err != nil {
		panic(err)
	}
	defer fsm.Close()

	config, store := raft.DefaultConfig(), raft.NewInmemStore()
	config.LocalID, config.LogOutput = "node-1", io.Discard
	config.HeartbeatTimeout, config.LeaderLeaseTimeout = 50*time.Millisecond, 50*time.Millisecond
	address, transport := raft.NewInmemTransport("")
	node, err := raft.NewRaft(config, fsm, store, store, raft.NewInmemSnapshotStore(), transport)
	if err != nil {
		panic(err)
	}
	defer node.Shutdown()
	fsm.Observe(node)

	node.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: address}}})
	<-node.LeaderCh()
	fmt.Println(reader.Collect().Find(semconv.ActiveControllerCount).Values())
	// Output: [1]
}
