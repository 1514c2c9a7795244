package fetch

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/coarse"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// mostOpenPolls bounds the memory that polls without an End can hold.
const mostOpenPolls = 1024

// activity is what a consumer's polls and fetches add up to. The application's
// calls change it, under the consumer's lock.
type activity struct {
	polled       bool
	lastID       uint64
	open         []uint64      // the polls in progress, oldest first
	dropped      uint64        // the latest poll that open had no room to keep
	began, ended time.Duration // the last poll
	deliveredAt  time.Duration // when records were last handed over

	records, bytes int64 // of all topics

	// pollingSince is when open last ceased to be empty, and pollingBefore the time in polls until then.
	pollingSince, pollingBefore time.Duration

	// buffered is the length of the latest buffered poll that was timed. estimated is the
	// time in those that were not, which is counted once the clock shows that it has passed.
	buffered, estimated time.Duration

	polling         window.Ratio
	pollGap         window.Stat[float64]
	fetch, throttle window.Stat[float64]
}

func (a *activity) nextID() uint64 {
	a.lastID++
	return a.lastID
}

func (a *activity) noteGap(now, width time.Duration) {
	if a.polled {
		a.pollGap.Record(instrument.Milliseconds(max(now-a.began, 0)), now, width)
	}
	a.polled, a.began = true, now
}

func (a *activity) beginPoll(id uint64, now, width time.Duration) {
	a.noteGap(now, width)
	switch len(a.open) {
	case 0:
		a.startPolling(now, width)
	case mostOpenPolls:
		a.dropped, a.open = a.open[0], slices.Delete(a.open, 0, 1)
	}
	a.open = append(a.open, id)
}

// passedAtOnce counts buffered polls that began and ended at the time at which the last one ended.
func (a *activity) passedAtOnce(polls int64, now, width time.Duration) {
	if a.noteGap(now, width); polls > 1 {
		a.pollGap.RecordEvenly(0, 0, polls-1, now, width)
	}
	a.estimatePolls(polls)
}

func (a *activity) startPolling(now, width time.Duration) {
	passed := max(min(a.estimated, now-a.ended), 0)
	a.estimated, a.pollingSince = a.estimated-passed, now-passed
	a.polling.Set(true, a.pollingSince, width)
}

func (a *activity) stopPolling(now, width time.Duration) {
	a.pollingBefore += now - a.pollingSince
	a.polling.Set(false, now, width)
}

// samplePoll takes the length of a buffered poll. One that outlasts coarse.Hold is timed anyway, and so needs no estimate.
func (a *activity) samplePoll(length time.Duration) {
	if length < coarse.Hold {
		a.buffered = length
	}
}

// estimatePolls counts buffered polls that were not timed. The bound keeps estimates that are a little too high from piling up.
func (a *activity) estimatePolls(polls int64) {
	a.estimated = min(a.estimated+time.Duration(polls)*a.buffered, coarse.Stride*coarse.Hold)
}

// endPoll reports whether this is the poll's first end, as far as can be told.
func (a *activity) endPoll(id uint64, now, width time.Duration) (first bool) {
	last := len(a.open) - 1
	if last >= 0 && a.open[last] == id {
		a.open = a.open[:last]
	} else if i := slices.Index(a.open, id); i >= 0 {
		a.open = slices.Delete(a.open, i, i+1)
	} else {
		return id <= a.dropped
	}
	a.ended = now
	if len(a.open) == 0 {
		a.stopPolling(now, width)
	}
	return true
}

// waited is the time spent in polls so far.
func (a *activity) waited(now time.Duration) time.Duration {
	if len(a.open) > 0 {
		return a.pollingBefore + now - a.pollingSince
	}
	return a.pollingBefore
}

// idle reports whether the application has taken all that its client had, in a
// time during which it has waited that long, and when it last asked. It has, if
// its polls gave nothing at all, or if it spent most of the time inside them.
func (a *activity) idle(since, waited, now time.Duration) (idle bool, at time.Duration) {
	idle = a.ended > since && a.deliveredAt <= since || waited > (now-since)/2
	if len(a.open) > 0 {
		return idle, now
	}
	return idle, a.ended
}

type activityGauges struct {
	fetchLatency               metric.Float64Histogram
	lastPoll, pollIdle, silent metric.Float64ObservableGauge
	pollGap, fetch, throttle   instrument.AvgMax
}

func newActivityGauges(set *instrument.Set) activityGauges {
	return activityGauges{
		fetchLatency: set.Histogram(semconv.FetchLatency),
		lastPoll:     set.Float64Gauge(semconv.LastPollSecondsAgo),
		pollIdle:     set.Float64Gauge(semconv.PollIdleRatioAvg),
		silent:       set.Float64Gauge(semconv.ClusterSilentTime),
		pollGap:      set.AvgMax(semconv.TimeBetweenPollAvg, semconv.TimeBetweenPollMax),
		fetch:        set.AvgMax(semconv.FetchLatencyAvg, semconv.FetchLatencyMax),
		throttle:     set.AvgMax(semconv.FetchThrottleTimeAvg, semconv.FetchThrottleTimeMax),
	}
}

// Fetched records the round trip of a Fetch request, with its long poll.
func (t *Tracker) Fetched(ctx context.Context, latency time.Duration) {
	if ms, ok := t.sample(&t.consumer.activity.fetch, latency); ok {
		t.activityGauges.fetchLatency.Record(ctx, ms, t.recording...)
	}
}

// Throttled records the throttle time of a response, also when it is 0.
// For a while after one above 0, look-ups read no records.
func (t *Tracker) Throttled(throttle time.Duration) {
	t.runner.Budget.Throttled(throttle)
	t.sample(&t.consumer.activity.throttle, throttle)
}

func (t *Tracker) sample(stat *window.Stat[float64], d time.Duration) (ms float64, ok bool) {
	if d < 0 || t.consumer.set.Closed() {
		return 0, false
	}
	ms = instrument.Milliseconds(d)
	t.consumer.mu.Lock()
	defer t.consumer.mu.Unlock()
	stat.Record(ms, t.consumer.set.Now(), t.consumer.set.Config.Window)
	return ms, true
}

func (t *Tracker) collectActivity(o metric.Observer) {
	t.consumer.mu.Lock()
	a, silence, now := t.consumer.activity, t.consumer.silence, t.consumer.set.Now()
	t.consumer.mu.Unlock()

	g, client, width := &t.activityGauges, series{o, t.consumer.tags}, t.consumer.set.Config.Window
	g.pollGap.Observe(o, a.pollGap.Read(now, width), client.tags)
	g.fetch.Observe(o, a.fetch.Read(now, width), client.tags)
	g.throttle.Observe(o, a.throttle.Read(now, width), client.tags)
	client.float(g.pollIdle, some(a.polling.Busy(now, width), a.polled))
	client.seconds(g.silent, silence.read(now))
	sincePoll := max(now-a.ended, 0)
	if len(a.open) > 0 {
		sincePoll = 0 // A Go poll can block for as long as a topic is quiet.
	}
	client.seconds(g.lastPoll, some(sincePoll, a.polled))
}
