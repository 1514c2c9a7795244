package suite

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func traceCases(a Adapter) []Case {
	cases := []Case{
		{Name: "a process span continues the record's trace", Run: processSpans},
		{Name: "a rebalance callback has a span", Needs: Callbacks, Run: callbackSpans},
		{Name: "a consumer's messaging metrics", Run: consumerMessaging},
	}
	for _, kind := range a.Producers {
		add := func(name string, run func(s *Scene, kind ProducerKind)) {
			cases = append(cases, Case{Name: fmt.Sprint("producer ", kind.Name, ": ", name), Run: func(s *Scene) { run(s, kind) }})
		}
		add("a send span's context travels, unless the record has one", sendSpans)
		add("a record has one span, however it ends", sendOutcomes)
		add("messaging metrics alone touch no header", producerMessaging)
	}
	return cases
}

// ReadLog returns all the records of a topic with one partition.
func (c *Cluster) ReadLog(tp fetch.TopicPartition) (records []*kgo.Record) {
	reader, end := c.NewClient(kgo.ConsumeTopics(tp.Topic)), c.End(tp)
	for ctx := c.Context(); int64(len(records)) < end; {
		require.NoError(c.t, ctx.Err())
		records = append(records, reader.PollFetches(ctx).Records()...)
	}
	return records
}

// conventional returns the attributes that every span and series of an operation has, and more in pairs.
func conventional(operation string, more ...string) map[string]string {
	attributes := map[string]string{"messaging.system": "kafka", "messaging.operation.name": operation}
	for pair := range slices.Chunk(more, 2) {
		attributes[pair[0]] = pair[1]
	}
	return attributes
}

// exactly returns the one series with just those attributes.
func exactly(t require.TestingT, points otelkafkatest.Points, name string, attributes map[string]string) otelkafkatest.Point {
	found := slices.DeleteFunc(points.Find(name), func(p otelkafkatest.Point) bool { return !maps.Equal(testkit.Texts(p.Tags.ToSlice()), attributes) })
	require.Len(t, found, 1, "%v in\n%v", attributes, points.Find(name))
	return found[0]
}

func sendSpans(s *Scene, kind ProducerKind) {
	tp, traces := s.Log(0), testkit.NewTraces()
	p, _ := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}, Options: traces.Options(otelkafka.WithClientID("app"))})
	outputs, parent, theirs := Outputs(tp, 4), traces.NewParent(), traces.NewParent()
	outputs[0].Parent, outputs[2].TraceParent, outputs[3].TraceParent = parent, testkit.TraceParent(theirs), "00-broken"
	outputs[1].Value = nil
	var spans []testkit.Span
	for i, o := range outputs {
		p.Send(o)
		spans = traces.Await(s.T, "send "+tp.Topic, i+1)
	}

	var sent []string
	var bytes float64
	for i, r := range s.ReadLog(tp) {
		want := conventional("send", "messaging.operation.type", "send", "messaging.destination.name", tp.Topic,
			"messaging.client.id", "app", "messaging.destination.partition.id", "0", "messaging.kafka.offset", fmt.Sprint(i))
		if i == 1 {
			want["messaging.kafka.message.tombstone"] = "true"
		}
		assert.Equal(s.T, want, testkit.Texts(spans[i].Attributes()))
		assert.Equal(s.T, semconv.MessagingSchemaURL, spans[i].InstrumentationScope().SchemaURL)
		require.Len(s.T, r.Headers, 2)
		assert.Equal(s.T, kgo.RecordHeader{Key: "h", Value: []byte("v")}, r.Headers[0])
		sent, bytes = append(sent, TraceParentIn(r.Headers)), bytes+float64(len(r.Key)+len(r.Value)+2+len(TraceKey)+len(r.Headers[1].Value))
	}
	assert.Equal(s.T, []string{testkit.TraceParent(spans[0].SpanContext()), testkit.TraceParent(spans[1].SpanContext()), outputs[2].TraceParent, "00-broken"}, sent)
	assert.Equal(s.T, []trace.SpanKind{trace.SpanKindProducer, trace.SpanKindProducer, trace.SpanKindClient},
		[]trace.SpanKind{spans[0].SpanKind(), spans[1].SpanKind(), spans[2].SpanKind()})
	assert.Equal(s.T, []trace.SpanID{parent.SpanID(), {}, theirs.SpanID()}, []trace.SpanID{spans[0].Parent().SpanID(), spans[1].Parent().SpanID(), spans[2].Parent().SpanID()})
	assert.Equal(s.T, []string{outputs[2].TraceParent}, testkit.Links(spans[2]))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Of(semconv.BytesProducedTotal, bytes), Of(semconv.MessagingSentMessages))
	})
}

