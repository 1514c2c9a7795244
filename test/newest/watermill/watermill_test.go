package watermill

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

var spans = tracetest.NewSpanRecorder()

func TestMain(m *testing.M) {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	testkit.Main(m)
}

var newScene = suite.Scenes(saramadriver.Relayed())

var fromContext = otelsarama.WatermillContext{
	Topic: message.SubscribeTopicFromCtx, Partition: kafka.MessagePartitionFromCtx,
	Offset: kafka.MessagePartitionOffsetFromCtx, Timestamp: kafka.MessageTimestampFromCtx,
}

// withContext is the marshaler from the manual, which shows the publisher a message's context.
type withContext struct{ kafka.DefaultMarshaler }

func (w withContext) Marshal(topic string, m *message.Message) (*sarama.ProducerMessage, error) {
	out, err := w.DefaultMarshaler.Marshal(topic, m)
	if err == nil {
		out.Metadata = m.Context()
	}
	return out, err
}

func newPublisher(s *suite.Scene, tracer kafka.SaramaTracer) *kafka.Publisher {
	return testkit.Must(kafka.NewPublisher(kafka.PublisherConfig{Brokers: s.Brokers, Marshaler: withContext{}, Tracer: tracer}, nil))(s.T)
}

// route runs a router with Watermill's default configuration, until stop is called.
func route(s *suite.Scene, cfg otelsarama.WatermillConfig, handle message.HandlerFunc, output string, inputs ...string) (stop func()) {
	return routeWith(s, s.Options(), cfg, handle, output, inputs...)
}

func routeWith(s *suite.Scene, opts []otelkafka.Option, cfg otelsarama.WatermillConfig, handle message.HandlerFunc, output string, inputs ...string) (stop func()) {
	cfg.Brokers = s.Brokers
	tracer := testkit.Must(otelsarama.NewWatermillTracer(cfg, opts...))(s.T)
	subscriber := testkit.Must(kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers: s.Brokers, ConsumerGroup: cfg.ConsumerGroup, Unmarshaler: kafka.DefaultMarshaler{}, Tracer: tracer,
	}, nil))(s.T)
	router, publisher := testkit.Must(message.NewRouter(message.RouterConfig{}, watermill.NopLogger{}))(s.T), newPublisher(s, tracer)
	router.AddMiddleware(testkit.Must(otelsarama.WatermillMiddleware[message.HandlerFunc](tracer, fromContext))(s.T))
	for _, input := range inputs {
		router.AddHandler(input, input, subscriber, output, publisher, handle)
	}
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(s.T, router.Run(context.Background())) })
	<-router.Running()
	stop = sync.OnceFunc(func() {
		err := router.Close()
		running.Wait()
		assert.NoError(s.T, errors.Join(err, subscriber.Close(), tracer.Close()))
	})
	s.T.Cleanup(stop)
	return stop
}

func forward(m *message.Message) ([]*message.Message, error) {
	return []*message.Message{message.NewMessage("id", m.Payload)}, nil
}

func TestTheWholePathKeepsTheUsersTracing(t *testing.T) {
	spans.Reset()
	s := newScene(t)
	input, output := s.Log(30), s.Log(0)
	s.Commit(s.Group, input, 10)
	stop := route(s, otelsarama.WatermillConfig{ConsumerGroup: s.Group, Tracer: kafka.NewOTELSaramaTracer()}, forward, output.Topic, input.Topic)
	id := semconv.ClientID("watermill")
	s.Soon(suite.Lag(0).Via(20).With(id), suite.Of(semconv.RecordsConsumedTotal, 20), suite.Uncommitted(0), suite.Of(semconv.CommitStalledTime, 0).ViaAny(),
		suite.Of(semconv.ProcessTotal, 20).With(id, semconv.GroupID(s.Group), semconv.Topic(input.Topic)),
		suite.Of(semconv.RecordSendTotal, 20).With(id, semconv.Topic(output.Topic)))
	assert.EqualValues(t, 20, s.Reader.Collect().Find(semconv.RecordE2ELatency)[0].Count)

	stop()
	s.Now(suite.Lag(), suite.Of(semconv.RecordsPending), suite.Of(semconv.ProcessRatio), suite.Of(semconv.ProcessTotal, 20))
	traced := map[trace.SpanKind]int{}
	for _, span := range spans.Ended() {
		traced[span.SpanKind()]++
	}
	assert.Equal(t, map[trace.SpanKind]int{trace.SpanKindConsumer: 20, trace.SpanKindProducer: 20}, traced)
}

