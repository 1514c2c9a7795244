package status_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// cluster has groups that read the three partitions of orders, and have never committed on the last. A group that
// has members is caught up, unless it is stuck. The commits of the others stay where they were.
type cluster struct {
	began time.Time
	names []string

	mu           sync.Mutex
	alive, stuck map[string]bool
	commits      map[string]int64
}

func (c *cluster) end() int64 { return 1000 + int64(time.Since(c.began)/time.Second) }

func (c *cluster) set(flags map[string]bool, group string, value bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	flags[group] = value
}

func each[Answer any](c *cluster, answer func(group string) Answer) (all []Answer, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.names {
		all = append(all, answer(name))
	}
	return all, nil
}

// watchMany sees that many groups that died before it began, and some that are alive.
func (s *service) watchMany(idle int, alive []string, more ...otelkafka.Option) *cluster {
	s.producer() // It starts the decisions, which must not fall on the same instants as the rounds.
	time.Sleep(time.Second)
	c := &cluster{began: time.Now(), names: alive, alive: map[string]bool{}, stuck: map[string]bool{}, commits: map[string]int64{}}
	for _, name := range alive {
		c.alive[name] = true
	}
	for i := range idle {
		c.names = append(c.names, fmt.Sprintf("idle-%03d", i))
	}
	source := grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) {
			if s.down.Load() {
				return grouplag.Metadata{}, errDown
			}
			return grouplag.Metadata{Brokers: []int32{1}, Topics: []grouplag.Topic{{Name: "orders", Leaders: map[int32]int32{0: 1, 1: 1, 2: 1}}}}, nil
		},
		List: func(context.Context, int32) ([]grouplag.Group, error) {
			return each(c, func(name string) grouplag.Group {
				return grouplag.Group{ID: name, State: map[bool]semconv.GroupState{true: semconv.StateStable, false: semconv.StateEmpty}[c.alive[name]]}
			})
		},
		Describe: func(context.Context, int32, []grouplag.Group) ([]grouplag.Description, error) {
			return each(c, func(name string) grouplag.Description {
				return grouplag.Description{Group: name, Members: 1, Topics: []string{"orders"}, Assignments: []grouplag.Assignment{
					{Topic: "orders", Partitions: []int32{0, 1, 2}, MemberID: "m<1>", ClientID: "app", Host: "192.0.2.7"},
				}}
			})
		},
		Commits: func(context.Context, int32, []grouplag.Group) ([]grouplag.Commits, error) {
			return each(c, func(name string) grouplag.Commits {
				if c.alive[name] && !c.stuck[name] {
					c.commits[name] = c.end()
				}
				commits := []grouplag.Commit{{Partition: 0, Offset: 1000}, {Partition: 1, Offset: c.commits[name]}}
				return grouplag.Commits{Group: name, Topics: []grouplag.TopicCommits{{Topic: "orders", Partitions: commits}}}
			})
		},
		Bounds: func(context.Context, int32, []grouplag.TopicPartition) ([]grouplag.Bounds, error) {
			return []grouplag.Bounds{{TopicPartition: grouplag.TopicPartition(orders(0)), End: 1000}, {TopicPartition: grouplag.TopicPartition(orders(1)), End: c.end()}}, nil
		},
	}
	watcher := closing(s.t, testkit.Must(grouplag.NewWatcher(source, append(more, otelkafka.WithMeterProvider(s.provider), otelkafka.WithClientID("watcher"))...))(s.t))
	_ = watcher.Wait(s.t.Context()) // It fails if the cluster is down.
	return c
}

// listed returns the groups of the page's table, in order.
func (s *service) listed(path string) (groups []string) {
	for _, match := range regexp.MustCompile(`<th><a href="\?group=(.*?)">`).FindAllStringSubmatch(s.get(path).Body.String(), -1) {
		groups = append(groups, testkit.Must(url.QueryUnescape(match[1]))(s.t))
	}
	return groups
}

