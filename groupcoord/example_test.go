package groupcoord_test

import (
	"fmt"

	"github.com/kafkaotel/kafka-otel/groupcoord"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func ExampleNewTracker() {
	reader := otelkafkatest.NewReader()
	groups, err := groupcoord.NewTracker(reader.Option(), otelkafka.WithClientID("broker"), otelkafka.WithBrokerID(1))
	if err != nil {
		panic(err)
	}
	defer groups.Close()

	groups.Updated(groupcoord.Group{ID: "billing", State: semconv.StatePreparingRebalance})

	fmt.Println(reader.Collect().Find(semconv.NumGroupsPreparingRebalance))
	// Output: NumGroupsPreparingRebalance{broker-id=1,client-id=broker} 1
}
