//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// pollMs is how often a peek checks its deadline.
const pollMs = 20

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	result, err := askBroker(ctx, c, controller, names[0], func(admin *kafka.AdminClient, limit timeout) (kafka.DescribeTopicsResult, error) {
		return admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names), limit)
	})
	if err != nil {
		return nil, err
	}
	var topics []fetch.Topic
	var failure consumer.Failure
	for _, t := range result.TopicDescriptions {
		topic := fetch.Topic{Name: t.Name, Missing: failure.NoteTopic(t.Name, int16(t.Error.Code()), t.Error), Leaders: map[int32]int32{}}
		binary.BigEndian.PutUint64(topic.ID[:8], uint64(t.TopicID.GetMostSignificantBits()))
		binary.BigEndian.PutUint64(topic.ID[8:], uint64(t.TopicID.GetLeastSignificantBits()))
		for _, p := range t.Partitions {
			if p.Leader != nil {
				topic.Leaders[int32(p.Partition)] = int32(p.Leader.ID)
			}
		}
		topics = append(topics, topic)
	}
	return topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	isolation := kafka.IsolationLevelReadUncommitted
	if c.readCommitted {
		isolation = kafka.IsolationLevelReadCommitted
	}
	return consumer.Bounds(func(timestamp int64) (consumer.Offsets, error) {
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
	commits, err := ask(c, func(h *handle) ([]kafka.TopicPartition, error) {
		return h.Committed(partitions, millisLeft(ctx))
	})
	var list consumer.OffsetList
	for _, p := range commits {
		failure, _ := errors.AsType[kafka.Error](p.Error)
		list.Add(*p.Topic, p.Partition, int64(p.Offset), int16(failure.Code()), failure)
	}
	return list.Offsets, cmp.Or(err, list.Err())
}

// peek consumes each partition up to its first record or its end, since the
// client cannot make a single Fetch.
func (c *cluster) peek(ctx context.Context, _ int32, reads []fetch.Read) (peeks []fetch.Peek, err error) {
	h, err := c.borrowAlone()
	if err != nil {
		return nil, err
	}
	defer c.giveBack(h)
	var partitions []kafka.TopicPartition
	open := map[fetch.TopicPartition]bool{}
	for _, read := range reads[:min(len(reads), peekBudget/peekSize)] {
		partitions = append(partitions, kafka.TopicPartition{Topic: &read.Topic, Partition: read.Partition, Offset: kafka.Offset(read.Offset)})
		open[read.TopicPartition] = true
	}
	if err := h.Assign(partitions); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, h.Unassign()) }()

	for len(open) > 0 && ctx.Err() == nil {
		var peek fetch.Peek
		var at kafka.TopicPartition
		switch event := h.Poll(pollMs).(type) {
		case *kafka.Message:
			at, peek.Found, peek.Timestamp = event.TopicPartition, true, event.Timestamp
		case kafka.PartitionEOF:
			at, peek.Next = kafka.TopicPartition{Topic: event.Topic, Partition: event.Partition}, fetch.At(int64(event.Offset))
		case kafka.Error:
			if event.Code() == kafka.ErrAutoOffsetReset {
				return peeks, nil // The log start has moved, which the next refresh shows.
			}
			err = fmt.Errorf("fetch: %w", eventError{event})
		}
		if peek.TopicPartition = nameOf(at); open[peek.TopicPartition] && at.Error == nil {
			delete(open, peek.TopicPartition)
			peeks = append(peeks, peek)
			err = h.IncrementalUnassign([]kafka.TopicPartition{at})
		}
	}
	return peeks, cmp.Or(err, ctx.Err())
}

func (c *cluster) retention(ctx context.Context, topics []string) (map[string]time.Duration, error) {
	resources := make([]kafka.ConfigResource, len(topics))
	for i, topic := range topics {
		resources[i] = kafka.ConfigResource{Type: kafka.ResourceTopic, Name: topic}
	}
	results, err := askBroker(ctx, c, controller, topics[0], func(admin *kafka.AdminClient, limit timeout) ([]kafka.ConfigResourceResult, error) {
		return admin.DescribeConfigs(ctx, resources, limit)
	})
	var retentions consumer.Retentions
	for _, topic := range results {
		settings := map[string]string{}
		for _, key := range consumer.RetentionKeys() {
			settings[key] = topic.Config[key].Value
		}
		retentions.Add(topic.Name, int16(topic.Error.Code()), topic.Error, settings)
	}
	return retentions.ByTopic, cmp.Or(err, retentions.Err())
}
