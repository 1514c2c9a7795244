package grouplag

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// limited is a user's own provider, with a limit on series.
type limited struct {
	*testkit.Collector
	t      *testing.T
	tables *overview.Reader
}

func newLimited(t *testing.T, limit int) limited {
	tables := overview.NewReader(0)
	return limited{testkit.NewCollector(sdkmetric.WithCardinalityLimit(limit), sdkmetric.WithReader(tables.SDK)), t, tables}
}

// kept returns the series of a metric that the SDK has not folded, as in "app orders/0".
func (l limited) kept(name string) series {
	l.Collect(l.t)
	all := series{}
	add := func(tags attribute.Set, value float64) {
		group, named := tags.Value(semconv.GroupIDKey)
		topic, _ := tags.Value(semconv.TopicKey)
		if partition, _ := tags.Value(semconv.PartitionKey); named {
			all[group.AsString()+" "+topic.AsString()+"/"+partition.AsString()] = value
		}
	}
	for _, scope := range l.Result.ScopeMetrics {
		for _, m := range scope.Metrics {
			if counts, ok := m.Data.(metricdata.Gauge[int64]); ok && m.Name == name {
				for _, p := range counts.DataPoints {
					add(p.Attributes, float64(p.Value))
				}
			} else if times, ok := m.Data.(metricdata.Gauge[float64]); ok && m.Name == name {
				for _, p := range times.DataPoints {
					add(p.Attributes, float64(int(p.Value)))
				}
			}
		}
	}
	return all
}

func (l limited) rows() (rows []string) {
	for _, g := range testkit.Must(l.tables.Read())(l.t).Groups {
		rows = append(rows, g.Group+" "+g.LagText())
	}
	return rows
}

func TestALimitOnSeriesKeepsTheWorstPartitionsAndWholeSums(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		testkit.ExpectErrors(t, "a metric has 3000 series")
		s.addTopic("orders", slices.Repeat([]int32{1}, 50)...)
		worst, sums, rows := series{}, series{}, []string{}
		for i := range 60 {
			// The last 30 groups are further behind, and the others are all alike.
			name, lag := fmt.Sprintf("app-%02d", i), max(i-28, 1)
			s.addGroup(name, on("orders", slices.Repeat([]int64{int64(end - lag)}, 50)...))
			sums[name+" orders/"], rows = float64(50*lag), append(rows, fmt.Sprint(name, " ", 50*lag))
			for partition := range 50 {
				if i >= 30 || 50*i+partition < 499 {
					worst[fmt.Sprint(name, " orders/", partition)] = float64(lag)
				}
			}
		}
		l := newLimited(t, 2000)
		s.watch(l.Option())
		for range 3 {
			assert.Equal(t, worst, l.kept(semconv.GroupLag))
			s.rounds(1)
		}
		assert.Equal(t, sums, l.kept(semconv.GroupLagSum))
		assert.ElementsMatch(t, rows, l.rows())
	})
}

// The rules page for a group by its stalled partitions.
func TestALimitOnSeriesLeavesEachStalledGroupItsPage(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		testkit.ExpectErrors(t, "a metric has 3000 series")
		s.addTopic("orders", slices.Repeat([]int32{1}, 50)...)
		want := map[string]int{}
		for i := range 60 {
			name := fmt.Sprintf("app-%02d", i)
			s.addGroup(name, on("orders", slices.Repeat([]int64{end - 10}, 50)...)).join(1, "orders")
			want[name] = 1999 / 60
		}
		l := newLimited(t, 2000)
		s.watch(l.Option())
		s.rounds(65)
		points, got := l.Points(t), map[string]int{}
		for name := range want {
			got[name] = min(len(points.Find(semconv.GroupPartitionStalledTime, semconv.GroupID(name))), want[name]) // 19 have one more.
		}
		assert.Equal(t, want, got)
		assert.Equal(t, slices.Repeat([]float64{2}, 60), points.Find(semconv.StatusLevel).Values())
	})
}

