package raftctl_test

import (
	"context"
	"fmt"
	"time"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ExampleNewLoop() {
	reader := otelkafkatest.NewReader()
	loop, err := raftctl.NewLoop(reader.Option(), otelkafka.WithClientID("controller"))
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	queue := make(chan time.Time, 1)
	queue <- time.Now()
	close(queue)
	for enqueued := range queue {
		event := loop.Begin(context.Background(), enqueued)
		// Handle the event here.
		event.End()
	}

	fmt.Println(reader.Collect().Find(semconv.EventQueueOperationsStartedCount))
	// Output: EventQueueOperationsStartedCount{client-id=controller,thread-id=controller} 1
}
