package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// outputBytes is the size of a usual [Output], with its key and header.
const outputBytes = 13

func produceCases(a Adapter) (cases []Case) {
	for _, kind := range a.Producers {
		add := func(c Case, run func(s *Scene, kind ProducerKind)) {
			c.Name, c.Run = fmt.Sprint("producer ", kind.Name, ": ", c.Name), func(s *Scene) { run(s, kind) }
			cases = append(cases, c)
		}
		add(Case{Name: "a healthy run has only its own series", Real: true}, healthyOutput)
		add(Case{Name: "blocked output", Waits: true}, blockedOutput)
		for _, script := range outputScripts {
			add(Case{Name: "same behaviour with " + script.name, Real: script.real, Waits: script.cfg.Impatient}, script.compare)
		}
		cases = append(cases, outcomeCases(kind)...)
		if kind.Transactions {
			add(Case{Name: "an abort loop", Real: true, Waits: true}, abortLoop)
		}
	}
	return cases
}

// Outputs returns n records for tp, numbered from 0.
func Outputs(tp fetch.TopicPartition, n int) []Output {
	outputs := make([]Output, n)
	for i := range outputs {
		outputs[i] = Output{TopicPartition: tp, Value: fmt.Appendf(nil, "%010d", i), Tag: i}
	}
	return outputs
}

// OpenProducer starts a producer that reports to the scene. It lasts for the test unless closeEarly is called.
func (s *Scene) OpenProducer(kind ProducerKind, cfg ProducerConfig) (_ Producer, closeEarly func() string) {
	cfg.Brokers, cfg.Host, cfg.Options = s.Brokers, s.NewHost(), s.Options(cfg.Options...)
	p := testkit.Must(kind.Open(cfg))(s.T)
	closeEarly = sync.OnceValue(p.Close)
	s.T.Cleanup(func() { closeEarly() })
	return p, closeEarly
}

func outcomes(sent, failed float64) []Want {
	return []Want{Of(semconv.RecordSendTotal, sent), Of(semconv.RecordErrorTotal, failed), Of(semconv.BytesProducedTotal, (sent-failed)*outputBytes)}
}

func nothingPending() []Want {
	return []Want{Of(semconv.RecordsPending, 0).ViaAny(), Of(semconv.RecordPendingTime, 0).ViaAny()}
}

func healthyOutput(s *Scene, kind ProducerKind) {
	tp := s.Log(0)
	p, closeEarly := s.OpenProducer(kind, ProducerConfig{Transactional: kind.Transactions, OnResult: func(Result) {}})
	if kind.Transactions {
		require.NoError(s.T, p.(Transactor).Begin())
	}
	p.Send(Outputs(tp, 1)...)
	p.Send(Outputs(tp, 99)...)
	if kind.Transactions {
		require.NoError(s.T, p.(Transactor).End(s.Context(), true))
		s.Now(Of(semconv.TxnCommitTotal, 1), Of(semconv.TxnAbortTotal, 0))
	}
	s.Soon(slices.Concat(outcomes(100, 0), nothingPending())...)

	table, seen := capabilityTable(s), map[string]otelkafkatest.Point{}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		for _, point := range testkit.Measured(points) {
			seen[point.Name] = point
			assert.Equal(s.T, produce.ScopeName, point.Scope, point.Name)
		}
		for _, name := range []string{semconv.CompressionRateAvg, semconv.ProduceThrottleTimeMax} { // These come after the results.
			assert.True(t, table[name] != "yes" || seen[name].Name != "", name)
		}
	})
	assert.Zero(s.T, seen[semconv.ProduceThrottleTimeMax].Value)
	if kind.Transactions || table[semconv.TxnCommitTotal] != "yes" {
		checkCapabilities(s, seen, "produce")
	}
	closeEarly()
	s.Now(append(outcomes(100, 0), Of(semconv.RecordsPending), Of(semconv.RecordPendingTime))...)
}

// HoldProduces keeps the broker from answering Produce requests until release is called.
func (s *Scene) HoldProduces() (release func()) {
	released := make(chan struct{})
	s.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.SleepControl(func() { <-released })
		return nil, nil, false
	})
	return sync.OnceFunc(func() { close(released) })
}

func blockedOutput(s *Scene, kind ProducerKind) {
	tp := s.Log(0)
	p, _ := s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}})
	p.Send(Outputs(tp, 5)...)
	s.Soon(outcomes(5, 0)...)

	var sending sync.WaitGroup
	defer sending.Wait()
	release, began := s.HoldProduces(), time.Now()
	defer release()
	sending.Go(func() { p.Send(Outputs(tp, 30)...) })
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, append(outcomes(5, 0), Of(semconv.RecordsPending, 30))...)
		age := Value(t, points.Find(semconv.RecordPendingTime))
		assert.LessOrEqual(s.T, age, milliseconds(time.Since(began))+1)
		assert.Greater(t, age, milliseconds(Intervals(2)))
	})
	release()
	s.Soon(slices.Concat(outcomes(35, 0), nothingPending())...)
}