func TestEachMetricKeepsItsOwnWorstOfAllWatchers(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		old := s.addTopic("old", 1).logs[0]
		old.entries = nil
		old.write(end, 5*time.Hour)
		s.addTopic("cut", 1).logs[0].start = 95
		s.addTopic("orders", 1, 1, 1)
		s.addGroup("a", on("orders", end, end, end))
		s.addGroup("late", on("old", 99))
		s.addGroup("long", on("orders", 50, 50, 50))
		s.addGroup("lost", on("cut", 90))
		s.addGroup("new", on("orders", end))
		l := newLimited(t, 2)
		s.watch(l.Option(), IncludeGroups("a"))
		s.watch(l.Option(), ExcludeGroups("a"), otelkafka.WithClientID("second"))
		for name, want := range map[string]series{
			semconv.GroupLag: {"long orders/0": 50}, semconv.GroupLagSum: {"long orders/": 150}, semconv.GroupLead: {"lost cut/": -5},
			semconv.GroupLagTime: {"late old/": 5 * 3600}, semconv.GroupLeadTime: {"lost cut/": 0}, semconv.GroupMembers: {"long /": 0},
			semconv.GroupUnknownPartitions: {"new orders/": 2}, semconv.GroupRecordsWithoutCommit: {"new orders/": 200},
		} {
			assert.Equal(t, want, l.kept(name), name)
		}
	})
}

func TestTablesHaveWholeSumsWhenTheLimitCutsEvenThose(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		var commits []TopicCommits
		for i := range 10 {
			s.addTopic(fmt.Sprint("topic-", i), 1)
			commits = append(commits, on(fmt.Sprint("topic-", i), 90))
		}
		s.addTopic("orders", 1, 1)
		s.addGroup("wide", commits...)
		s.addGroup("narrow", on("orders", 40))
		l := newLimited(t, 4)
		s.watch(l.Option())
		assert.Equal(t, []string{"wide 100", "narrow 60+"}, l.rows())
	})
}

func TestGroupsAndTopicsThatComeAndGoLeaveNoMemoryBehind(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		const perRound = 100
		s.source.Search = nil
		lasting := s.addGroup("lasting").join(1)
		s.watch()
		log, number := newLog(1), 0
		heapAfter := func(rounds int) int64 {
			for range rounds {
				s.change(func() {
					clear(s.topics)
					s.groups, lasting.commits, lasting.reads = map[string]*fakeGroup{"lasting": lasting}, nil, nil
					for range perRound {
						number++
						name := fmt.Sprint("short-", number)
						s.topics[name] = &fakeTopic{logs: []*fakeLog{log, log}}
						s.groups[name] = (&fakeGroup{coordinator: 1, commits: []TopicCommits{on(name, end)}}).join(1, name)
						lasting.commits, lasting.reads = append(lasting.commits, on(name, end)), append(lasting.reads, name)
					}
				})
				if s.skip(1); number%(10*perRound) == 0 {
					require.Len(t, s.lags(), 2*perRound)
				}
			}
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		few := heapAfter(30)
		assert.Less(t, heapAfter(270)-few, int64(2<<20), "with ten times as many")

		s.change(func() { clear(s.groups) })
		s.rounds(movingRounds)
		s.watcher.locked(func(c *cluster, _ time.Duration) {
			assert.Equal(t, [3]int{}, [3]int{len(c.groups), len(c.topics), c.commits})
		})
	})
}

func TestManyGroupsAreAskedAboutInParts(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1)
		for i := range 2*groupsPerLookUp + 1 {
			s.addGroup(fmt.Sprint("app-", i), on("orders", end))
		}
		var sizes []int
		s.source.Commits = func(ctx context.Context, broker int32, groups []Group) ([]Commits, error) {
			s.change(func() { sizes = append(sizes, len(groups)) })
			return s.commits(ctx, broker, groups)
		}
		s.watch()
		assert.Len(t, s.lags(), 2*groupsPerLookUp+1)

		s.expectErrors("refused")
		s.upset("Commits", fails(errRefused))
		s.rounds(1)
		s.change(func() {
			assert.Equal(t, []int{groupsPerLookUp, groupsPerLookUp, 1, groupsPerLookUp}, sizes, "a broker that fails is not asked about the rest")
		})
	})
}
