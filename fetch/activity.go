package fetch

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/window"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// activity is what a consumer's polls and fetches add up to.
type activity struct {
	polled          bool
	inPoll          int
	began, ended    time.Duration // the last poll
	polling         window.Ratio
	pollGap         window.Stat[float64]
	fetch, throttle window.Stat[float64]
}

type activityGauges struct {
	fetchLatency             metric.Float64Histogram
	lastPoll, pollIdle       metric.Float64ObservableGauge
	pollGap, fetch, throttle instrument.AvgMax
}

func newActivityGauges(set *instrument.Set) activityGauges {
	return activityGauges{
		fetchLatency: set.Histogram(semconv.FetchLatency),
		lastPoll:     set.Float64Gauge(semconv.LastPollSecondsAgo),
		pollIdle:     set.Float64Gauge(semconv.PollIdleRatioAvg),
		pollGap:      set.AvgMax(semconv.TimeBetweenPollAvg, semconv.TimeBetweenPollMax),
		fetch:        set.AvgMax(semconv.FetchLatencyAvg, semconv.FetchLatencyMax),
		throttle:     set.AvgMax(semconv.FetchThrottleTimeAvg, semconv.FetchThrottleTimeMax),
	}
}

// Fetched records the round trip of a Fetch request, with its long poll.
func (t *Tracker) Fetched(ctx context.Context, latency time.Duration) {
	if ms, ok := t.sample(&t.activity.fetch, latency); ok {
		t.activityGauges.fetchLatency.Record(ctx, ms, t.recording...)
	}
}

// Throttled records the throttle time of a response, also when it is 0.
func (t *Tracker) Throttled(throttle time.Duration) { t.sample(&t.activity.throttle, throttle) }

func (t *Tracker) sample(stat *window.Stat[float64], d time.Duration) (ms float64, ok bool) {
	if d < 0 || t.set.Closed() {
		return 0, false
	}
	ms = instrument.Milliseconds(d)
	t.mu.Lock()
	defer t.mu.Unlock()
	stat.Record(ms, t.set.Now(), t.set.Config.Window)
	return ms, true
}

func (t *Tracker) collectActivity(o metric.Observer) {
	t.mu.Lock()
	a, now := t.activity, t.set.Now()
	t.mu.Unlock()

	g, client, width := &t.activityGauges, series{o, t.observing}, t.set.Config.Window
	g.pollGap.Observe(o, a.pollGap.Read(now, width), client.tags)
	g.fetch.Observe(o, a.fetch.Read(now, width), client.tags)
	g.throttle.Observe(o, a.throttle.Read(now, width), client.tags)
	client.float(g.pollIdle, some(a.polling.Busy(now, width), a.polled))
	sincePoll := max(now-a.ended, 0)
	if a.inPoll > 0 {
		sincePoll = 0 // A Go poll can block for as long as a topic is quiet.
	}
	client.seconds(g.lastPoll, some(sincePoll, a.polled))
}
