//go:build unix

package bench

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// timeDecisions reports one decision's CPU time, and its share of a core under the default limit. It begins once the last subject has a level.
func timeDecisions(b *testing.B, reader sdkmetric.Reader, subjects int, level verdict.Level) {
	var finder instrument.Finder
	require.NoError(b, reader.Collect(finder.Context(b.Context()), new(metricdata.ResourceMetrics)))
	hub, pace := finder.Hubs()[0], verdict.Limits{StuckAfter: verdict.DefaultStuckAfter}.Pace()
	require.Eventually(b, func() bool { return hub.Case(0).Subjects[subjects-1].Level == level }, 2*time.Minute, time.Second)
	var times []float64
	for b.Loop() {
		runtime.GC() // The memory of the last decision's facts goes, which is the worse case.
		for decided := false; !decided; {
			time.Sleep(100 * time.Millisecond)
			var v *verdict.Verdict
			began := time.Now()
			spent := measure(func() { v = hub.Case(0).Verdict })
			require.Len(b, v.Subjects, subjects)
			if decided = !v.Time.Before(began); decided { // A verdict that took long is given again for a while.
				times = append(times, float64(spent.cpu))
			}
		}
	}
	b.ReportMetric(median(times), "ns/op")
	b.ReportMetric(100*median(times)/float64(instrument.PaceAfter(time.Duration(median(times)), pace)), "%core")
}

// BenchmarkDecidePartitions has 10,000 partitions, each with a backlog, a finished record and an uncommitted one.
func BenchmarkDecidePartitions(b *testing.B) {
	reader := sdkmetric.NewManualReader()
	collector := testkit.NewCollector(sdkmetric.WithReader(reader))
	tracker, poll := newTracker(b, collector, 10_000)
	handler := testkit.Must(process.NewTracker(collector.Option(), otelkafka.WithClientID("billing")))(b)
	defer handler.Close()
	for i := range poll {
		p := &poll[i]
		tracker.Committed(p.TopicPartition, fetch.At(0))
		p.First, p.Position, p.Records = fetch.At(0), fetch.At(2), 2
		_, work := handler.Begin(b.Context(), process.Record{Topic: topic, Partition: p.Partition, HasOffset: true})
		work.End(nil)
	}
	tracker.BeginPoll().End(poll...)
	timeDecisions(b, reader, 1, verdict.None)
}

// BenchmarkDecideGroups has 5,000 groups with members, whose 50 commits are all at the end, or have all rested for a minute.
func BenchmarkDecideGroups(b *testing.B) {
	const groups = 5000
	for name, c := range map[string]struct {
		commit int64
		level  verdict.Level
	}{"caught-up": {watchedRecords, verdict.None}, "stalled": {0, verdict.Warning}} {
		b.Run(name, func(b *testing.B) {
			reader := sdkmetric.NewManualReader()
			collector := testkit.NewCollector(sdkmetric.WithReader(reader))
			watcher := testkit.Must(grouplag.NewWatcher(manyGroups(groups, c.commit), collector.Option()))(b)
			defer func() { assert.NoError(b, watcher.Close()) }()
			require.NoError(b, watcher.Wait(b.Context()))
			require.Equal(b, groups*watchedPartitions, series(b, collector, semconv.GroupLag))
			timeDecisions(b, reader, 1+groups, c.level)
		})
	}
}

// manyGroups is the cluster of many groups, in memory.
func manyGroups(count int, commit int64) grouplag.Source {
	metadata, leaders, commits := grouplag.Metadata{Brokers: []int32{1}}, map[int32]int32{}, []grouplag.Commit{}
	for p := range int32(watchedPartitions) {
		leaders[p], commits = 1, append(commits, grouplag.Commit{Partition: p, Offset: commit})
	}
	for i := range watchedTopics {
		metadata.Topics = append(metadata.Topics, grouplag.Topic{Name: watchedTopic(i), Leaders: leaders})
	}
	var groups []grouplag.Group
	topics := map[string]string{}
	for i := range count {
		groups = append(groups, grouplag.Group{ID: fmt.Sprint("group-", i), State: semconv.StateStable})
		topics[groups[i].ID] = watchedTopic(i)
	}
	return grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) { return metadata, nil },
		List:     func(context.Context, int32) ([]grouplag.Group, error) { return groups, nil },
		Describe: func(_ context.Context, _ int32, asked []grouplag.Group) (found []grouplag.Description, _ error) {
			for _, g := range asked {
				found = append(found, grouplag.Description{Group: g.ID, Members: 1})
			}
			return found, nil
		},
		Commits: func(_ context.Context, _ int32, asked []grouplag.Group) (found []grouplag.Commits, _ error) {
			for _, g := range asked {
				found = append(found, grouplag.Commits{Group: g.ID, Topics: []grouplag.TopicCommits{{Topic: topics[g.ID], Partitions: commits}}})
			}
			return found, nil
		},
		Bounds: func(_ context.Context, _ int32, asked []grouplag.TopicPartition) (found []grouplag.Bounds, _ error) {
			for _, tp := range asked {
				found = append(found, grouplag.Bounds{TopicPartition: tp, End: watchedRecords})
			}
			return found, nil
		},
	}
}
