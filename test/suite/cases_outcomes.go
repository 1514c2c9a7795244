package suite

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// outcomeCases are about records whose life is not the usual one.
func outcomeCases(kind ProducerKind) (cases []Case) {
	add := func(c Case, run func(s *Scene, kind ProducerKind)) {
		c.Name, c.Run = fmt.Sprint("producer ", kind.Name, ": ", c.Name), func(s *Scene) { run(s, kind) }
		cases = append(cases, c)
	}
	add(Case{Name: "records that are pending at Close count once"}, replacedWhilePending)
	add(Case{Name: "one stuck record has its age while others pass", Setup: Setup{Brokers: 2}}, oneStuckRecord)
	add(Case{Name: "without acknowledgements nothing counts as written"}, noAcknowledgements)
	add(Case{Name: "a message that is used again is in the new trace"}, usedAgain)
	add(Case{Name: "a record that is refused at once was never sent"}, refusedAtOnce)
	return cases
}

func sum(points otelkafkatest.Points) (total float64) {
	for _, value := range points.Values() {
		total += value
	}
	return total
}

func replacedWhilePending(s *Scene, kind ProducerKind) {
	const records = 5000
	tp, replaced := s.Log(0), make(chan struct{})
	var background sync.WaitGroup
	defer background.Wait()
	release, proceed := s.HoldProduces(), sync.OnceFunc(func() { close(replaced) })
	defer release()
	defer proceed()
	// Results wait for the replacement, so that a client that gives them after its Close is sure to be late.
	old, closeOld := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) { <-replaced }})
	var failed float64
	if dropper, ok := old.(Dropper); ok {
		old.Send(Outputs(tp, records)...)
		dropper.Drop()
		failed = records
	} else {
		background.Go(func() {
			old.Send(Outputs(tp, records)...)
			closeOld()
		})
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			assert.Positive(t, sum(points.Find(semconv.RecordsPending)))
		})
	}
	next, closeNext := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}})
	proceed()
	release()
	next.Send(Outputs(tp, 1)...)
	closeNext()
	background.Wait()
	closeOld()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Equal(t, []float64{records + 1, failed}, []float64{sum(points.Find(semconv.RecordSendTotal)), sum(points.Find(semconv.RecordErrorTotal))})
	})
}

// oneStuckRecord has all records share their bytes and their topic, so that only their partitions tell them apart.
func oneStuckRecord(s *Scene, kind ProducerKind) {
	const burst = 600
	partitions := s.CreateTopic(s.NewName(), nil, 0, 0)
	for _, tp := range partitions {
		require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, tp.Partition))
	}
	value := []byte("0123456789")
	busy, stuck := slices.Repeat([]Output{{TopicPartition: partitions[0], Value: value}}, burst), Output{TopicPartition: partitions[1], Value: value}
	p, _ := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}})
	p.Send(busy[0], stuck)
	s.Soon(outcomes(2, 0)...)

	var sending sync.WaitGroup
	defer sending.Wait()
	var release [2]func()
	var held [2]chan struct{}
	for i := range held {
		held[i] = make(chan struct{})
		release[i] = sync.OnceFunc(func() { close(held[i]) })
		defer release[i]()
	}
	s.Fake.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.SleepControl(func() { <-held[req.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Partition] })
		return nil, nil, false
	})
	pending := func(records float64) { s.Soon(Of(semconv.RecordsPending, records).ViaAny()) }
	sending.Go(func() { p.Send(busy...) })
	pending(burst)
	notBefore := time.Now()
	sending.Go(func() { p.Send(stuck) })
	pending(burst + 1)
	notAfter := time.Now()
	release[0]()
	for range 3 {
		p.Send(busy...)
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Of(semconv.RecordsPending, 1), Of(semconv.RecordSendTotal, 2+4*burst))
	})
	least := time.Since(notAfter)
	age := Value(s.T, s.Reader.Collect().Find(semconv.RecordPendingTime))
	assert.GreaterOrEqual(s.T, age, milliseconds(least))
	assert.LessOrEqual(s.T, age, milliseconds(time.Since(notBefore)))
}

func noAcknowledgements(s *Scene, kind ProducerKind) {
	tp, traces, log := s.Log(0), testkit.NewTraces(), new(testkit.Log)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: -1, Err: kerr.InvalidRecord})
	p, closeEarly := s.OpenProducer(kind, ProducerConfig{NoAcks: true, OnResult: func(Result) {}, Options: traces.Options(log.Option())})
	p.Send(Outputs(tp, 1)...)
	closeEarly()

	s.Now(Of(semconv.RecordSendTotal, 1), Of(semconv.RecordErrorTotal), Of(semconv.BytesProducedTotal))
	assert.Zero(s.T, s.End(tp))
	span := traces.Await(s.T, "send "+tp.Topic, 1)[0]
	assert.NotContains(s.T, testkit.Texts(span.Attributes()), "messaging.kafka.offset")
	assert.Zero(s.T, span.Status())
	assert.Contains(s.T, log.Await(s.T)["msg"], "records that the broker refuses cannot be seen")
	assert.Len(s.T, log.Lines(), 1)
}

func usedAgain(s *Scene, kind ProducerKind) {
	tp, traces, results := s.Log(0), testkit.NewTraces(), make(chan Result, 1)
	p, _ := s.OpenProducer(kind, ProducerConfig{OnResult: func(r Result) { results <- r }, Options: traces.Options()})
	o, parents := Outputs(tp, 1)[0], []trace.SpanContext(nil)
	o.Message = new(Message)
	for range 3 {
		o.Parent = traces.NewParent()
		parents = append(parents, o.Parent)
		p.Send(o)
		<-results
	}
	spans := traces.Await(s.T, "send "+tp.Topic, len(parents))
	for i, r := range s.ReadLog(tp) {
		assert.Equal(s.T, parents[i], spans[i].Parent())
		assert.Equal(s.T, testkit.TraceParent(spans[i].SpanContext()), TraceParentIn(r.Headers))
	}
}

func refusedAtOnce(s *Scene, kind ProducerKind) {
	tp, traces := s.Log(0), testkit.NewTraces()
	p, closeEarly := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}, Options: traces.Options(otelkafka.WithMessagingMetrics(true))})
	p.Send(Output{TopicPartition: tp, Value: make([]byte, MaxRecordBytes+1)})
	status := traces.Await(s.T, "send "+tp.Topic, 1)[0].Status()
	assert.Equal(s.T, codes.Error, status.Code)
	assert.Empty(s.T, status.Description)
	s.Soon(Of(semconv.RecordErrorTotal, 1))

	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: -1, Err: kerr.MessageTooLarge})
	p.Send(Outputs(tp, 1)...)
	closeEarly()
	s.Soon(Of(semconv.RecordErrorTotal, 2), Of(semconv.MessagingSentMessages, 1)) // The broker has had only the second.
}
