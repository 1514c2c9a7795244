package fetch

import (
	"context"
	"maps"
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const configsTask = "read the topics' retention, for records-lead-time"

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
			t.settings.Update(config, answered, r.interval, c.set.Now())
		}
	})
	c.eachPartition(func(p *ownedPartition) {
		if topics[p.Topic] != nil {
			p.state.Configured(p.topic.settings.Config)
		}
	})
}
