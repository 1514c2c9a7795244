//go:build cgo

package pipeline_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// newHop returns what processes one record, produces one with those headers, and waits for its outcome.
func newHop(s *suite.Scene, kind suite.ProducerKind, on bool) func(headers []suite.Header) {
	opts := []otelkafka.Option{otelkafka.WithPipelineLatency(on), otelkafka.WithRefreshInterval(0)}
	c, output, done := consume(s, s.Log(1), opts...), s.Log(0), make(chan struct{}, 1)
	s.Take(c, 1) // A consumer that is still joining its group is slow to close.
	p, _ := s.OpenProducer(kind, suite.ProducerConfig{OnResult: func(suite.Result) { done <- struct{}{} }, Options: opts})
	input := []suite.Record{{Timestamp: time.Now(), Headers: suite.StartHeaders[suite.Header](suite.StartValue(time.Now()))}}
	return func(headers []suite.Header) {
		assert.NoError(s.T, c.ProcessIn(s.T.Context(), input, func(ctx context.Context) error {
			p.Send(suite.Output{TopicPartition: output, Headers: headers, In: ctx})
			return nil
		}))
		<-done
	}
}

// assertExtra wants on to allocate that much more than off. The count is of the whole process. The broker and idle clients
// add to it now and then, and a client's own goroutine may finish after it was taken. So it compares the usual counts of several tries.
func assertExtra(t *testing.T, want float64, on, off func(), name string) {
	const fewestTries, mostTries = 5, 400
	with, without := tally{}, tally{}
	for try := 0; try < fewestTries || with.usual()-without.usual() != want && try < mostTries; try++ {
		with[testing.AllocsPerRun(1, on)]++
		without[testing.AllocsPerRun(1, off)]++
	}
	assert.Equal(t, want, with.usual()-without.usual(), "%s: %v against %v", name, with, without)
}

// tally has how often each count has come.
type tally map[float64]int

func (c tally) usual() float64 {
	return slices.MaxFunc(slices.Sorted(maps.Keys(c)), func(a, b float64) int { return c[a] - c[b] })
}

func TestAllocationsOfAHop(t *testing.T) {
	for _, a := range adapters {
		for _, kind := range a.Producers {
			t.Run(a.Name+" "+kind.Name, func(t *testing.T) {
				cluster := suite.StartFake(t, suite.Setup{})
				on, off := newHop(suite.NewScene(t, a, cluster), kind, true), newHop(suite.NewScene(t, a, cluster), kind, false)
				expect := func(want float64, name string, headers []suite.Header) {
					assertExtra(t, want, func() { on(headers) }, func() { off(headers) }, name)
				}
				own := slices.Repeat([]suite.Header{{Key: "h", Value: []byte("v")}}, 5)
				if a.Name == "sarama" {
					expect(2, "no other header, so that sarama now makes a list of its own", own[:0])
				} else {
					expect(1, "no other header", own[:0])
				}
				expect(1, "two other headers", own[:2])
				expect(2, "one to process, and one for a list that does not fit", own)
			})
		}
	}
}
