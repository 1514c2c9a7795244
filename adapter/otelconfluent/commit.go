//go:build cgo

package otelconfluent

import (
	"context"
	"errors"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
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
	began := time.Now()
	committed, err := commit()
	// The client's own errors, such as having nothing to commit, have negative codes.
	if refusal, _ := errors.AsType[kafka.Error](err); err == nil || refusal.Code() > 0 {
		c.instruments.Rebalance.Committed(context.Background(), time.Since(began))
	}
	return committed, err
}
