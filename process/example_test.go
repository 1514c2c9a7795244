package process_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ExampleTracker_Begin() {
	reader := otelkafkatest.NewReader()
	tracker, err := process.NewTracker(reader.Option(), otelkafka.WithClientID("billing"))
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	_, work := tracker.Begin(context.Background(), process.Record{Topic: "orders", Partition: 3})
	fmt.Println(reader.Collect().Find(semconv.ProcessActiveCount))
	work.End(errors.New("no such customer"))
	fmt.Println(reader.Collect().Find(semconv.FailedProcessTotal))
	// Output:
	// process-active-count{client-id=billing,thread-id=billing} 1
	// failed-process-total{client-id=billing,thread-id=billing,topic=orders} 1
}
