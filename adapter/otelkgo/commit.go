package otelkgo

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type commitCallback = func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error)

// counting begins a commit. It returns a callback that counts the outcome, and then calls next if there is one.
func (o *observer) counting(next commitCallback) commitCallback {
	end := o.outcomes.call()
	return func(cl *kgo.Client, req *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
		end()
		o.commitEnded(cmp.Or(err, refusal(resp)))
		if next != nil {
			next(cl, req, resp, err)
		}
	}
}

func refusal(resp *kmsg.OffsetCommitResponse) (err error) {
	if resp == nil {
		return nil
	}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return err
}

// commitEnded leaves out a commit that was cancelled, as each is when a later one replaces it.
func (o *observer) commitEnded(err error) {
	if !o.started() || o.group == nil || errors.Is(err, context.Canceled) {
		return
	}
	o.outcomes.mu.Lock()
	defer o.outcomes.mu.Unlock()
	if o.outcomes.missed {
		o.instruments.Rebalance.CommitEndedUncounted(err)
	} else {
		o.instruments.Rebalance.CommitEnded(err)
	}
}

// watchCommits is for a group consumer.
func (o *observer) watchCommits(cl *kgo.Client) {
	automatic := !option[bool](cl, kgo.DisableAutoCommit) && option[string](cl, kgo.TransactionalID) == ""
	o.outcomes.mu.Lock()
	defer o.outcomes.mu.Unlock()
	o.outcomes.automatic, o.outcomes.kip848 = automatic, option[bool](cl, kgo.ServerSideBalancer)
	o.outcomes.missed = automatic && !counts(option[commitCallback](cl, kgo.AutoCommitCallback))
}

// measured times and counts a commit that the application waits for.
func (c *Client) measured(ctx context.Context, commit func(ctx context.Context) error) error {
	defer c.observer.outcomes.call()()
	operation := c.observer.all.Messaging.Commit(ctx)
	err := c.observer.all.Signs.Commits.Do(func() error { return commit(ctx) })
	operation.End(err)
	c.observer.commitEnded(err)
	return err
}

// CommitRecords is [kgo.Client.CommitRecords], and counts a failure.
func (c *Client) CommitRecords(ctx context.Context, rs ...*kgo.Record) error {
	return c.measured(ctx, func(ctx context.Context) error { return c.Client.CommitRecords(ctx, rs...) })
}

// CommitUncommittedOffsets is [kgo.Client.CommitUncommittedOffsets], and counts a failure.
func (c *Client) CommitUncommittedOffsets(ctx context.Context) error {
	return c.measured(ctx, c.Client.CommitUncommittedOffsets)
}

// CommitMarkedOffsets is [kgo.Client.CommitMarkedOffsets], and counts a failure.
func (c *Client) CommitMarkedOffsets(ctx context.Context) error {
	return c.measured(ctx, c.Client.CommitMarkedOffsets)
}

// CommitOffsets is [kgo.Client.CommitOffsets], and counts a failure.
func (c *Client) CommitOffsets(
	ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset,
	onDone func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error),
) {
	c.Client.CommitOffsets(ctx, offsets, c.observer.counting(onDone))
}

// CommitOffsetsSync is [kgo.Client.CommitOffsetsSync], and counts a failure.
func (c *Client) CommitOffsetsSync(
	ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset,
	onDone func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error),
) {
	_ = c.observer.all.Signs.Commits.Do(func() error { // onDone has the outcome.
		c.Client.CommitOffsetsSync(ctx, offsets, c.observer.counting(onDone))
		return nil
	})
}