func sendOutcomes(s *Scene, kind ProducerKind) {
	tp, traces := s.Log(0), testkit.NewTraces()
	p, closeEarly := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}, Options: traces.Options(otelkafka.WithMessagingMetrics(true))})
	retries := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: 2, Err: kerr.NotEnoughReplicas})
	p.Send(Outputs(tp, 20)...)
	require.NoError(s.T, retries.Wait(s.Context(), 2))
	written := traces.Await(s.T, "send "+tp.Topic, 20)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: 1, Err: kerr.InvalidRecord})
	p.Send(Outputs(tp, 1)...)
	refused := traces.Await(s.T, "send "+tp.Topic, 21)[20]
	closeEarly()
	assert.Len(s.T, traces.Started(), 21)

	assert.Equal(s.T, codes.Error, refused.Status().Code)
	assert.Equal(s.T, "INVALID_RECORD", testkit.Texts(refused.Attributes())["error.type"])
	assert.NotContains(s.T, testkit.Texts(refused.Attributes()), "messaging.kafka.offset")
	log, took := s.ReadLog(tp), 0.0
	for _, span := range written {
		at := slices.IndexFunc(log, func(r *kgo.Record) bool { return TraceParentIn(r.Headers) == testkit.TraceParent(span.SpanContext()) })
		assert.Contains(s.T, span.Attributes(), attribute.Int("messaging.kafka.offset", at))
		took += span.EndTime().Sub(span.StartTime()).Seconds()
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		attributes := conventional("send", "messaging.destination.name", tp.Topic)
		assert.Equal(t, 20.0, exactly(t, points, semconv.MessagingSentMessages, attributes).Value)
		attributes["error.type"] = "INVALID_RECORD"
		assert.Equal(t, 1.0, exactly(t, points, semconv.MessagingSentMessages, attributes).Value)
		attributes["messaging.operation.type"] = "send"
		assert.EqualValues(t, 1, exactly(t, points, semconv.MessagingOperationDuration, attributes).Count)
		delete(attributes, "error.type")
		assert.InDelta(t, took, exactly(t, points, semconv.MessagingOperationDuration, attributes).Value, 1e-9, "a sample is its span's length")
	})
}

func producerMessaging(s *Scene, kind ProducerKind) {
	tp, outputs := s.Log(0), []Output(nil)
	p, closeEarly := s.OpenProducer(kind, ProducerConfig{
		OnResult: func(Result) {}, Options: []otelkafka.Option{otelkafka.WithMessagingMetrics(true), otelkafka.WithPropagator(propagation.TraceContext{})},
	})
	for _, o := range Outputs(tp, 3) {
		o.Parent = testkit.NewTraces().NewParent()
		outputs = append(outputs, o)
	}
	p.Send(outputs...)
	closeEarly()
	for _, r := range s.ReadLog(tp) {
		assert.Equal(s.T, []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}, r.Headers)
	}
	s.Now(Of(semconv.MessagingSentMessages, 3))
	assert.EqualValues(s.T, 3, s.Reader.Collect().Find(semconv.MessagingOperationDuration)[0].Count)
}

func processSpans(s *Scene) {
	tp, traces := s.Log(0), testkit.NewTraces()
	written, headers := Records(tp, 6), []string{"", "", "00-broken", "", "", ""}
	for _, i := range []int{0, 3, 4, 5} {
		headers[i] = testkit.TraceParent(traces.NewParent())
	}
	for i, r := range written {
		r.Headers = TraceHeaders[kgo.RecordHeader](headers[i])
	}
	s.Send(s.Client, written)
	cfg := s.Config(tp)
	cfg.Options = s.Options(traces.Options()...)
	c, name := s.Open(cfg), "process "+tp.Topic
	records := s.Take(c, 6)
	assert.False(s.T, slices.ContainsFunc(traces.Started(), func(span testkit.StartedSpan) bool { return span.Name() == name }), "fetching has no span")

	failure := errors.New("the value secret is no number")
	require.NoError(s.T, c.Process(s.Context(), records[:1], succeed))
	assert.Same(s.T, failure, c.Process(s.Context(), records[1:2], func() error { return failure }))
	require.NoError(s.T, c.Process(s.Context(), records[2:3], succeed))
	require.NoError(s.T, c.Process(s.Context(), records[3:5], succeed))
	spans := traces.Await(s.T, name, 4)

	attributes := func(more ...string) map[string]string {
		return conventional("process", append(more, "messaging.operation.type", "process", "messaging.destination.name", tp.Topic,
			"messaging.destination.partition.id", "0", "messaging.consumer.group.name", s.Group, "messaging.client.id", s.Adapter.ClientID)...)
	}
	assert.Equal(s.T, attributes("messaging.kafka.offset", "0"), testkit.Texts(spans[0].Attributes()))
	assert.Equal(s.T, attributes("messaging.kafka.offset", "1", "error.type", "_OTHER"), testkit.Texts(spans[1].Attributes()))
	assert.Equal(s.T, attributes("messaging.batch.message_count", "2"), testkit.Texts(spans[3].Attributes()))
	assert.Equal(s.T, trace.SpanKindConsumer, spans[0].SpanKind())
	assert.Equal(s.T, headers[0], testkit.TraceParent(spans[0].Parent()))
	assert.Equal(s.T, headers[:1], testkit.Links(spans[0]))
	assert.Equal(s.T, headers[3:5], testkit.Links(spans[3]))
	assert.Equal(s.T, codes.Error, spans[1].Status().Code)
	assert.NotContains(s.T, fmt.Sprint(spans[1].Status(), spans[1].Events()), "secret")
	for _, span := range spans[1:] {
		assert.True(s.T, span.SpanContext().IsValid() && !span.Parent().IsValid(), "it begins a trace")
	}
}

