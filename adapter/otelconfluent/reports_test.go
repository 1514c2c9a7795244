//go:build cgo

package otelconfluent_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// These tests are about the moment at which the client has let go of a delivery report,
// and the application does not have it yet. The bare client has no such moment.

// slowSpans holds the wrapper in that moment, since it ends a message's span there.
type slowSpans struct {
	sdktrace.SpanProcessor
	holding, released chan struct{}
}

func (s slowSpans) OnEnd(sdktrace.ReadOnlySpan) {
	close(s.holding)
	<-s.released
}

// slowProducer returns a producer for one message, and what closes when its report is held.
func slowProducer(s *suite.Scene, cfg *kafka.ConfigMap) (_ *otelconfluent.Producer, holding <-chan struct{}, release func()) {
	spans := slowSpans{tracetest.NewSpanRecorder(), make(chan struct{}), make(chan struct{})}
	traced := otelkafka.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options(traced)...))(s.T)
	release = sync.OnceFunc(func() { close(spans.released) })
	s.T.Cleanup(p.Close)
	s.T.Cleanup(release)
	return p, spans.holding, release
}

func TestAReportOnItsWayCountsInLenAndFlush(t *testing.T) {
	s := newScene(t)
	p, holding, release := slowProducer(s, producerConfig(s))
	channel := make(chan kafka.Event, 1)
	require.NoError(t, p.Produce(messageTo(s.Log(0).Topic), channel))
	<-holding
	assert.Positive(t, p.Flush(200))
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, 1, p.Len()) })

	release()
	assert.Zero(t, p.Flush(int(testkit.Patience.Milliseconds())))
	assert.Len(t, channel, 1)
}

func TestAChannelMayBeClosedOnceNothingIsLeft(t *testing.T) {
	const rounds, records = 1000, 50
	for name, left := range map[string]func(p *otelconfluent.Producer) int{
		"Flush": func(p *otelconfluent.Producer) int { return p.Flush(1) },
		"Len":   (*otelconfluent.Producer).Len,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			topic, cfg := s.Log(0).Topic, producerConfig(s)
			(*cfg)["batch.num.messages"], (*cfg)["socket.nagle.disable"] = records, true // Either spares each round a wait.
			p := testkit.Must(otelconfluent.NewProducer(cfg, s.Options()...))(t)
			defer p.Close()
			for round := range rounds {
				channel := make(chan kafka.Event, records)
				for range records {
					require.NoError(t, p.Produce(messageTo(topic), channel))
				}
				for began := time.Now(); left(p) > 0; runtime.Gosched() {
					require.Less(t, time.Since(began), testkit.Patience)
				}
				require.Len(t, channel, records, "round %d", round)
				close(channel)
			}
			s.Now(suite.Of(semconv.RecordSendTotal, rounds*records))
		})
	}
}

func transactional(s *suite.Scene) *kafka.ConfigMap {
	cfg := producerConfig(s)
	(*cfg)["transactional.id"] = s.Group
	return cfg
}

func beginWithOneMessage(s *suite.Scene, p *otelconfluent.Producer, channel chan kafka.Event) {
	require.NoError(s.T, p.InitTransactions(s.Context()))
	require.NoError(s.T, p.BeginTransaction())
	require.NoError(s.T, p.Produce(messageTo(s.Log(0).Topic), channel))
}

// The client goes by a context's deadline alone, so a service that is shutting down can still commit.
func TestACommitWaitsForItsReportsThoughItsContextIsCancelled(t *testing.T) {
	s := newScene(t)
	p, holding, release := slowProducer(s, transactional(s))
	channel := make(chan kafka.Event, 1)
	beginWithOneMessage(s, p, channel)
	<-holding

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	defer time.AfterFunc(time.Second, release).Stop() // A commit that does not wait is back long before.
	require.NoError(t, p.CommitTransaction(ctx))
	assert.Len(t, channel, 1)
}

func TestAChannelThatIsClosedWithAReportUnreadDoesNotEndTheProcess(t *testing.T) {
	s := newScene(t)
	reported := testkit.ExpectErrors(t, s.Group, "panic: send on closed channel")
	cfg := producerConfig(s)
	(*cfg)["client.id"] = s.Group
	p, holding, release := slowProducer(s, cfg)
	channel := make(chan kafka.Event)
	require.NoError(t, p.Produce(messageTo(s.Log(0).Topic), channel))
	<-holding
	close(channel)
	release()
	assert.Zero(t, p.Flush(int(testkit.Patience.Milliseconds())))
	assert.Len(t, reported.Containing("delivery report"), 1)
}
