package suite

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// PipelineKey is the header that has the timestamp of a chain's first record. Other
// languages write it by that name, so the tests do not take it from the product.
const PipelineKey = "pipeline-start-ms"

// StartValue returns the value of that header for a time.
func StartValue(start time.Time) string { return strconv.FormatInt(start.UnixMilli(), 10) }

// StartHeaders returns that header once for each value.
func StartHeaders[H ~Header](values ...string) (headers []H) {
	for _, value := range values {
		headers = append(headers, H{PipelineKey, []byte(value)})
	}
	return headers
}

// StartsIn returns each record's value of that header, or "". It joins the values of a record that has several.
func StartsIn(records []*kgo.Record) []string {
	starts := make([]string, len(records))
	for i, r := range records {
		for _, h := range r.Headers {
			if h.Key == PipelineKey {
				starts[i] += string(h.Value)
			}
		}
	}
	return starts
}

// Ago returns a time in the past, in whole milliseconds as a timestamp is.
func Ago(age time.Duration) time.Time { return time.UnixMilli(time.Now().Add(-age).UnixMilli()) }

// CheckPipeline calls work, and wants it to add one sample of pipeline-latency for each of starts.
func (w *Watch) CheckPipeline(work func(), starts ...time.Time) {
	w.tb.Helper()
	read := func() (total, count, ages float64) {
		for _, p := range w.Reader.Collect().Find(semconv.PipelineLatency) {
			total, count = total+p.Value, count+float64(p.Count)
		}
		for _, start := range starts {
			ages += milliseconds(time.Since(start))
		}
		return total, count, ages
	}
	totalBefore, countBefore, least := read()
	work()
	total, count, most := read()
	assert.EqualValues(w.tb, len(starts), count-countBefore)
	assert.InDelta(w.tb, (least+most)/2, total-totalBefore, (most-least)/2+1)
}

func pipelineCases(a Adapter) []Case {
	cases := []Case{
		{Name: "pipeline-latency runs from the header, or else the timestamp", Real: true, Run: pipelineStarts},
	}
	for _, kind := range a.Producers {
		add := func(name string, run func(s *Scene, kind ProducerKind)) {
			cases = append(cases, Case{Name: fmt.Sprint("producer ", kind.Name, ": ", name), Run: func(s *Scene) { run(s, kind) }})
		}
		add("the pipeline header is right and there once", func(s *Scene, kind ProducerKind) { carriesOn(s, kind) })
		add("the pipeline header goes with traces", func(s *Scene, kind ProducerKind) { carriesOn(s, kind, testkit.NewTraces().Options()...) })
		add("the pipeline header needs its option", carriesNothing)
	}
	return cases
}

func pipelineStarts(s *Scene) {
	tp, own, first := s.Log(0), Ago(time.Minute), Ago(7*time.Minute)
	headers := [][]string{{StartValue(first)}, {}, {"soon"}, {"1", StartValue(first)}, {StartValue(first), ""}}
	starts, written := []time.Time{first, own, own, first, own}, Records(tp, len(headers))
	for i, r := range written {
		r.Timestamp, r.Headers = own, append(StartHeaders[kgo.RecordHeader](headers[i]...), kgo.RecordHeader{Key: "h"})
	}
	s.Send(s.Client, written)
	cfg := s.Config(tp)
	cfg.Options = s.Options(otelkafka.WithPipelineLatency(true))
	c := s.Open(cfg)
	records := s.Take(c, len(written))
	for i := range records {
		s.CheckPipeline(func() { require.NoError(s.T, c.Process(s.Context(), records[i:i+1], succeed)) }, starts[i])
	}
	s.CheckPipeline(func() { require.NoError(s.T, c.Process(s.Context(), records, succeed)) }, starts...)
	points := s.Reader.Collect()
	assert.Equal(s.T, points.Find(semconv.RecordE2ELatency)[0].Tags, points.Find(semconv.PipelineLatency)[0].Tags)
}

