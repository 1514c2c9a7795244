// Package global_test sets the global provider, which a process can do only once.
package global_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

var unset = otel.GetMeterProvider()

func TestMain(m *testing.M) { testkit.Main(m) }

func TestLookUpsBeginWhenAProviderIsSet(t *testing.T) {
	require.Same(t, unset, otel.GetMeterProvider(), "this test runs once in a process")
	synctest.Test(t, func(t *testing.T) {
		var lookUps atomic.Int32
		tp := fetch.TopicPartition{Topic: "t"}
		tracker := testkit.Must(fetch.NewTracker(fetch.Source{Offsets: func(context.Context, int32, []fetch.TopicPartition) ([]fetch.Bounds, error) {
			lookUps.Add(1)
			return []fetch.Bounds{{TopicPartition: tp, Start: fetch.At(0), End: fetch.At(10)}}, nil
		}}))(t)
		defer tracker.Close()
		tracker.Assigned(fetch.Claim{TopicPartition: tp, Origin: fetch.At(4)})
		time.Sleep(time.Hour + time.Second)
		assert.Zero(t, lookUps.Load())

		reader := otelkafkatest.NewReader()
		otel.SetMeterProvider(reader.Provider())
		time.Sleep(5 * time.Second)
		assert.EqualValues(t, 1, lookUps.Load())
		assert.Equal(t, []float64{6}, reader.Collect().Find(semconv.RecordsLag).Values())
	})
}
