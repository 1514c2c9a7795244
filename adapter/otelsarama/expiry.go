package otelsarama

import (
	"context"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// commits keeps the group's committed offsets from around a rebalance. When
// one is out of range, sarama starts at the initial offset without saying
// which it was, and only the coordinator can tell what has expired.
type commits struct {
	mu      sync.Mutex
	wanted  bool
	answers [2]consumer.Offsets // the latest first
}

// want has the offsets looked up again. With fresh, older answers are dropped.
func (c *commits) want(fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted = true; fresh {
		c.answers = [2]consumer.Offsets{}
	}
}

// before returns the latest commit below the first offset that sarama has
// fetched. A higher one is from after the application went on.
func (c *commits) before(tp fetch.TopicPartition, first int64) fetch.Offset {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, answer := range c.answers {
		if offset, known := answer[tp].Value(); known && offset < first && !c.wanted {
			return answer[tp]
		}
	}
	return fetch.Offset{}
}

func (c *commits) lookUp(ctx context.Context, cluster *cluster, group string) (changed bool, _ error) {
	c.mu.Lock()
	wanted := c.wanted
	c.wanted = false
	c.mu.Unlock()
	if !wanted {
		return false, nil
	}
	answer, err := cluster.committed(ctx, group)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.answers = [2]consumer.Offsets{answer, c.answers[0]}
	}
	return err == nil, err
}

func (c *cluster) committed(ctx context.Context, group string) (consumer.Offsets, error) {
	found, err := consumer.AskAny(ctx, c.brokers, call((*sarama.Broker).FindCoordinator, func() *sarama.FindCoordinatorRequest {
		return &sarama.FindCoordinatorRequest{CoordinatorKey: group}
	}))
	if err != nil || found.Err != sarama.ErrNoError {
		return nil, err // The application's own join reports a coordinator that is missing.
	}
	resp, err := consumer.AskAddress(ctx, c.brokers, found.Coordinator.Addr(), call((*sarama.Broker).FetchOffset, func() *sarama.OffsetFetchRequest {
		return &sarama.OffsetFetchRequest{Version: 2, ConsumerGroup: group} // the first that gives every partition
	}))
	if err != nil {
		return nil, err
	}
	var list consumer.OffsetList
	for topic, partitions := range resp.Blocks {
		for partition, block := range partitions {
			list.Add(topic, partition, block.Offset, int16(block.Err), block.Err)
		}
	}
	return list.Offsets, list.Err()
}
