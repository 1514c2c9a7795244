package otelsarama

import (
	"context"
	"errors"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// NewConsumerGroup is [sarama.NewConsumerGroup], and reports lag and lead, commits, rebalances and
// what goes through [Process], until it is closed. It does not change cfg.
//
// Its background look-ups have connections of their own, with cfg's credentials: one to each broker
// that leads an owned partition, and at most two more, for metadata and the coordinator.
func NewConsumerGroup(addrs []string, groupID string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.ConsumerGroup, error) {
	m, err := newMonitor(cfg, opts)
	if err != nil {
		return nil, err
	}
	inner, err := sarama.NewConsumerGroup(addrs, groupID, m.intercept(true))
	if err != nil {
		return nil, err
	}
	if err := m.start(addrs, groupID); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return &group{inner, m, m}, nil
}

// NewConsumerGroupFromClient is [sarama.NewConsumerGroupFromClient], with the metrics and the
// connections of [NewConsumerGroup]. It relays messages, and closing the group leaves client open.
func NewConsumerGroupFromClient(groupID string, client sarama.Client, opts ...otelkafka.Option) (sarama.ConsumerGroup, error) {
	if config.IsNil(client) {
		return nil, errors.New("otelsarama: the client is nil")
	}
	inner, err := sarama.NewConsumerGroupFromClient(groupID, client)
	if err != nil {
		return nil, err
	}
	g, err := WrapConsumerGroup(inner, addresses(client), groupID, client.Config(), opts...)
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return g, nil
}

// addresses returns the brokers that client knows, or else one of its seeds.
func addresses(client sarama.Client) (addrs []string) {
	for _, broker := range client.Brokers() {
		addrs = append(addrs, broker.Addr())
	}
	if len(addrs) > 0 {
		return addrs
	}
	if seed := client.LeastLoadedBroker(); seed != nil {
		return []string{seed.Addr()}
	}
	return nil
}

// WrapConsumerGroup adds the metrics and the connections of [NewConsumerGroup] to a group that is
// already built, given the arguments that it was built with. It relays messages. Without addrs
// there are no look-ups, so there is no lead, and lag stops growing when sarama's buffer is full.
func WrapConsumerGroup(g sarama.ConsumerGroup, addrs []string, groupID string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.ConsumerGroup, error) {
	if config.IsNil(g) {
		return nil, errors.New("otelsarama: the consumer group is nil")
	}
	m, err := NewMonitor(addrs, groupID, cfg, opts...)
	if err != nil {
		return nil, err
	}
	return &group{g, m, m}, nil
}

type group struct {
	sarama.ConsumerGroup
	Processor
	monitor *Monitor
}

func (g *group) Consume(ctx context.Context, topics []string, h sarama.ConsumerGroupHandler) error {
	m := g.monitor
	m.loop.caller.Note(0)
	defer m.loop.enter(ctx, topics)()
	m.wantCommits(true)
	// After the first, cooperative rebalances happen unseen inside Consume.
	if h == nil || m.cooperative() {
		return g.ConsumerGroup.Consume(ctx, topics, m.WrapHandler(h))
	}
	if ctx.Err() == nil {
		m.instruments.Rebalance.RebalanceBegan()
	}
	err := g.ConsumerGroup.Consume(ctx, topics, m.WrapHandler(h))
	// These count only if Setup was not reached.
	if ctx.Err() != nil || errors.Is(err, sarama.ErrClosedConsumerGroup) {
		m.instruments.Rebalance.RebalanceAbandoned()
	} else if err != nil {
		m.instruments.Rebalance.RebalanceFailed()
	}
	return err
}

func (g *group) Close() error {
	g.monitor.instruments.Fetch.Settle()
	defer g.monitor.close()
	return g.ConsumerGroup.Close()
}
