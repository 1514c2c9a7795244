package steady

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// ErrSilent is the answer to every request while the cluster is silenced.
var ErrSilent = errors.New("the steady cluster does not answer")

const broker = 1

// Source is how a watcher asks c.
func (c *Cluster) Source() grouplag.Source {
	return grouplag.Source{
		Metadata: func(context.Context, []string) (grouplag.Metadata, error) { return ask(c, c.metadata) },
		List:     func(context.Context, int32) ([]grouplag.Group, error) { return ask(c, c.list) },
		Commits:  each(c, c.commits), Describe: each(c, c.describe), Bounds: each(c, c.bounds), Peek: each(c, c.peek),
	}
}

func ask[Answer any](c *Cluster, answer func() Answer) (a Answer, err error) {
	c.now(func() {
		if c.silent {
			err = ErrSilent
		} else {
			a = answer()
		}
	})
	return a, err
}

// each makes a look-up that answers its questions one by one.
func each[Question, Answer any](c *Cluster, answer func(Question) Answer) func(context.Context, int32, []Question) ([]Answer, error) {
	return func(_ context.Context, _ int32, questions []Question) ([]Answer, error) {
		return ask(c, func() (all []Answer) {
			for _, q := range questions {
				all = append(all, answer(q))
			}
			return all
		})
	}
}

func (c *Cluster) metadata() grouplag.Metadata {
	leaders := map[int32]int32{}
	for p := range c.input {
		leaders[int32(p)] = broker
	}
	return grouplag.Metadata{ClusterID: c.id, Brokers: []int32{broker}, Topics: []grouplag.Topic{{Name: Topic, Leaders: leaders}}}
}

func (c *Cluster) list() (groups []grouplag.Group) {
	for _, name := range slices.Sorted(maps.Keys(c.groups)) {
		state := semconv.StateStable
		if c.groups[name].consumers == 0 {
			state = semconv.StateEmpty
		}
		groups = append(groups, grouplag.Group{ID: name, State: state})
	}
	return groups
}

func (c *Cluster) commits(g grouplag.Group) grouplag.Commits {
	topic := grouplag.TopicCommits{Topic: Topic}
	for p, offset := range c.groups[g.ID].commits {
		topic.Partitions = append(topic.Partitions, grouplag.Commit{Partition: int32(p), Offset: offset})
	}
	return grouplag.Commits{Group: g.ID, Topics: []grouplag.TopicCommits{topic}}
}

func (c *Cluster) describe(asked grouplag.Group) grouplag.Description {
	g := c.groups[asked.ID]
	d := grouplag.Description{Group: asked.ID, Members: g.consumers, Topics: []string{Topic}}
	for consumer := range g.consumers {
		d.Assignments = append(d.Assignments, grouplag.Assignment{
			MemberID: "app-" + strconv.Itoa(consumer), ClientID: "app", Host: "192.0.2.7", Topic: Topic, Partitions: g.partitionsOf(consumer),
		})
	}
	return d
}

func (c *Cluster) bounds(tp grouplag.TopicPartition) grouplag.Bounds {
	return grouplag.Bounds{TopicPartition: tp, End: c.ends[len(c.ends)-1][tp.Partition]}
}

func (c *Cluster) peek(r grouplag.Read) grouplag.Peek {
	second := sort.Search(len(c.ends), func(second int) bool { return c.ends[second][r.Partition] > r.Offset })
	arrived := c.began.Add(time.Duration(second) * time.Second)
	switch second {
	case len(c.ends):
		return grouplag.Peek{TopicPartition: r.TopicPartition, Next: r.Offset}
	case 0:
		arrived = c.began.Add(-backlogAge)
	}
	return grouplag.Peek{TopicPartition: r.TopicPartition, Records: []grouplag.Record{{Offset: r.Offset, Timestamp: arrived}}, Next: r.Offset + 1}
}
