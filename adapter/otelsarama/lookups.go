package otelsarama

import (
	"context"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/tasks"
)

// cluster makes look-ups on connections of its own. On the application's, a
// look-up waits behind the long poll.
type cluster struct {
	cfg           sarama.Config
	readCommitted bool
	brokers       *consumer.Brokers[*connection]
}

// connection is a connection to one broker, which serves one look-up at a time.
type connection struct {
	*sarama.Broker
	cfg sarama.Config
}

func newCluster(addrs []string, cfg sarama.Config) *cluster {
	// Sarama takes no context, so its timeouts are the deadline.
	cfg.Net.DialTimeout, cfg.Net.ReadTimeout, cfg.Net.WriteTimeout = tasks.Deadline, tasks.Deadline, tasks.Deadline
	open := func(_ context.Context, address string) (*connection, error) {
		conn := &connection{sarama.NewBroker(address), cfg}         // Open may write to its Config.
		conn.cfg.MetricRegistry = sarama.NewConfig().MetricRegistry // The application's must not count our requests.
		return conn, conn.Open(&conn.cfg)
	}
	return &cluster{cfg, cfg.Consumer.IsolationLevel == sarama.ReadCommitted, consumer.NewBrokers(addrs, open)}
}

// call adapts a method of a connection. The request is made for each try,
// since sarama writes the negotiated version to it.
func call[Q, R any](method func(*connection, Q) (R, error), request func() Q) consumer.Request[*connection, R] {
	return func(_ context.Context, conn *connection) (R, error) { return method(conn, request()) }
}

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, call((*connection).GetMetadata, func() *sarama.MetadataRequest {
		req := sarama.NewMetadataRequest(c.cfg.Version, names)
		if req.Version < 4 {
			req.Topics = nil // These versions create any topic that they name.
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	addresses := map[int32]string{}
	for _, broker := range resp.Brokers {
		addresses[broker.ID()] = broker.Addr()
	}
	c.brokers.Learn(addresses)

	var topics []fetch.Topic
	var failure consumer.Failure
	for _, t := range resp.Topics {
		if _, asked := slices.BinarySearch(names, t.Name); !asked { // The names are sorted.
			continue
		}
		topic := fetch.Topic{Name: t.Name, ID: t.Uuid, Leaders: map[int32]int32{}}
		topic.Missing = failure.NoteTopic(t.Name, int16(t.Err), t.Err)
		for _, p := range t.Partitions {
			topic.Leaders[p.ID] = p.Leader
		}
		topics = append(topics, topic)
	}
	return topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	return consumer.Bounds(c.readCommitted, func(timestamp int64, readCommitted bool) (consumer.Offsets, error) {
		resp, err := consumer.Ask(ctx, c.brokers, broker, call((*connection).GetAvailableOffsets, func() *sarama.OffsetRequest {
			req := sarama.NewOffsetRequest(c.cfg.Version)
			req.IsolationLevel = sarama.IsolationLevel(consumer.Isolation(readCommitted))
			for _, tp := range partitions {
				req.AddBlock(tp.Topic, tp.Partition, timestamp, 1)
			}
			return req
		}))
		if err != nil {
			return nil, err
		}
		var list consumer.OffsetList
		for _, tp := range partitions {
			if block := resp.GetBlock(tp.Topic, tp.Partition); block != nil && len(block.Offsets) > 0 {
				list.Add(tp.Topic, tp.Partition, block.Offsets[0], int16(block.Err), block.Err)
			}
		}
		return list.Offsets, list.Err()
	})
}

func (c *cluster) configs(ctx context.Context, topics []string) (map[string]fetch.TopicConfig, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, call((*connection).DescribeConfigs, func() *sarama.DescribeConfigsRequest {
		req := new(sarama.DescribeConfigsRequest)
		if c.cfg.Version.IsAtLeast(sarama.V1_1_0_0) {
			req.Version = 1 // Kafka 4 has no version 0.
		}
		for _, topic := range topics {
			req.Resources = append(req.Resources, &sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: consumer.ConfigKeys()})
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	var configs consumer.Configs
	for _, topic := range resp.Resources {
		settings := map[string]string{}
		for _, setting := range topic.Configs {
			settings[setting.Name] = setting.Value
		}
		configs.Add(topic.Name, topic.ErrorCode, sarama.KError(topic.ErrorCode), settings)
	}
	return configs.ByTopic, configs.Err()
}