// abortLoop fails on one record again and again, and then gets past it.
func abortLoop(s *Scene, kind ProducerKind) {
	input, output := s.Log(4), s.Log(0)
	s.Commit(s.Group, input, 3)
	c := s.Open(s.Config(input))
	p, _ := s.OpenProducer(kind, ProducerConfig{Transactional: true, OnResult: func(Result) {}})
	transactor := p.(Transactor)
	attempt := func(commit bool) {
		r := s.Take(c, 1)[0]
		require.NoError(s.T, transactor.Begin())
		p.Send(Outputs(output, 1)...)
		if kind.CommitsOffsets {
			require.NoError(s.T, p.(OffsetCommitter).AddOffset(s.Context(), c, s.Group, input, r.Offset+1))
		}
		require.NoError(s.T, transactor.End(s.Context(), commit))
	}
	aborts, began := 0.0, time.Now()
	for stalled := 0.0; stalled < Intervals(10).Seconds() || aborts < 3; aborts++ {
		require.Less(s.T, time.Since(began), testkit.PatienceByClock(), "the commit is never stalled")
		attempt(false)
		stalled = slices.Max(append(s.Reader.Collect().Find(semconv.CommitStalledTime).Values(), 0))
		c.Seek(input, 3)
	}
	s.Now(Of(semconv.TxnAbortTotal, aborts), Of(semconv.TxnCommitTotal, 0))

	attempt(true)
	if !kind.CommitsOffsets {
		require.NoError(s.T, c.Commit(s.Context()))
	}
	s.Soon(append(nothingWaits(), Of(semconv.TxnAbortTotal, aborts), Of(semconv.TxnCommitTotal, 1))...)
}

// outputScript is played by a plain and by a wrapped producer, which must behave alike.
type outputScript struct {
	name            string
	real            bool
	cfg             ProducerConfig
	unread, retries bool
	sent, failed    float64
	play            func(s *Scene, p Producer, tp fetch.TopicPartition)

	// chancy says that the log cannot be read, and that timing decides which error a record gets.
	chancy bool
}

func sendInChunks(p Producer, outputs []Output) {
	for chunk := range slices.Chunk(outputs, 50) {
		p.Send(chunk...)
	}
}

var outputScripts = []outputScript{
	{name: "5,000 sends through small buffers", real: true, cfg: ProducerConfig{SmallBuffers: true}, sent: 5000,
		play: func(_ *Scene, p Producer, tp fetch.TopicPartition) { sendInChunks(p, Outputs(tp, 5000)) }},
	{name: "results that nobody reads", cfg: ProducerConfig{SmallBuffers: true}, unread: true, sent: 501, failed: 1,
		play: func(_ *Scene, p Producer, tp fetch.TopicPartition) {
			sendInChunks(p, Outputs(tp, 500))
			p.Send(Output{TopicPartition: tp, Value: make([]byte, MaxRecordBytes+1), Tag: 500})
		}},
	{name: "retries", retries: true, sent: 200, play: func(s *Scene, p Producer, tp fetch.TopicPartition) {
		fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: 3, Err: kerr.NotEnoughReplicas})
		sendInChunks(p, Outputs(tp, 200))
		require.NoError(s.T, fault.Wait(s.Context(), 3))
	}},
	{name: "1,000 sends that fail at once", real: true, cfg: ProducerConfig{SmallBuffers: true}, sent: 1001, failed: 1000,
		play: func(_ *Scene, p Producer, tp fetch.TopicPartition) {
			large := make([]byte, MaxRecordBytes+1)
			for i := range 1000 {
				p.Send(Output{TopicPartition: tp, Value: large, Tag: i + 1})
			}
			p.Send(Outputs(tp, 1)...)
		}},
	{name: "a dead broker", cfg: ProducerConfig{Impatient: true}, chancy: true, sent: 20, failed: 20,
		play: func(s *Scene, p Producer, tp fetch.TopicPartition) {
			s.Gates[0].Drop()
			p.Send(Outputs(tp, 20)...)
		}},
}

// outputOutcome is all that an application and a topic's readers can see of a script.
type outputOutcome struct {
	successes, failures []Result
	closed              string
	log                 []string
}

func (script outputScript) run(s *Scene, kind ProducerKind, plain bool) (o outputOutcome) {
	tp, cfg := s.Log(0), script.cfg
	cfg.Plain = plain
	if !script.unread {
		cfg.OnResult = func(r Result) {
			if r.Err == "" {
				o.successes = append(o.successes, r)
			} else {
				o.failures = append(o.failures, r)
			}
		}
	}
	p, closeEarly := s.OpenProducer(kind, cfg)
	script.play(s, p, tp)
	o.closed = closeEarly()
	if script.chancy {
		for i := range o.failures {
			o.failures[i].Err = ""
		}
		slices.SortFunc(o.failures, byTag)
		s.Gates[0].Restore()
		s.connect(s.Brokers)
		return o
	}
	for _, r := range s.ReadLog(tp) {
		o.log = append(o.log, fmt.Sprintf("%s %s %v", r.Key, r.Value, r.Headers))
	}
	if script.retries && kind.Reorders {
		slices.Sort(o.log)
		slices.SortFunc(o.successes, byTag)
		for i := range o.successes {
			o.successes[i].Offset = int64(o.successes[i].Tag)
		}
	}
	return o
}

func byTag(a, b Result) int { return cmp.Compare(a.Tag, b.Tag) }

func (script outputScript) compare(s *Scene, kind ProducerKind) {
	plain, wrapped := script.run(s, kind, true), script.run(s, kind, false)
	assert.Equal(s.T, plain, wrapped)
	assert.Len(s.T, wrapped.log, int(script.sent-script.failed))
	if !script.unread {
		assert.Len(s.T, wrapped.failures, int(script.failed))
		for i, r := range wrapped.successes {
			require.Equal(s.T, Result{Tag: i, Offset: int64(i)}, r, "result "+strconv.Itoa(i))
		}
	}
	s.Now(outcomes(script.sent, script.failed)...)
}