func TestManyGroups(t *testing.T) {
	scene(t, "one that has just died comes before those that have long been idle", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		c := s.watchMany(110, []string{"shipping", "web"}, log.Option())
		pass(6 * time.Minute)
		assert.Equal(t, []string{"idle-000", "idle-001"}, s.listed("/")[:2])
		assert.Len(t, log.Lines("problem", "down"), 11)

		c.set(c.alive, "shipping", false)
		pass(15 * time.Second)
		assert.Equal(t, "shipping", s.listed("/")[0], "before it is a problem")
		for range 5 {
			pass(70 * time.Second)
			var first []string
			for _, p := range s.read().Problems {
				if p.Problem == "down" {
					first = append(first, *p.Group)
				}
			}
			require.Equal(t, []string{"shipping", "idle-000", "idle-001"}, first[:3])
			require.Equal(t, []string{"shipping", "idle-000", "idle-001"}, s.listed("/")[:3])
		}
		assert.Equal(t, []string{"WARN warning 1360", "ERROR critical 1360"}, states(log.Lines("group", "shipping", "problem", "down")))
	})
	scene(t, "the search finds any", func(t *testing.T, s *service) {
		s.watchMany(300, []string{"two  Spaces"})
		assert.Len(t, s.listed("/"), 100)
		assert.Equal(t, []string{"idle-299"}, s.listed("/?q=+IDLE-299"))
		assert.Equal(t, []string{"two  Spaces"}, s.listed("/?q=spaces+orders"))
		assert.Contains(t, s.get("/?q=nobody").Body.String(), `<p id="nothing" class="note">`)
		assert.Contains(t, s.get("/?q=idle").Body.String(), `<p id="nothing" class="note" hidden>`)
		assert.NotContains(t, s.get(`/?q="><script>`).Body.String(), `"><script>`)
	})
}

func TestOneGroup(t *testing.T) {
	const name = "a&b #1/\xff"
	path := "/?group=" + url.QueryEscape(name)
	scene(t, "has its partitions and owners", func(t *testing.T, s *service) {
		c := s.watchMany(10, []string{name})
		pass(time.Minute)
		c.set(c.stuck, name, true)
		pass(6 * time.Minute)
		assert.Equal(t, name, s.listed("/")[0])
		assert.Contains(t, section(t, s.get("/").Body.String(), "groups"), `<td class="long">orders/1</td>`)

		var r overview.Reading
		require.NoError(t, json.Unmarshal(s.get(path+"&format=json").Body.Bytes(), &r))
		require.Len(t, r.Groups, 1)
		require.Len(t, r.Problems, 1)
		assert.Regexp(t, `records on orders/1 have waited for 5 min, and the commit has not moved for 5 min$`, r.Problems[0].Text)
		assert.Contains(t, r.Problems[0].Skip, ` --group $'a\046b\040\0431/\377' --topic orders:1 --reset-offsets --to-offset 1061 `)
		var rows []string
		for _, p := range r.Groups[0].Partitions {
			rows = append(rows, fmt.Sprint(p.Name(), " ", p.Commit.Format(0), " ", p.End.Format(0), " ", p.Lag.Format(0), " ", p.OwnerText()))
		}
		assert.Equal(t, []string{"orders/1 1060 1420 360 m<1> on 192.0.2.7", "orders/0 1000 1000 0 m<1> on 192.0.2.7", "orders/2 - - - m<1> on 192.0.2.7"}, rows)

		c.set(c.alive, name, false)
		pass(5 * time.Second)
		assert.Contains(t, section(t, s.get(path).Body.String(), "members"), "none, and was m&lt;1&gt; on 192.0.2.7")
		assert.Contains(t, s.get("/?group=nobody").Body.String(), "<h2>No such group is known here</h2>")
	})
}

func TestAStartDuringAnOutage(t *testing.T) {
	scene(t, "is never green", func(t *testing.T, s *service) {
		s.down.Store(true)
		s.watchMany(1, nil)
		assert.Contains(t, s.get("/").Body.String(), "<title>No answer from the cluster yet")
		pass(20 * time.Second)
		assert.Equal(t, "No broker has answered watcher since it started 20 s ago, so there is no lag to show.", s.read().Old.Text)
		pass(time.Minute)
		assert.Contains(t, s.read().Problems[0].Error, errDown.Error())
	})
}
