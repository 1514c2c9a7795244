package rebalance_test

import (
	"context"
	"fmt"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type stores struct{}

func (stores) OnTasksAssigned(context.Context, []int) error { return nil }
func (stores) OnTasksRevoked(context.Context, []int) error  { return nil }
func (stores) OnTasksLost(context.Context, []int) error     { return nil }

func ExampleWrap() {
	reader := otelkafkatest.NewReader()
	listener, err := rebalance.Wrap[[]int](stores{}, reader.Option(), otelkafka.WithThreadID("thread-1"))
	if err != nil {
		panic(err)
	}
	defer listener.Close()

	// The stream runtime calls the wrapper as it would the listener.
	if err := listener.OnTasksAssigned(context.Background(), []int{0, 1}); err != nil {
		panic(err)
	}

	for _, p := range reader.Collect().Find(semconv.TasksAssignedLatency) {
		fmt.Println(p.Tag(semconv.ThreadIDKey), "callbacks:", p.Count)
	}
	// Output: thread-1 callbacks: 1
}
