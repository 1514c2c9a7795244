//go:build cgo

package otelconfluent

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// Commit is [kafka.Consumer.Commit], and times the request.
func (c *Consumer) Commit() ([]kafka.TopicPartition, error) { return c.timeCommit(c.Consumer.Commit) }

// CommitMessage is [kafka.Consumer.CommitMessage], and times the request.
func (c *Consumer) CommitMessage(m *kafka.Message) ([]kafka.TopicPartition, error) {
	return c.timeCommit(func() ([]kafka.TopicPartition, error) { return c.Consumer.CommitMessage(m) })
}

// CommitOffsets is [kafka.Consumer.CommitOffsets], and times the request.
func (c *Consumer) CommitOffsets(offsets []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
	return c.timeCommit(func() ([]kafka.TopicPartition, error) { return c.Consumer.CommitOffsets(offsets) })
}

func (c *Consumer) timeCommit(commit func() ([]kafka.TopicPartition, error)) ([]kafka.TopicPartition, error) {
	c.commitsOffsets.Store(true)
	c.assignment.beforeCommit()
	operation, began := c.instruments.Messaging.Commit(context.Background()), time.Now()
	var committed []kafka.TopicPartition
	var err error
	_ = c.instruments.Signs.Commits.Do(func() error { // err has the outcome.
		if committed, err = commit(); nothingToCommit(err) {
			return nil
		}
		return err
	})
	// The client's own errors, such as having nothing to commit, have negative codes.
	if err == nil || codeOf(err) > 0 {
		c.instruments.Rebalance.Committed(context.Background(), time.Since(began))
	}
	if outcome := c.commitEnded(committed, err); !nothingToCommit(outcome) {
		operation.End(outcome)
	}
	return committed, err
}

// commitEnded takes a commit that some partitions refuse for one that failed, and returns that outcome.
func (c *Consumer) commitEnded(partitions []kafka.TopicPartition, err error) error {
	for _, p := range partitions {
		if err == nil && !nothingToCommit(p.Error) {
			err = p.Error
		}
	}
	if !nothingToCommit(err) {
		c.instruments.Rebalance.CommitEnded(err)
	}
	return err
}

func nothingToCommit(err error) bool { return codeOf(err) == kafka.ErrNoOffset }

// GetConsumerGroupMetadata is [kafka.Consumer.GetConsumerGroupMetadata].
func (c *Consumer) GetConsumerGroupMetadata() (*kafka.ConsumerGroupMetadata, error) {
	c.commitsOffsets.Store(true) // Its one use is to commit in a transaction.
	c.assignment.beforeCommit()
	return c.Consumer.GetConsumerGroupMetadata()
}

func (c *Consumer) usesGroup() bool { return c.subscribed.Load() || c.commitsOffsets.Load() }

// commits looks up the group's commits, unless the consumer has no use for its group.
func (c *Consumer) commits(ctx context.Context, partitions []fetch.TopicPartition) (map[fetch.TopicPartition]fetch.Offset, error) {
	if !c.usesGroup() {
		return nil, nil
	}
	wanted := make([]kafka.TopicPartition, len(partitions))
	for i, tp := range partitions {
		wanted[i] = kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition}
	}
	return c.cluster.committed(ctx, wanted)
}
