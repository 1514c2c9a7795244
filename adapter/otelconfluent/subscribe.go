//go:build cgo

package otelconfluent

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// assignDelay gives the client time to apply an assignment, which it does
// after the callback. If it is too short, the next refresh catches up.
const assignDelay = 10 * time.Millisecond

// Subscribe is [kafka.Consumer.Subscribe], and times the callback.
func (c *Consumer) Subscribe(topic string, callback kafka.RebalanceCb) error {
	return c.SubscribeTopics([]string{topic}, callback)
}

// SubscribeTopics is [kafka.Consumer.SubscribeTopics], and times the callback.
func (c *Consumer) SubscribeTopics(topics []string, callback kafka.RebalanceCb) error {
	// With the events channel, a callback would take events from the
	// application. Under Poll, one that assigns nothing changes nothing.
	if callback == nil && c.assignment.eventsChannel {
		return c.Consumer.SubscribeTopics(topics, nil)
	}
	if err := c.Consumer.SubscribeTopics(topics, c.timed(callback)); err != nil {
		return err
	}
	c.subscribed.Store(true)
	c.subscription.set(topics)
	c.rebalanceBegan()
	return nil
}

// Unsubscribe is [kafka.Consumer.Unsubscribe].
func (c *Consumer) Unsubscribe() error {
	err := c.Consumer.Unsubscribe()
	if err == nil {
		c.subscribed.Store(false)
		c.subscription.set(nil)
		c.instruments.Rebalance.RebalanceAbandoned()
	}
	return err
}

func (c *Consumer) timed(callback kafka.RebalanceCb) kafka.RebalanceCb {
	return func(handle *kafka.Consumer, event kafka.Event) error {
		c.rebalances.Add(1)
		// Close can hang if librdkafka ends the group while it answers an older rebalance, and the least
		// delay here makes that likelier: https://github.com/confluentinc/librdkafka/issues/4884
		if callback == nil && c.closing.Load() {
			return nil
		}
		c.subscription.serve()
		kind := c.rebalancing(handle, event)
		defer func() { time.AfterFunc(assignDelay, c.instruments.Fetch.Refresh) }()
		if kind != rebalance.Assigned {
			defer c.rebalanceBegan()
		}
		if callback == nil {
			return nil
		}
		return c.instruments.Rebalance.Do(context.Background(), kind, func(context.Context) error { return callback(handle, event) })
	}
}

// rebalanceBegan is for the eager protocol, the only one in which a revoke
// marks the start of every rebalance. The revoke that follows Unsubscribe marks none.
func (c *Consumer) rebalanceBegan() {
	if c.assignment.eager && c.subscribed.Load() {
		c.instruments.Rebalance.RebalanceBegan()
	}
}

// rebalancing must come before the application's callback, whose Unassign
// would clear the sign of a loss.
func (c *Consumer) rebalancing(handle *kafka.Consumer, event kafka.Event) rebalance.Callback {
	if assigned, ok := event.(kafka.AssignedPartitions); ok {
		c.instruments.Rebalance.RebalanceEnded(context.Background())
		c.restart(assigned.Partitions)
		return rebalance.Assigned
	}
	if handle.AssignmentLost() {
		return rebalance.Lost
	}
	return rebalance.Revoked
}

// restart forgets partitions that are assigned anew.
func (c *Consumer) restart(partitions []kafka.TopicPartition) {
	names := make([]fetch.TopicPartition, len(partitions))
	for i, p := range partitions {
		names[i] = nameOf(p)
	}
	c.assignment.forget(names)
	c.instruments.Fetch.Revoked(names...)
}

// Assign is [kafka.Consumer.Assign].
func (c *Consumer) Assign(partitions []kafka.TopicPartition) error {
	return c.assigned(partitions, c.Consumer.Assign(partitions))
}

// IncrementalAssign is [kafka.Consumer.IncrementalAssign].
func (c *Consumer) IncrementalAssign(partitions []kafka.TopicPartition) error {
	return c.assigned(partitions, c.Consumer.IncrementalAssign(partitions))
}

func (c *Consumer) assigned(partitions []kafka.TopicPartition, err error) error {
	if err == nil {
		c.restart(partitions)
		c.instruments.Fetch.Refresh()
	}
	return err
}