func TestATraceGoesThroughAHandler(t *testing.T) {
	s, traces := newScene(t), testkit.NewTraces()
	input, output, producer := s.Log(0), s.Log(0), traces.NewParent()
	s.Send(s.Client, []*kgo.Record{{Topic: input.Topic, Headers: suite.TraceHeaders[kgo.RecordHeader](testkit.TraceParent(producer))}})
	s.Commit(s.Group, input, 0)
	routeWith(s, s.Options(traces.Options()...), otelsarama.WatermillConfig{ConsumerGroup: s.Group}, func(m *message.Message) ([]*message.Message, error) {
		out := message.NewMessage("id", m.Payload)
		propagation.TraceContext{}.Inject(m.Context(), propagation.MapCarrier(out.Metadata))
		return []*message.Message{out}, nil
	}, output.Topic, input.Topic)
	send, work := traces.Await(t, "send "+output.Topic, 1)[0], traces.Await(t, "process "+input.Topic, 1)[0]
	assert.Equal(t, producer.SpanID(), work.Parent().SpanID())
	assert.Equal(t, work.SpanContext().SpanID(), send.Parent().SpanID())
	assert.Equal(t, testkit.TraceParent(work.SpanContext()), suite.TraceParentIn(s.ReadLog(output)[0].Headers))
}

func TestAFirstTimestampGoesThroughAHandler(t *testing.T) {
	s := newScene(t)
	input, output, first, own := s.Log(0), s.Log(0), suite.Ago(time.Hour), suite.Ago(time.Minute)
	s.Send(s.Client, []*kgo.Record{
		{Topic: input.Topic, Headers: suite.StartHeaders[kgo.RecordHeader](suite.StartValue(first))}, {Topic: input.Topic, Timestamp: own},
	})
	s.Commit(s.Group, input, 0)
	s.CheckPipeline(func() {
		routeWith(s, s.Options(otelkafka.WithPipelineLatency(true)), otelsarama.WatermillConfig{ConsumerGroup: s.Group}, func(m *message.Message) ([]*message.Message, error) {
			return []*message.Message{message.NewMessage("id", m.Payload), m}, nil
		}, output.Topic, input.Topic)
		s.Soon(suite.Of(semconv.RecordSendTotal, 4).ViaAny())
	}, first, own)
	assert.Equal(t, []string{suite.StartValue(first), suite.StartValue(first), suite.StartValue(own), suite.StartValue(own)}, suite.StartsIn(s.ReadLog(output)))
}

func TestAMessageThatIsNackedForEverIsAStall(t *testing.T) {
	s := newScene(t)
	poisoned, healthy := s.Log(1), s.Log(5)
	s.Commit(s.Group, poisoned, 1)
	s.Commit(s.Group, healthy, 1)
	var mended atomic.Bool
	route(s, otelsarama.WatermillConfig{ConsumerGroup: s.Group}, func(m *message.Message) ([]*message.Message, error) {
		if fromContext.Topic(m.Context()) == poisoned.Topic && !mended.Load() {
			return nil, errors.New("a bad row")
		}
		return nil, nil
	}, s.Log(0).Topic, poisoned.Topic, healthy.Topic)
	defer mended.Store(true)
	// Watermill does not leave a nacked message for a rebalance, so both members have to be in first.
	s.Soon(suite.Assigned(2).ViaAny())
	s.Produce(poisoned, 4)

	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Assigned(2), suite.Lag(3).At(poisoned), suite.Uncommitted(1).At(poisoned),
			suite.Lag(0).At(healthy), suite.Uncommitted(0).At(healthy), suite.Stalled(0).At(healthy))
		for name, least := range map[string]float64{semconv.FailedProcessTotal: 5, semconv.PartitionStalledTime: 1, semconv.CommitStalledTime: 1} {
			assert.Greater(t, suite.Value(t, points.Find(name, semconv.Topic(poisoned.Topic))), least, name)
		}
	})
	mended.Store(true)
	s.Soon(suite.Lag(0, 0).Via(3), suite.Uncommitted(0, 0))
}

