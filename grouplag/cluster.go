package grouplag

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// noBroker stands for a broker that is not known.
const noBroker int32 = -1

type tags = []metric.ObserveOption

// cluster is all that the answers have shown. It has no lock, goroutine or clock:
// rounds change it and collection reads it, under the watcher's lock.
type cluster struct {
	config                   config.Config
	settings                 partition.Settings
	groupFilter, topicFilter config.Filter
	limits                   verdict.Limits // of the groups that no pattern matches
	groupLimits              []groupLimits
	named                    []string // the groups whose names the options spell out

	id         string
	answeredAt time.Duration // when any broker last answered

	listings uint64 // counts those of all brokers, to find what the latest has left out

	brokers map[int32]*broker
	groups  map[string]*group
	ordered []*group          // nil once a group has come or gone
	topics  map[string]*topic // those that a group reads

	restingGroups int // those with several commits that rested at the last decision

	commits   int  // of all groups
	perTopic  bool // group-lag is summed, by choice or for want of room
	maxSeries int
}

type broker struct {
	listedAt time.Duration // when its last good listing began, or else when it was found
	failing  bool          // its latest listing has failed
}

func newCluster(cfg config.Config, canPeek bool) (*cluster, error) {
	if cfg.RefreshInterval == 0 {
		return nil, errors.New("WithRefreshInterval: a watcher needs an interval above 0")
	}
	groups, groupsErr := cfg.Groups.Compile("groups")
	topics, topicsErr := cfg.Topics.Compile("topics")
	limits, limitsErr := compileLimits(cfg.GroupLimits)
	return &cluster{
		config: cfg, settings: partition.Settings{Refresh: cfg.RefreshInterval, LookUps: true, Peeks: canPeek && cfg.RecordLookups},
		limits:      instrument.Limits(cfg.Limits, verdict.Limits{StuckAfter: verdict.DefaultStuckAfter, Refresh: cfg.RefreshInterval}),
		groupFilter: groups, topicFilter: topics, groupLimits: limits, named: namedGroups(&cfg, &groups),
		brokers: map[int32]*broker{}, groups: map[string]*group{}, topics: map[string]*topic{},
		perTopic: !cfg.PartitionTag, maxSeries: maxSeries,
	}, cmp.Or(groupsErr, topicsErr, limitsErr)
}

func (c *cluster) tags(more ...attribute.KeyValue) tags {
	return instrument.Observing(c.config.ClientTags(more...))
}

func (c *cluster) applyMetadata(answer Metadata, askedAt, now time.Duration) {
	if c.id = cmp.Or(answer.ClusterID, c.id); len(answer.Brokers) > 0 {
		c.answeredAt = now
	}
	for id := range c.brokers {
		if len(answer.Brokers) > 0 && !slices.Contains(answer.Brokers, id) {
			delete(c.brokers, id)
		}
	}
	for _, id := range answer.Brokers {
		if c.brokers[id] == nil && id >= 0 {
			c.brokers[id] = &broker{listedAt: now}
		}
	}
	for _, found := range answer.Topics {
		if t := c.topics[found.Name]; t != nil && (found.Missing || len(found.Leaders) > 0) {
			c.applyTopic(t, found, askedAt, now)
		}
	}
}

func (c *cluster) applyConfigs(asked []string, answers map[string]TopicConfig, now time.Duration) {
	for _, name := range asked {
		t := c.topics[name]
		if t == nil {
			continue
		}
		answer, answered := answers[name]
		config := partition.TopicConfig{
			RetentionTime: answer.RetentionTime, RetentionBytes: answer.RetentionBytes, Compacted: answer.Compacted, Timestamps: partition.CreateTime,
		}
		if answer.AppendTime {
			config.Timestamps = partition.LogAppendTime
		}
		t.settings.Update(config, answered, c.settings.Refresh, now)
		for _, l := range t.logs {
			l.state.Configured(t.settings.Config)
		}
	}
}

// byLeader returns the logs to look up at each broker, those of a topic together and in order.
func (c *cluster) byLeader(denied map[string]bool) map[int32][]*log {
	logs := map[int32][]*log{}
	for _, t := range c.topics {
		if !t.allowed(denied) || t.hidden {
			continue
		}
		for _, number := range slices.Sorted(maps.Keys(t.logs)) {
			if l := t.logs[number]; l.leader != noBroker {
				logs[l.leader] = append(logs[l.leader], l)
			}
		}
	}
	return logs
}

// limitSeries reports whether the commits have just become too many to have a series
// each. It goes back only when they are well below, so that series do not come and go.
func (c *cluster) limitSeries() (exceeded bool) {
	limit, was := c.maxSeries, c.perTopic
	if was {
		limit = limit / 10 * 9
	}
	c.perTopic = !c.config.PartitionTag || c.commits > limit
	return c.perTopic && !was
}

// summed reports whether group-lag is per topic now, which does not wait for the round to end.
func (c *cluster) summed() bool { return c.perTopic || c.commits > c.maxSeries }

// groupsInOrder returns the groups by their names. The list may be read without the lock, since a change makes a new one.
func (c *cluster) groupsInOrder() []*group {
	if c.ordered == nil {
		c.ordered = slices.SortedFunc(maps.Values(c.groups), func(a, b *group) int { return cmp.Compare(a.id, b.id) })
	}
	return c.ordered
}
