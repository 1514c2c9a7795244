package fetch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func recordAt(partition int32, offset, end int64) fetch.Progress {
	return fetch.Progress{
		TopicPartition: tp(partition), First: fetch.At(offset), Position: fetch.At(offset + 1), End: fetch.At(end),
		Timestamp: time.Unix(946_000_000+offset, 0), Records: 1, Bytes: int(10 + offset%7),
	}
}

// No time passes within a burst here, so sharing a reading of the clock must change nothing at all.
func TestBufferedPollsGiveTheValuesOfTimedOnes(t *testing.T) {
	for seed := range uint64(24) {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			const size = 1 << 20
			random, m := rand.New(rand.NewPCG(seed, 1)), newModel(&log{end: size}, &log{start: 50, end: size})
			changelog := otelkafka.WithChangelog(seed%3 == 0)
			timed, buffered := track(t, m.source(), changelog), track(t, m.source(), changelog)
			both := func(f func(c tracked)) { f(timed); f(buffered); synctest.Wait() }
			both(func(c tracked) { c.assignAt(0, 0) })
			var positions [2]int64
			for range 60 {
				p, end := random.Int32N(2), size+random.Int64N(2)
				if seed%2 == 0 {
					end = -1 // The client does not show it.
				}
				for range random.IntN(300) {
					if random.IntN(100) == 0 {
						positions[p] += 3 // Markers or a compacted gap.
					}
					record := recordAt(p, positions[p], end)
					positions[p]++
					timed.BeginPoll().End(record)
					poll := buffered.BeginBufferedPoll()
					poll.End(record)
					if random.IntN(50) == 0 {
						poll.End(recordAt(p, positions[p], end)) // Only the first counts.
					}
				}
				switch random.IntN(5) {
				case 0:
					positions[p] = max(positions[p]-random.Int64N(100), 0)
					both(func(c tracked) { c.Moved(tp(p), fetch.At(positions[p])) })
				case 1:
					pass(time.Duration(1+random.IntN(20_000)) * time.Millisecond)
				case 2:
					require.Equal(t, texts(timed.Collect()), texts(buffered.Collect()))
				}
			}
			both(func(c tracked) { require.NoError(t, c.Close()) })
			require.Equal(t, texts(timed.Collect()), texts(buffered.Collect()))
		})
	}
}

// texts leaves out the last digits, which depend on the order in which samples are added.
func texts(points otelkafkatest.Points) string {
	lines := make([]string, len(points))
	for i, p := range points {
		lines[i] = fmt.Sprintf("%s %s %.12g", p.Name, p.Tag(semconv.PartitionKey), p.Value)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// quickLoop is an application that takes buffered records.
type quickLoop struct {
	tracked
	next int64
}

func newQuickLoop(t *testing.T) *quickLoop { return &quickLoop{tracked: track(t, fetch.Source{})} }

func (l *quickLoop) end(poll fetch.Poll) {
	poll.End(recordAt(0, l.next, 1<<30))
	l.next++
}

func (l *quickLoop) take(records int, inPoll, inHandler time.Duration) {
	for range records {
		poll := l.BeginBufferedPoll()
		time.Sleep(inPoll)
		l.end(poll)
		time.Sleep(inHandler)
	}
}

func (l *quickLoop) value(name string) float64 {
	values := l.Collect().Find(name).Values()
	require.Len(l.t, values, 1, name)
	return values[0]
}

func TestTheTimesOfBufferedPolls(t *testing.T) {
	const us = time.Microsecond
	bubble(t, "they are within a millisecond while polls share the clock", func(t *testing.T) {
		l := newQuickLoop(t)
		l.take(20_000, us, 3*us)
		assert.InDelta(t, 0.25, l.value(semconv.PollIdleRatioAvg), 0.002)
		assert.InEpsilon(t, 0.004, l.value(semconv.TimeBetweenPollAvg), 0.01)
		assert.InDelta(t, 0.004, l.value(semconv.TimeBetweenPollMax), 1)
		l.expect(semconv.RecordsConsumedTotal, 20_000)
		l.expect(semconv.RecordsLag, 1<<30-20_000)
	})
	bubble(t, "at a usual pace each is timed", func(t *testing.T) {
		l := newQuickLoop(t)
		l.take(200, 5*us, 15*us)
		l.expect(semconv.PollIdleRatioAvg, 0.25)
		l.expect(semconv.TimeBetweenPollMax, 0.02)
		assert.True(t, l.BeginBufferedPoll().Timed())
	})
	bubble(t, "a handler that turns slow is timed from its first record", func(t *testing.T) {
		l := newQuickLoop(t)
		l.take(200, 0, 0)
		l.take(30, 0, 100*time.Millisecond)
		l.expect(semconv.TimeBetweenPollMax, 100)
		l.expect(semconv.LastPollSecondsAgo, 0.1)
		l.expect(semconv.PollIdleRatioAvg, 0)
	})
	bubble(t, "a loop that hangs in a burst has polled until then", func(t *testing.T) {
		l := newQuickLoop(t)
		l.take(200, 0, 0)
		pass(40 * time.Second)
		l.expect(semconv.LastPollSecondsAgo, 40)
		l.expect(semconv.RecordsLag, 1<<30-200)
	})
	bubble(t, "a poll that waits unannounced is in progress, and timed", func(t *testing.T) {
		l := newQuickLoop(t)
		l.take(200, 0, 0)
		poll := l.BeginBufferedPoll()
		pass(10 * time.Second)
		l.expect(semconv.LastPollSecondsAgo, 0)
		l.end(poll)
		pass(10 * time.Second)
		l.expect(semconv.LastPollSecondsAgo, 10)
		l.expect(semconv.PollIdleRatioAvg, 0.5)
	})
	bubble(t, "short waits between bursts count for the poll, and the bursts do not", func(t *testing.T) {
		l := newQuickLoop(t)
		for range 200 {
			l.take(100, 0, us)
			poll := l.BeginBufferedPoll()
			poll.Waits()
			time.Sleep(100 * us)
			l.end(poll)
		}
		assert.InDelta(t, 0.5, l.value(semconv.PollIdleRatioAvg), 0.001)
	})
	bubble(t, "with the messaging metrics each poll is timed", func(t *testing.T) {
		l := &quickLoop{tracked: track(t, fetch.Source{}, otelkafka.WithMessagingMetrics(true))}
		l.take(200, us, 0)
		assert.InDelta(t, 200e-6, l.value("messaging.client.operation.duration"), 1e-12)
	})
}

func TestBufferedPollsFromSeveralGoroutinesLoseNoRecord(t *testing.T) {
	const pollers, records = 4, 20_000
	c, done := track(t, fetch.Source{}), make(chan struct{})
	for p := range int32(pollers) {
		go func() {
			for offset := range int64(records) {
				c.BeginBufferedPoll().End(recordAt(p, offset, records+5))
			}
			done <- struct{}{}
		}()
	}
	for range pollers {
		c.Collect()
		<-done
	}
	c.expect(semconv.RecordsConsumedTotal, pollers*records)
	c.expect(semconv.RecordsLag, 5, 5, 5, 5)
	assert.Positive(t, c.Collect().Find(semconv.LastPollSecondsAgo).Values()[0], "no poll is left in progress")
}