func TestASubscriberWithoutAGroup(t *testing.T) {
	s := newScene(t)
	input, theirs := s.Log(3), new(countingTracer)
	route(s, otelsarama.WatermillConfig{Tracer: theirs}, forward, s.Log(0).Topic, input.Topic)
	s.Soon(suite.Lag(0), suite.Assigned(1))
	s.Produce(input, 4)
	s.Soon(suite.Of(semconv.RecordsConsumedTotal, 4), suite.Of(semconv.ProcessTotal, 4), suite.Lag(0).Via(4), suite.Uncommitted())
	assert.EqualValues(t, 3, theirs.calls.Load(), "the consumer, its partition and the producer")
}

type countingTracer struct {
	kafka.SaramaTracer
	calls atomic.Int32
}

func (c *countingTracer) WrapConsumer(consumer sarama.Consumer) sarama.Consumer {
	c.calls.Add(1)
	return consumer
}

func (c *countingTracer) WrapPartitionConsumer(p sarama.PartitionConsumer) sarama.PartitionConsumer {
	c.calls.Add(1)
	return p
}

func (c *countingTracer) WrapSyncProducer(_ *sarama.Config, p sarama.SyncProducer) sarama.SyncProducer {
	c.calls.Add(1)
	return p
}

func TestAPublisherAloneHasNoConsumerSeries(t *testing.T) {
	s := newScene(t)
	tracer := testkit.Must(otelsarama.NewWatermillTracer(otelsarama.WatermillConfig{}, s.Options()...))(t)
	publisher := newPublisher(s, tracer)
	defer publisher.Close()
	require.NoError(t, publisher.Publish(s.Log(0).Topic, message.NewMessage("id", nil)))
	s.Now(suite.Of(semconv.RecordSendTotal, 1))
	var others []string
	for _, point := range s.Reader.Collect() {
		if point.Scope != produce.ScopeName {
			others = append(others, fmt.Sprint(point.Name, " ", point.Value))
		}
	}
	assert.Equal(t, []string{semconv.StatusLevel + " 0"}, others)

	_, err := otelsarama.WatermillMiddleware[message.HandlerFunc](tracer, otelsarama.WatermillContext{})
	require.ErrorContains(t, err, "all four functions")
	middleware := testkit.Must(otelsarama.WatermillMiddleware[message.HandlerFunc](tracer, fromContext))(t)
	assert.Len(t, testkit.Must(middleware(forward)(message.NewMessage("not from Kafka", nil)))(t), 1)
	s.Now(suite.Of(semconv.ProcessTotal))
}

func TestThePipelineCostsOneAllocationForEachMessage(t *testing.T) {
	s := suite.NewScene(t, saramadriver.Relayed(), suite.StartFake(t, suite.Setup{}))
	from, in := fromContext, message.NewMessage("id", nil)
	from.Partition = func(context.Context) (int32, bool) { return 0, true }
	in.Metadata.Set(suite.PipelineKey, suite.StartValue(time.Now()))
	count := func(on bool) float64 {
		tracer := testkit.Must(otelsarama.NewWatermillTracer(otelsarama.WatermillConfig{Brokers: s.Brokers}, s.Options(otelkafka.WithPipelineLatency(on))...))(t)
		defer tracer.Close()
		tracer.WrapConsumer(nil) // The subscriber's metrics begin with that.
		handle := testkit.Must(otelsarama.WatermillMiddleware[message.HandlerFunc](tracer, from))(t)(forward)
		return testing.AllocsPerRun(1000, func() { _, _ = handle(in) })
	}
	assert.Equal(t, 2.0, count(true)-count(false), "one for the input, and one for its output")
}
