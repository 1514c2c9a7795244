package otelkgo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Client is a franz-go client that reports metrics until it is closed.
//
// A group consumer may also be used through the embedded client. Without a
// group, franz-go does not expose positions, so polls, seeks and changes of
// partitions must go through the Client.
type Client struct {
	*kgo.Client
	observer *observer
	opts     []kgo.Opt
}

// NewClient is [kgo.NewClient] with metrics. A client that consumes reports lag and lead, polls,
// fetches, commits, rebalances and what goes through [Client.Process]. One that produces reports
// the records that are sent, failed or pending, its requests, batches and transactions.
//
// A consumer's background look-ups have connections of their own, with the client's credentials:
// one to each broker that leads an owned partition, and at most two more, for metadata and the
// coordinator. Producing adds none.
func NewClient(kopts []kgo.Opt, opts ...otelkafka.Option) (*Client, error) {
	return build(kopts, opts, kgo.NewClient)
}

// Instrument adds metrics to a client that is already built, and opens the same connections as
// [NewClient]. They end when that client is closed. It misses what only hooks can see, which is
// fetches, whole rebalances, and all output with its spans, so prefer [NewClient] where you can.
func Instrument(cl *kgo.Client, opts ...otelkafka.Option) (*Client, error) {
	if cl == nil {
		return nil, errors.New("otelkgo: the client is nil")
	}
	cfg, err := config.New(opts)
	if err != nil {
		return nil, fmt.Errorf("otelkgo: %w", err)
	}
	o := newObserver()
	if _, taken := observers.LoadOrStore(cl, o); taken {
		return nil, errors.New("otelkgo: the client is already instrumented")
	}
	if err := o.start(cl, cfg); err != nil {
		return nil, err
	}
	context.AfterFunc(cl.Context(), func() { o.close(cl) })
	return &Client{cl, o, cl.Opts()}, nil
}

func build(kopts []kgo.Opt, opts []otelkafka.Option, newClient func(...kgo.Opt) (*kgo.Client, error)) (*Client, error) {
	cfg, err := config.New(opts)
	if err != nil {
		return nil, fmt.Errorf("otelkgo: %w", err)
	}
	if i := slices.Index(kopts, nil); i >= 0 {
		return nil, fmt.Errorf("otelkgo: kopts[%d] is nil", i)
	}
	o := newObserver()
	o.hooked.Store(true)
	// Of two such options the later counts, which is then the application's.
	all := slices.Concat([]kgo.Opt{kgo.OnOffsetsFetched(o.offsetsFetched)}, kopts)
	if kgo.ValidateOpts(append(slices.Clip(all), AutoCommitCallback(nil))...) == nil { // Only a consumer group may have that.
		if theirs, readable := autoCommitCallbackIn(kopts); readable {
			all = append(all, AutoCommitCallback(theirs))
		}
	}
	cl, err := newClient(append(all, kgo.WithHooks(&hooks{observer: o, producerHooks: producerHooks{observer: o}}))...)
	if err != nil {
		return nil, err
	}
	if err := o.start(cl, cfg); err != nil {
		cl.Close()
		return nil, err
	}
	return &Client{cl, o, kopts}, nil
}

// Opts returns the options that the client was built with, without ours.
func (c *Client) Opts() []kgo.Opt { return c.opts }

// Close closes the client, and then its metrics.
func (c *Client) Close() {
	c.observer.settle()
	defer c.observer.close(c.Client)
	c.Client.Close()
}

// CloseAllowingRebalance is [kgo.Client.CloseAllowingRebalance], and closes the metrics.
func (c *Client) CloseAllowingRebalance() {
	c.observer.settle()
	defer c.observer.close(c.Client)
	c.Client.CloseAllowingRebalance()
}

// LeaveGroup is [kgo.Client.LeaveGroup].
func (c *Client) LeaveGroup() {
	defer c.observer.signal(leaveCalled)
	c.Client.LeaveGroup()
}

// LeaveGroupContext is [kgo.Client.LeaveGroupContext].
func (c *Client) LeaveGroupContext(ctx context.Context) error {
	defer c.observer.signal(leaveCalled)
	return c.Client.LeaveGroupContext(ctx)
}

// UpdateSeedBrokers is [kgo.Client.UpdateSeedBrokers], for the look-ups too.
func (c *Client) UpdateSeedBrokers(addrs ...string) error {
	if err := c.Client.UpdateSeedBrokers(addrs...); err != nil {
		return err
	}
	c.observer.cluster.reseed(addrs)
	return nil
}
