package grouplag_test

import (
	"context"
	"fmt"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// A source for a cluster of one broker. With franz-go, otelkgo.WatchLag brings its own.
func ExampleNewWatcher() {
	source := grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) {
			return grouplag.Metadata{Brokers: []int32{1}, Topics: []grouplag.Topic{{Name: "orders", Leaders: map[int32]int32{0: 1}}}}, nil
		},
		List: func(context.Context, int32) ([]grouplag.Group, error) {
			return []grouplag.Group{{ID: "billing", State: semconv.StateEmpty}}, nil
		},
		Commits: func(context.Context, int32, []grouplag.Group) ([]grouplag.Commits, error) {
			orders := grouplag.TopicCommits{Topic: "orders", Partitions: []grouplag.Commit{{Partition: 0, Offset: 50}}}
			return []grouplag.Commits{{Group: "billing", Topics: []grouplag.TopicCommits{orders}}}, nil
		},
		Bounds: func(_ context.Context, _ int32, partitions []grouplag.TopicPartition) ([]grouplag.Bounds, error) {
			return []grouplag.Bounds{{TopicPartition: partitions[0], Start: 0, End: 80}}, nil
		},
	}
	reader := otelkafkatest.NewReader()
	watcher, err := grouplag.NewWatcher(source, reader.Option(), otelkafka.WithClientID("watcher"), grouplag.IncludeGroups("billing.*"))
	if err != nil {
		panic(err)
	}
	defer watcher.Close()

	if err := watcher.Wait(context.Background()); err != nil {
		panic(err)
	}
	fmt.Println(reader.Collect().Find(semconv.GroupLag))
	// Output: group-lag{client-id=watcher,group-id=billing,partition=0,topic=orders} 30
}
