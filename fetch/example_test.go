package fetch_test

import (
	"context"
	"fmt"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// batch is what an application's own fetcher returns.
type batch struct {
	offsets                 []int64
	logStart, highWatermark int64
}

type orders struct{}

func (orders) Fetch(context.Context) (batch, error) {
	return batch{offsets: []int64{48, 49}, logStart: 20, highWatermark: 100}, nil
}

func (orders) Progress(b batch, into []fetch.Progress) []fetch.Progress {
	if len(b.offsets) == 0 {
		return into
	}
	return append(into, fetch.Progress{
		TopicPartition: fetch.TopicPartition{Topic: "orders", Partition: 0},
		Position:       fetch.At(b.offsets[len(b.offsets)-1] + 1),
		Start:          fetch.At(b.logStart),
		End:            fetch.At(b.highWatermark),
	})
}

func ExampleWrap() {
	reader := otelkafkatest.NewReader()
	// Fill in the Source to keep the values true when polls stop.
	fetcher, err := fetch.Wrap(orders{}, fetch.Source{}, reader.Option(), otelkafka.WithClientID("billing"))
	if err != nil {
		panic(err)
	}
	defer fetcher.Close()

	if _, err := fetcher.Fetch(context.Background()); err != nil {
		panic(err)
	}

	fmt.Println(reader.Collect().Find(semconv.RecordsLag))
	fmt.Println(reader.Collect().Find(semconv.RecordsLead))
	// Output:
	// records-lag{client-id=billing,partition=0,topic=orders} 50
	// records-lead{client-id=billing,partition=0,topic=orders} 30
}
