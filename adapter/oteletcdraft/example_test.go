package oteletcdraft_test

import (
	"context"
	"fmt"

	"go.etcd.io/raft/v3"

	"github.com/kafkaotel/kafka-otel/adapter/oteletcdraft"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func Example() {
	reader := otelkafkatest.NewReader() // Without its option, metrics go to the global provider.
	loop, err := oteletcdraft.NewLoop(reader.Option())
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	ready := raft.Ready{SoftState: &raft.SoftState{Lead: 1, RaftState: raft.StateLeader}} // In a program, it is from node.Ready().
	event := loop.BeginReady(context.Background(), ready)
	// Save the entries, send the messages, apply what is committed, and call node.Advance.
	event.End()

	fmt.Println(reader.Collect().Find(semconv.ActiveControllerCount).Values())
	// Output: [1]
}