func callbackSpans(s *Scene) {
	traces, collector := testkit.NewTraces(), testkit.NewCollector()
	cfg := s.Config(s.Log(1))
	cfg.Options, cfg.OnCallback = s.Options(traces.Options(collector.Option())...), func(string, int) {}
	c := s.Open(cfg)
	s.Take(c, 1)
	c.Close()
	for callback, histogram := range map[string]string{"assigned": semconv.TasksAssignedLatency, "revoked": semconv.TasksRevokedLatency} {
		span := traces.Await(s.T, "rebalance "+callback, 1)[0]
		assert.Equal(s.T, map[string]string{
			"messaging.system": "kafka", "messaging.client.id": s.Adapter.ClientID, "messaging.consumer.group.name": s.Group, "callback": callback,
		}, testkit.Texts(span.Attributes()))
		assert.Equal(s.T, []trace.TraceID{span.SpanContext().TraceID()}, collector.Exemplars(s.T, histogram))
	}
}

func consumerMessaging(s *Scene) {
	tp := s.Log(10)
	cfg := s.Config(tp)
	cfg.Options = s.Options(otelkafka.WithMessagingMetrics(true))
	c := s.Open(cfg)
	records := s.Take(c, 4)
	require.NoError(s.T, c.Process(s.Context(), records[:3], succeed))
	assert.Panics(s.T, func() { _ = c.Process(s.Context(), records[3:], func() error { panic("nil map") }) })
	require.NoError(s.T, c.Commit(s.Context()))
	s.Soon(Lag(6), Of(semconv.MessagingConsumedMessages, 4).ViaAny())

	points, table := s.Reader.Collect(), capabilityTable(s)
	consumed := []string{"messaging.destination.name", tp.Topic, "messaging.consumer.group.name", s.Group}
	assert.Equal(s.T, "{message}", exactly(s.T, points, semconv.MessagingConsumedMessages, conventional("poll", consumed...)).Unit)
	assert.EqualValues(s.T, 1, exactly(s.T, points, semconv.MessagingProcessDuration, conventional("process", consumed...)).Count, "a batch is one call")
	assert.EqualValues(s.T, 1, exactly(s.T, points, semconv.MessagingProcessDuration, conventional("process", append(consumed, "error.type", "panic")...)).Count)
	if table[semconv.PollIdleRatioAvg] != "yes" {
		s.Now(Of(semconv.MessagingOperationDuration))
		return
	}
	assert.Positive(s.T, exactly(s.T, points, semconv.MessagingOperationDuration, conventional("poll", append(consumed, "messaging.operation.type", "receive")...)).Count)
	assert.EqualValues(s.T, 1, exactly(s.T, points, semconv.MessagingOperationDuration,
		conventional("commit", "messaging.operation.type", "settle", "messaging.consumer.group.name", s.Group)).Count)
}

// TraceAcross sends a record through each producer of each adapter, in a trace of its own,
// and has each adapter's consumer continue all of those traces.
func TraceAcross(t *testing.T, cluster *Cluster, adapters []Adapter) {
	tp, sending := cluster.Log(0), testkit.NewTraces()
	var requests []trace.SpanContext
	for _, a := range adapters {
		for _, kind := range a.Producers {
			p, closeEarly := NewScene(t, a, cluster).OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}, Options: sending.Options()})
			requests = append(requests, sending.NewParent())
			p.Send(Output{TopicPartition: tp, Value: []byte(a.Name), Parent: requests[len(requests)-1]})
			closeEarly()
		}
	}
	sends := sending.Await(t, "send "+tp.Topic, len(requests))
	for _, a := range adapters {
		t.Run(a.Name, func(t *testing.T) {
			s, traces, collector := NewScene(t, a, cluster), testkit.NewTraces(), testkit.NewCollector()
			cfg := s.Config(tp)
			cfg.Options = traces.Options(collector.Option())
			c := s.Open(cfg)
			for i, r := range s.Take(c, len(requests)) {
				require.NoError(t, c.Process(t.Context(), []Record{r}, succeed))
				span := traces.Await(t, "process "+tp.Topic, i+1)[i]
				assert.Equal(t, requests[i].TraceID(), span.SpanContext().TraceID())
				assert.Equal(t, sends[i].SpanContext().SpanID(), span.Parent().SpanID())
				for _, histogram := range []string{semconv.ProcessLatency, semconv.RecordE2ELatency} {
					assert.Contains(t, collector.Exemplars(t, histogram), requests[i].TraceID(), histogram)
				}
			}
		})
	}
}
