package otelsarama

import (
	"context"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// commits keeps the group's committed offsets from around a rebalance. Sarama
// shows none during Setup. And when one is out of range, it starts at the
// initial offset without saying which it was, so only the coordinator can tell
// what has expired.
type commits struct {
	mu sync.Mutex

	// wanted counts the calls of want. asked and answered are what it was when
	// the latest look-up began, and when the latest one that succeeded did.
	wanted, asked, answered int

	answers [2]consumer.Offsets // the latest first
}

// want has the offsets looked up again. With fresh, older answers are dropped.
func (c *commits) want(fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wanted++
	if fresh {
		c.answers = [2]consumer.Offsets{}
	}
}

// current returns the commit, which is unknown if there is none, once the latest want has had its answer.
func (c *commits) current(tp fetch.TopicPartition) (_ fetch.Offset, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answers[0][tp], c.answered == c.wanted
}

// describe adds the commit that a partition began at to its claim. If sarama has begun
// elsewhere than the answer says, that may be from before a cooperative rebalance.
func (c *commits) describe(claim *fetch.Claim, initial bool) {
	commit, answered := c.current(claim.TopicPartition)
	if none := (commit == fetch.Offset{}); answered && (none && initial || commit == claim.Origin) {
		claim.LastCommit, claim.NoCommit, claim.CommitIsOld = commit, none, true
	}
}

// before returns the latest commit below the first offset that sarama has
// fetched. A higher one is from after the application went on.
func (c *commits) before(tp fetch.TopicPartition, first int64) fetch.Offset {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, answer := range c.answers {
		if offset, known := answer[tp].Value(); known && offset < first && c.asked == c.wanted {
			return answer[tp]
		}
	}
	return fetch.Offset{}
}

// lookUp asks until the latest want has an answer.
func (c *commits) lookUp(ctx context.Context, cluster *cluster, group string) (changed bool, _ error) {
	c.mu.Lock()
	c.asked = c.wanted
	asked, upToDate := c.asked, c.answered == c.wanted
	c.mu.Unlock()
	if upToDate {
		return false, nil
	}
	answer, err := cluster.committed(ctx, group)
	if err != nil {
		return false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers, c.answered = [2]consumer.Offsets{answer, c.answers[0]}, asked
	return true, nil
}

func (c *cluster) committed(ctx context.Context, group string) (consumer.Offsets, error) {
	find := func(ctx context.Context) (address string, _ error) {
		found, err := consumer.AskAny(ctx, c.brokers, func(_ context.Context, conn *connection) (*sarama.FindCoordinatorResponse, error) {
			return conn.FindCoordinator(&sarama.FindCoordinatorRequest{Version: conn.version(coordinatorRequest), CoordinatorKey: group})
		})
		if err != nil {
			return "", err
		}
		var failure consumer.Failure
		if failure.NoteGroup(group, int16(found.Err), found.Err) {
			return "", failure.Err()
		}
		return found.Coordinator.Addr(), nil
	}
	return c.coordinator.Commits(ctx, find, func(address string) (consumer.Offsets, error) { return c.committedAt(ctx, address, group) })
}

func (c *cluster) committedAt(ctx context.Context, coordinator, group string) (consumer.Offsets, error) {
	var list consumer.OffsetList
	resp, err := consumer.AskAddress(ctx, c.brokers, coordinator, func(_ context.Context, conn *connection) (*sarama.OffsetFetchResponse, error) {
		return conn.FetchOffset(&sarama.OffsetFetchRequest{Version: conn.version(commitsRequest), ConsumerGroup: group})
	})
	if err != nil {
		return nil, err
	}
	// A response with an error has no partitions, which would read as no commits. A group that is yet to be made has none.
	if resp.Err != sarama.ErrGroupIDNotFound && list.NoteGroup(group, int16(resp.Err), resp.Err) {
		return nil, list.Err()
	}
	for topic, partitions := range resp.Blocks {
		for partition, block := range partitions {
			list.Add(topic, partition, block.Offset, int16(block.Err), block.Err)
		}
	}
	return list.Offsets, list.Err()
}