// contextAfter returns the context that a handler has kept, of a batch whose records began at those times.
func (s *Scene) contextAfter(starts ...time.Time) (kept context.Context) {
	tracker := testkit.Must(process.NewTracker(s.Options(otelkafka.WithPipelineLatency(true))...))(s.T)
	defer tracker.Close()
	records := make([]process.Record, len(starts))
	for i, start := range starts {
		records[i] = process.Record{Topic: "input", Timestamp: start}
	}
	require.NoError(s.T, tracker.DoBatch(s.Context(), records, func(ctx context.Context) error { kept = ctx; return nil }))
	return kept
}

// sender returns what sends one record to tp and waits for its outcome.
func (s *Scene) sender(kind ProducerKind, tp fetch.TopicPartition, opts ...otelkafka.Option) func(o Output) {
	results := make(chan Result, 1)
	p, _ := s.OpenProducer(kind, ProducerConfig{OnResult: func(r Result) { results <- r }, Options: opts})
	return func(o Output) {
		o.TopicPartition, o.Value = tp, []byte("v")
		p.Send(o)
		require.Empty(s.T, (<-results).Err)
	}
}

func carriesOn(s *Scene, kind ProducerKind, opts ...otelkafka.Option) {
	tp, older, newer := s.Log(0), Ago(time.Hour), Ago(time.Minute)
	send := s.sender(kind, tp, append(opts, otelkafka.WithPipelineLatency(true))...)
	one, batch, theirs := s.contextAfter(newer), s.contextAfter(newer, older, time.Time{}), StartValue(Ago(time.Second))
	derived, cancel := context.WithTimeout(context.WithoutCancel(one), testkit.PatienceByClock())
	defer cancel()
	reused, many := new(Message), slices.Repeat([]Header{{"h", []byte("v")}}, 5)

	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: 1, Err: kerr.NotEnoughReplicas}) // The client retries the first.
	var want []string
	for _, step := range []struct {
		Output
		start string
	}{
		{Output{In: one}, StartValue(newer)},
		{Output{In: derived, Headers: []Header{}}, StartValue(newer)},
		{Output{In: batch, Headers: many}, StartValue(older)},
		{Output{In: one, Headers: StartHeaders[Header](StartValue(newer))}, StartValue(newer)},
		{Output{In: batch, Headers: StartHeaders[Header](StartValue(newer))}, StartValue(older)},
		{Output{In: one, Headers: StartHeaders[Header]("bad", StartValue(newer))}, StartValue(newer)},
		{Output{In: batch, Message: reused}, StartValue(older)},
		{Output{In: one, Message: reused}, StartValue(newer)},
		{Output{In: one, Message: reused}, StartValue(newer)},
		{Output{Message: reused}, ""},
		{Output{In: s.contextAfter(time.Time{})}, ""},
		{Output{}, ""},
		{Output{Headers: StartHeaders[Header](theirs)}, theirs},
	} {
		send(step.Output)
		want = append(want, step.start)
	}

	log, bytes := s.ReadLog(tp), 0
	assert.Equal(s.T, want, StartsIn(log))
	assert.Equal(s.T, many, HeadersAs[Header](log[2].Headers[:len(many)]))
	for _, r := range log {
		assert.Equal(s.T, len(opts) > 0, TraceParentIn(r.Headers) != "")
		bytes += len(r.Key) + len(r.Value)
		for _, h := range r.Headers {
			bytes += len(h.Key) + len(h.Value)
		}
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(t, points, Of(semconv.BytesProducedTotal, float64(bytes)))
	})
}

func carriesNothing(s *Scene, kind ProducerKind) {
	tp, ctx, copied := s.Log(0), s.contextAfter(Ago(time.Hour)), StartHeaders[Header](StartValue(Ago(time.Minute)), "bad")
	send := s.sender(kind, tp)
	send(Output{In: ctx})
	send(Output{In: ctx, Headers: copied})
	log := s.ReadLog(tp)
	assert.Equal(s.T, HeadersOf[kgo.RecordHeader](Output{}), log[0].Headers)
	assert.Equal(s.T, copied, HeadersAs[Header](log[1].Headers))
}
