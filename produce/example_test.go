package produce_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ExampleTracker_Begin() {
	reader := otelkafkatest.NewReader()
	tracker, err := produce.NewTracker(reader.Option(), otelkafka.WithClientID("billing"))
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	_, send := tracker.Begin(context.Background(), produce.Record{Topic: "invoices", Bytes: 120})
	fmt.Println(reader.Collect().Find(semconv.RecordsPending))
	send.End(nil) // in the producer's callback
	fmt.Println(reader.Collect().Find(semconv.BytesProducedTotal))
	// Output:
	// records-pending{client-id=billing} 1
	// bytes-produced-total{client-id=billing,topic=invoices} 120
}
