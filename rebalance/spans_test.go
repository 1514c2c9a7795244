package rebalance_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// task is what a taskRunner does in a callback.
type task func(ctx context.Context) error

type taskRunner struct{}

func (taskRunner) OnTasksAssigned(ctx context.Context, run task) error { return run(ctx) }
func (taskRunner) OnTasksRevoked(ctx context.Context, run task) error  { return run(ctx) }
func (taskRunner) OnTasksLost(ctx context.Context, run task) error     { return run(ctx) }

func TestACallbackRunsInItsSpan(t *testing.T) {
	traces, failure := testkit.NewTraces(), errors.New("the store is locked")
	l := testkit.Must(rebalance.Wrap(taskRunner{}, traces.Options(otelkafkatest.NewReader().Option())...))(t)
	var inside trace.SpanContext
	keep := func(ctx context.Context) error { inside = trace.SpanContextFromContext(ctx); return nil }
	require.NoError(t, l.OnTasksAssigned(t.Context(), keep))
	assert.Same(t, failure, l.OnTasksRevoked(t.Context(), func(context.Context) error { return failure }))
	assert.Panics(t, func() { _ = l.OnTasksLost(t.Context(), nil) })

	assert.Equal(t, inside, traces.Await(t, "rebalance assigned", 1)[0].SpanContext())
	for name, errorType := range map[string]string{"rebalance revoked": "_OTHER", "rebalance lost": "panic"} {
		span := traces.Await(t, name, 1)[0]
		assert.Equal(t, codes.Error, span.Status().Code)
		assert.Equal(t, errorType, testkit.Texts(span.Attributes())["error.type"])
	}
	require.NoError(t, l.Close())
	require.NoError(t, l.OnTasksAssigned(t.Context(), keep))
	assert.Len(t, traces.Ended(), 3, "a wrapper that is closed has no spans")
}
