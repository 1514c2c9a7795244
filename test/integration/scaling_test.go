//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/steady"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// The ScaledObject in docs/scaling.md names these.
const scaledCluster, scaledGroup = "my-cluster", "billing"

// scalingRules returns the rules of docs/scaling.md, and the query of its ScaledObject.
func scalingRules(t *testing.T) (rules, query string) {
	page := string(testkit.Must(os.ReadFile("../../docs/scaling.md"))(t))
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1)
	require.Len(t, blocks, 3, "the rules, the ScaledObject and the alert")
	found := regexp.MustCompile(`query: (.*)`).FindStringSubmatch(blocks[1][1])
	require.NotNil(t, found)
	return blocks[0][1] + blocks[2][1], found[1]
}

// told is what the recipes make of a story.
type told struct {
	// sizes has each answer of the query, with the minute in which it first gave it. A dash is no answer.
	sizes []string

	stopped drills.History
}

// tell plays the rules to what was scraped in a story.
func tell(t *testing.T, play func(s *story)) (result told) {
	series, end := record(t, play)

	// The drills' promtool gives only alerts, so one more puts the query's value into a label.
	rules, query := scalingRules(t)
	rules += fmt.Sprintf("      - {alert: Size, expr: %q}\n", `count_values("size", `+query+`)`)
	file := filepath.Join(t.ArtifactDir(), "scaling.yaml")
	require.NoError(t, os.WriteFile(file, []byte(rules), 0o600))
	history := drills.Evaluate(t, file, series, end)

	answers := map[int]string{}
	for _, size := range history.Where("alertname", "Size") {
		for _, step := range size.Steps {
			require.Empty(t, answers[step], "KEDA takes only one series")
			answers[step] = size.Labels["size"]
		}
	}
	for step := 1; step <= int(end/drills.ScrapeInterval); step++ {
		if answers[step] != answers[step-1] {
			result.sizes = append(result.sizes, fmt.Sprintf("%s at %d", cmp.Or(answers[step], "-"), time.Duration(step)*drills.ScrapeInterval/time.Minute))
		}
	}
	result.stopped = history.Where("alertname", "KafkaInputStopped")
	return result
}

// In each story the group gets the size that the query asks for a little later, as from KEDA.
func TestScalingRecipe(t *testing.T) {
	const speed = 60 // of one consumer, in records a second
	t.Run("from zero, up, down and back to zero", func(t *testing.T) {
		got := tell(t, func(s *story) {
			cluster, other := steady.New(scaledCluster, make([]int64, 12)...), steady.New("other", make([]int64, 12)...)
			cluster.Run(scaledGroup, 0, speed)
			other.Run(scaledGroup, 9, 10) // It has the same name, and is always behind.
			other.Feed(20)
			s.watch(cluster)
			s.watch(cluster)
			s.watch(other)
			s.until(5)
			cluster.Feed(13) // 156 in all, which is 3.7 consumers at 70% load
			s.until(6)
			cluster.Run(scaledGroup, 1, speed)
			s.until(9)
			cluster.Run(scaledGroup, 4, speed)
			s.until(50)
			cluster.Feed(5)
			s.until(72)
			cluster.Run(scaledGroup, 2, speed)
			s.until(80)
			cluster.Feed(0)
			s.until(100)
		})
		assert.Equal(t, []string{"0 at 0", "1 at 5", "4 at 6", "2 at 66", "0 at 96"}, got.sizes)
	})
	for name, want := range map[string]struct {
		happens func(cluster *steady.Cluster)
		sizes   []string
	}{
		"a group that keeps up keeps its size":   {func(*steady.Cluster) {}, []string{"3 at 0"}},
		"a stuck group gets no more consumers":   {func(c *steady.Cluster) { c.Run(scaledGroup, 3, 0) }, []string{"3 at 0"}},
		"a hot partition gets no more consumers": {func(c *steady.Cluster) { c.Feed(100, 2, 2, 2, 2, 2) }, []string{"3 at 0"}},
		"a group that dies keeps its size":       {func(c *steady.Cluster) { c.Run(scaledGroup, 0, speed) }, []string{"3 at 0"}},
		"stale values give no answer":            {func(c *steady.Cluster) { c.Silence(true) }, []string{"3 at 0", "- at 6"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want.sizes, tell(t, func(s *story) {
				cluster := running(scaledGroup)
				s.watch(cluster)
				s.until(5)
				want.happens(cluster)
				s.until(30)
			}).sizes)
		})
	}
	t.Run("a stuck group keeps its size after its input has stopped", func(t *testing.T) {
		assert.Equal(t, []string{"3 at 0"}, tell(t, func(s *story) {
			cluster := running(scaledGroup)
			s.watch(cluster)
			s.until(5)
			cluster.Run(scaledGroup, 3, 0)
			s.until(6)
			cluster.Feed(0)
			s.until(30)
		}).sizes)
	})
	t.Run("one process that sees the group on two clusters gives no answer", func(t *testing.T) {
		got := tell(t, func(s *story) {
			cluster, other := running(scaledGroup, "audit"), steady.New("other", 0)
			other.Run(scaledGroup, 9, speed)
			s.watch(cluster, other)
			cluster.Feed(0)
			s.until(15)
		})
		assert.Empty(t, got.sizes)
		assert.Len(t, got.stopped, 1, "the rules still work for its other groups")
	})
	t.Run("the size outlasts the watcher", func(t *testing.T) {
		assert.Equal(t, []string{"3 at 0", "- at 5", "3 at 25"}, tell(t, func(s *story) {
			cluster := running(scaledGroup)
			stop := s.watch(cluster)
			s.until(5)
			stop()
			s.until(25)
			s.watch(cluster)
			s.until(45)
		}).sizes)
	})
}

// running returns a cluster whose groups keep up, with three consumers each on six partitions.
func running(groups ...string) *steady.Cluster {
	cluster := steady.New(scaledCluster, make([]int64, 6)...)
	cluster.Feed(10)
	for _, group := range groups {
		cluster.Run(group, 3, 60)
	}
	return cluster
}

func TestInputStoppedRecipe(t *testing.T) {
	got := tell(t, func(s *story) {
		cluster, other := running("billing", "audit"), steady.New("other", 0)
		other.Run("billing", 1, 60)
		other.Feed(1) // A topic of the same name goes on.
		s.watch(other)
		stop := s.watch(cluster)

		s.t.Log("neither a restart, a silent broker nor a short rest before the watcher goes is a stop")
		s.until(5)
		stop()
		stop = s.watch(cluster)
		s.until(10)
		cluster.Silence(true)
		s.until(25)
		cluster.Silence(false)
		s.until(30)
		cluster.Feed(0)
		s.until(35)
		stop()
		cluster.Feed(10)
		s.until(50)

		s.t.Log("a stop outlasts the watchers and a silent broker")
		stop, stopSecond := s.watch(cluster), s.watch(cluster)
		s.until(55)
		cluster.Feed(0)
		s.until(70)
		stop()
		stopSecond()
		s.until(80)
		s.watch(cluster)
		s.until(85)
		cluster.Silence(true)
		s.until(90)
		cluster.Silence(false)
		s.until(95)
		cluster.Feed(10)
		s.until(100)
	})
	require.Len(t, got.stopped, 1)
	assert.Equal(t, map[string]string{"alertname": "KafkaInputStopped", "severity": "warning", "cluster_id": scaledCluster, "topic": steady.Topic}, got.stopped[0].Labels)
	assert.Equal(t, []drills.Span{{From: 66*time.Minute + 15*time.Second, Until: 95*time.Minute + 15*time.Second}}, got.stopped.Firing())
}
