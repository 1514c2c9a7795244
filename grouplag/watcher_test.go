package grouplag

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPatternsMatchWholeNamesAndAnExclusionWins(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for _, id := range []string{"billing", "billing-eu", "billing-test", "audit", "old-audit"} {
			s.groups[empty(id)] = []TopicCommits{commits("orders", 60), commits("orders-retry", 70), commits("users", 80)}
		}
		s.watch(IncludeGroups("billing-.*"), IncludeGroups("x|audit"), ExcludeGroups(".*-test"), IncludeTopics("orders.*"), ExcludeTopics(".*-retry"))
		assert.Equal(t, []string{"audit orders/0 40", "billing-eu orders/0 40"}, s.lags())
		assert.Len(t, s.reader.Collect().Find(semconv.GroupMembers), 2)
		assert.Equal(t, []TopicPartition{{"orders", 0}}, s.lookedUp, "once for both groups")
	})
}

func TestWhatANewWatcherRefuses(t *testing.T) {
	for cause, option := range map[string]otelkafka.Option{
		`the pattern "*" for groups`:     IncludeGroups("*"),
		`the pattern "a)|(b" for topics`: ExcludeTopics("a)|(b"),
		"needs an interval above 0":      otelkafka.WithRefreshInterval(0),
	} {
		_, err := NewWatcher(new(scene).source(), option)
		require.ErrorContains(t, err, cause)
	}
	_, err := NewWatcher(Source{})
	assert.EqualError(t, err, "grouplag: the source needs Metadata, List, Commits and Bounds")
}

func TestLagPerTopicByChoice(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.groups[empty("app")] = []TopicCommits{commits("orders", 60, 90), commits("users", 80, end+1)}
		s.watch(otelkafka.WithPartitionTag(false))
		s.rounds(2)
		assert.Equal(t, []string{"app orders/ 50", "app users/ 20"}, s.lags())
		assert.Equal(t, []float64{0, 1}, s.reader.Collect().Find(semconv.GroupUnknownPartitions).Values())
	})
}

func TestPastTheLimitLagIsPerTopic(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		reported := testkit.ExpectErrors(t, "over the limit of 20 series, so lag is summed per topic")
		s.watch()
		s.watcher.locked(func(c *cluster, _ time.Duration) { c.maxSeries = 20 })
		lagsOf := func(groups rune) []string {
			s.change(func() {
				clear(s.groups)
				for i := range groups {
					s.groups[empty(string('a'+i))] = []TopicCommits{commits("orders", 60, 90)}
				}
			})
			s.rounds(movingRounds + 1)
			return s.lags()
		}
		assert.Len(t, lagsOf(10), 20)
		assert.Empty(t, reported.Containing())

		over := lagsOf(11)
		assert.Len(t, over, 11)
		assert.Equal(t, "k orders/ 50", over[10])
		assert.Len(t, lagsOf(10), 10, "not while it is near the limit")
		assert.Equal(t, []string{"i orders/0 40", "i orders/1 10"}, lagsOf(9)[16:])
		assert.Len(t, reported.Containing("22 commits"), 1)
	})
}

func TestOnlyAGoodAnswerDeletes(t *testing.T) {
	for name, trouble := range map[string]func(context.Context) error{
		"failure": func(context.Context) error { return errors.New("failure") },
		"panic":   func(context.Context) error { panic("panic") },
		// On this clock, a collection that waited for the source would let the look-up's deadline pass.
		"no answer": func(ctx context.Context) error { <-ctx.Done(); return errors.New("no answer") },
	} {
		for _, function := range []string{"List", "Commits", "Bounds"} {
			t.Run(name+" in "+function, func(t *testing.T) {
				inScene(t, func(t *testing.T, s *scene) {
					reported := testkit.ExpectErrors(t, t.Name(), name)
					s.groups[empty("app")] = []TopicCommits{commits("orders", 60)}
					s.watch()
					s.change(func() { s.trouble[function] = trouble })
					s.rounds(200)
					assert.Equal(t, []string{"app orders/0 40"}, s.lags())
					assert.Equal(t, []float64{1000}, s.reader.Collect().Find(semconv.GroupOffsetsAge).Values())
					assert.NotEmpty(t, reported.Containing())

					s.change(func() {
						clear(s.trouble)
						clear(s.groups)
					})
					s.rounds(12)
					assert.Len(t, s.reader.Collect(), 1, "only the age")
				})
			})
		}
	}
}

func TestEachProtocolsLag(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for _, protocol := range protocols {
			s.groups[Group{string(protocol), protocol, semconv.StateStable}] = []TopicCommits{{"orders", []Commit{{0, 60, 7}, {1, 90, -1}}}}
		}
		s.watch()
		assert.Equal(t, []string{
			"classic orders/0 40", "classic orders/1 10", "consumer orders/0 40", "consumer orders/1 10",
			"share orders/0 7", "streams orders/0 40", "streams orders/1 10",
		}, s.lags())
		assert.Equal(t, []float64{0, 0, 1, 0}, s.reader.Collect().Find(semconv.GroupUnknownPartitions).Values())
		assert.Empty(t, s.reader.Collect().Find(semconv.GroupMembers), "this source cannot describe")
	})
}
