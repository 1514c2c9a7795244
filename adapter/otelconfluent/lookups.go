//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	return consumer.Bounds(c.readCommitted, func(timestamp int64, readCommitted bool) (consumer.Offsets, error) {
		isolation := kafka.IsolationLevelReadUncommitted
		if readCommitted {
			isolation = kafka.IsolationLevelReadCommitted
		}
		specs := make(map[kafka.TopicPartition]kafka.OffsetSpec, len(partitions))
		for _, tp := range partitions {
			specs[kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition}] = kafka.OffsetSpec(timestamp)
		}
		result, err := askBroker(ctx, c, broker, partitions[0].Topic, func(admin *kafka.AdminClient, limit timeout) (kafka.ListOffsetsResult, error) {
			result, err := admin.ListOffsets(ctx, specs, kafka.SetAdminIsolationLevel(isolation), limit)
			return result, cmp.Or(err, unanswered(result))
		})
		var list consumer.OffsetList
		for p, info := range result.ResultInfos {
			list.Add(*p.Topic, p.Partition, int64(info.Offset), int16(info.Error.Code()), info.Error)
		}
		return list.Offsets, cmp.Or(err, list.Err())
	})
}

var errUnanswered = errors.New("the broker did not answer")

// unanswered finds a request that failed, which ListOffsets gives as a success with no offsets.
func unanswered(result kafka.ListOffsetsResult) error {
	for _, info := range result.ResultInfos {
		if info.Offset == kafka.OffsetInvalid && info.Error.Code() == kafka.ErrNoError {
			return errUnanswered
		}
	}
	return nil
}

// committed has an unknown offset for a partition with no commit. The admin
// client's ListConsumerGroupOffsets aborts the process if the coordinator
// comes back just after the request has timed out.
func (c *cluster) committed(ctx context.Context, partitions []kafka.TopicPartition) (consumer.Offsets, error) {
	commits, err := ask(ctx, c, func(h *handle) ([]kafka.TopicPartition, error) {
		return h.Committed(partitions, millisLeft(ctx))
	})
	list := listCommits(commits)
	if failure, _ := errors.AsType[kafka.Error](err); failure.Code() == kafka.ErrGroupAuthorizationFailed {
		list.NoteGroup(c.groupID, int16(failure.Code()), failure)
		return nil, list.Err()
	}
	return list.Offsets, cmp.Or(err, list.Err())
}

func listCommits(commits []kafka.TopicPartition) (list consumer.OffsetList) {
	for _, p := range commits {
		failure, _ := errors.AsType[kafka.Error](p.Error)
		list.Add(*p.Topic, p.Partition, int64(p.Offset), int16(failure.Code()), failure)
	}
	return list
}

func (c *cluster) configs(ctx context.Context, topics []string) (map[string]fetch.TopicConfig, error) {
	resources := make([]kafka.ConfigResource, len(topics))
	for i, topic := range topics {
		resources[i] = kafka.ConfigResource{Type: kafka.ResourceTopic, Name: topic}
	}
	results, err := askBroker(ctx, c, controller, topics[0], func(admin *kafka.AdminClient, limit timeout) ([]kafka.ConfigResourceResult, error) {
		return admin.DescribeConfigs(ctx, resources, limit)
	})
	var configs consumer.Configs
	for _, topic := range results {
		settings := map[string]string{}
		for _, key := range consumer.ConfigKeys() {
			settings[key] = topic.Config[key].Value
		}
		configs.Add(topic.Name, int16(topic.Error.Code()), topic.Error, settings)
	}
	return configs.ByTopic, cmp.Or(err, configs.Err())
}
