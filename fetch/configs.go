package fetch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const (
	// configRefreshes is for how many refreshes a topic's settings are kept.
	configRefreshes = 60

	// configTries is how many look-ups in a row may fail before they are unknown.
	configTries = 3

	configsTask = "read the topics' retention, for records-lead-time"
)

// topicConfig is the refresher's part of a topic.
type topicConfig struct {
	config    partition.TopicConfig
	configDue time.Duration // when to ask again
	failures  int           // in a row
}

func timestampType(appendTime bool) partition.TimestampType {
	if appendTime {
		return partition.LogAppendTime
	}
	return partition.CreateTime
}

// askConfigs looks up the topics whose settings are new or old, in one request.
func (r *refresher) askConfigs(topics map[string]*topic) {
	if r.source.Configs == nil && r.source.Retention == nil || len(topics) == 0 {
		return
	}
	r.runner.Go(configsTask, func(ctx context.Context) error {
		answers := map[string]partition.TopicConfig{}
		defer r.applyConfigs(topics, answers) // A panic is a failure too.
		return r.readConfigs(ctx, slices.Sorted(maps.Keys(topics)), answers)
	})
}

func (r *refresher) readConfigs(ctx context.Context, names []string, into map[string]partition.TopicConfig) error {
	if r.source.Configs == nil {
		times, err := r.source.Retention(ctx, names)
		for name, retention := range times {
			into[name] = partition.TopicConfig{RetentionTime: retention}
		}
		return err
	}
	configs, err := r.source.Configs(ctx, names)
	for name, c := range configs {
		into[name] = partition.TopicConfig{
			RetentionTime: c.RetentionTime, RetentionBytes: c.RetentionBytes, Compacted: c.Compacted, Timestamps: timestampType(c.AppendTime),
		}
	}
	return err
}

func (r *refresher) applyConfigs(topics map[string]*topic, answers map[string]partition.TopicConfig) {
	c := r.consumer
	c.locked(func() {
		for name, t := range topics {
			config, answered := answers[name]
			t.configDue = c.set.Now() + time.Duration(t.update(config, answered))*r.interval - r.interval/2
		}
	})
	c.eachPartition(func(p *ownedPartition) {
		if topics[p.Topic] != nil {
			p.state.Configured(p.topic.config)
		}
	})
}

// update takes the result of a look-up, and returns the number of refreshes until the next.
func (t *topicConfig) update(config partition.TopicConfig, answered bool) (refreshes int) {
	if answered {
		t.config, t.failures = config, 0
		return configRefreshes
	}
	t.failures++
	if t.failures >= configTries {
		t.config = partition.TopicConfig{}
	}
	return min(1<<min(t.failures-1, 8), configRefreshes)
}
