//go:build cgo

// Package pipeline_test follows a record's first timestamp from each client to the others.
package pipeline_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var adapters = []suite.Adapter{kgodriver.Adapter(), saramadriver.Adapter(), kafkagodriver.Adapter(), confluentdriver.Adapter()}

func consume(s *suite.Scene, input fetch.TopicPartition, opts ...otelkafka.Option) suite.Consumer {
	cfg := s.Config(input)
	cfg.Options = s.Options(opts...)
	return s.Open(cfg)
}

// serve has a service process its one record, and returns the topic of its output. That is
// written in a transaction where the client has them. delay runs in the handler.
func serve(s *suite.Scene, input fetch.TopicPartition, start time.Time, delay func()) fetch.TopicPartition {
	on, kind, output := otelkafka.WithPipelineLatency(true), s.Adapter.Producers[0], s.Log(0)
	c := consume(s, input, on)
	p, flush := s.OpenProducer(kind, suite.ProducerConfig{Transactional: kind.Transactions, OnResult: func(suite.Result) {}, Options: []otelkafka.Option{on}})
	records := s.Take(c, 1)
	if kind.Transactions {
		require.NoError(s.T, p.(suite.Transactor).Begin())
	}
	s.CheckPipeline(func() {
		require.NoError(s.T, c.ProcessIn(s.Context(), records, func(ctx context.Context) error {
			delay()
			p.Send(suite.Output{TopicPartition: output, Value: []byte("v"), In: ctx})
			return nil
		}))
	}, start)
	if kind.Transactions {
		require.NoError(s.T, p.(suite.Transactor).End(s.Context(), true))
	}
	flush()
	return output
}

func TestTheLastOfThreeServicesReportsTheWholeDelay(t *testing.T) {
	const backlog, delay = 6 * time.Minute, 300 * time.Millisecond
	for i, a := range adapters {
		t.Run("from "+a.Name, func(t *testing.T) {
			t.Parallel()
			cluster := suite.StartFake(t, suite.Setup{})
			service := func(n int) *suite.Scene { return suite.NewScene(t, adapters[(i+n)%len(adapters)], cluster) }
			first, middle, last := service(0), service(1), service(2)
			orders, start := cluster.Log(0), suite.Ago(backlog)
			first.ProduceAt(orders, 1, start)

			var released time.Time
			priced := serve(first, orders, start, func() {})
			billed := serve(middle, priced, start, func() { released = <-time.After(delay) })
			serve(last, billed, start, func() {})

			points := last.Reader.Collect()
			whole, hop := suite.Value(t, points.Find(semconv.PipelineLatency)), suite.Value(t, points.Find(semconv.RecordE2ELatency))
			assert.Greater(t, whole, float64((backlog + delay).Milliseconds()))
			assert.Less(t, hop, float64(time.Since(released).Milliseconds()+2), "one hop shows neither the backlog nor the delay")
		})
	}
}

func TestAConsumerWithoutTheOptionEndsTheChain(t *testing.T) {
	s := suite.Scenes(adapters[0])(t)
	input, output := s.Log(1), s.Log(0)
	c := consume(s, input)
	p, flush := s.OpenProducer(s.Adapter.Producers[0], suite.ProducerConfig{Options: []otelkafka.Option{otelkafka.WithPipelineLatency(true)}})
	require.NoError(t, c.ProcessIn(s.Context(), s.Take(c, 1), func(ctx context.Context) error {
		p.Send(suite.Output{TopicPartition: output, In: ctx})
		return nil
	}))
	flush()
	assert.Equal(t, []string{""}, suite.StartsIn(s.ReadLog(output)))
	s.Now(suite.Of(semconv.PipelineLatency), suite.Of(semconv.ProcessTotal, 1))
}
