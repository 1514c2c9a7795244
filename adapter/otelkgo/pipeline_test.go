package otelkgo_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestEachWayToProduceCarriesTheFirstTimestampOn(t *testing.T) {
	s := newScene(t)
	tp, opts := s.Log(0), s.Options(otelkafka.WithPipelineLatency(true))
	cl := testkit.Must(otelkgo.NewClient([]kgo.Opt{kgo.SeedBrokers(s.Brokers...)}, opts...))(t)
	defer cl.Close()
	instrumented := testkit.Must(otelkgo.Instrument(s.NewClient(), opts...))(t)
	defer instrumented.Close()

	var want []string
	sent := func(results kgo.ProduceResults, start string) {
		require.NoError(t, results.FirstErr())
		want = append(want, start)
	}
	reused, outside := &kgo.Record{Topic: tp.Topic}, t.Context()
	for round, start := range []time.Time{suite.Ago(time.Hour), suite.Ago(time.Minute)} {
		value := suite.StartValue(start)
		input := &kgo.Record{Topic: tp.Topic, Timestamp: start, Context: outside} // A hook or a pool may give it a Context.
		require.NoError(t, cl.Process(outside, input, func(ctx context.Context, r *kgo.Record) error {
			sent(cl.ProduceSync(ctx, r), value)
			sent(cl.ProduceSync(outside, &kgo.Record{Topic: tp.Topic, Context: ctx}), value)
			sent(cl.Client.ProduceSync(ctx, &kgo.Record{Topic: tp.Topic}), value)
			sent(instrumented.ProduceSync(ctx, &kgo.Record{Topic: tp.Topic}), value)
			if round > 0 { // The embedded client shows only the Context of the record's first send.
				sent(cl.Client.ProduceSync(ctx, reused), "")
				reused.Context = nil
			}
			sent(cl.Client.ProduceSync(ctx, reused), value)
			return nil
		}))
		sent(cl.ProduceSync(reused.Context, reused), value) // as a promise would retry it
	}
	assert.Equal(t, want, suite.StartsIn(s.ReadLog(tp)))
}
