package otelsarama

import (
	"context"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lanes"
)

// cluster makes look-ups on connections of its own. On the application's, a
// look-up waits behind the long poll.
type cluster struct {
	cfg     sarama.Config
	brokers *consumer.Brokers[*sarama.Broker]
}

func newCluster(addrs []string, cfg sarama.Config) *cluster {
	// Sarama takes no context, so its timeouts are the deadline.
	cfg.Net.DialTimeout, cfg.Net.ReadTimeout, cfg.Net.WriteTimeout = lanes.Deadline, lanes.Deadline, lanes.Deadline
	return &cluster{cfg, consumer.NewBrokers(addrs, func(_ context.Context, address string) (*sarama.Broker, error) {
		own := cfg                                             // Open may write to it.
		own.MetricRegistry = sarama.NewConfig().MetricRegistry // The application's must not count our requests.
		broker := sarama.NewBroker(address)
		return broker, broker.Open(&own)
	})}
}

// call adapts a method of sarama.Broker. The request is made for each try,
// since sarama writes the negotiated version to it.
func call[Q, R any](method func(*sarama.Broker, Q) (R, error), request func() Q) consumer.Request[*sarama.Broker, R] {
	return func(_ context.Context, broker *sarama.Broker) (R, error) { return method(broker, request()) }
}

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, call((*sarama.Broker).GetMetadata, func() *sarama.MetadataRequest {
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
	return consumer.Bounds(func(timestamp int64) (consumer.Offsets, error) {
		resp, err := consumer.Ask(ctx, c.brokers, broker, call((*sarama.Broker).GetAvailableOffsets, func() *sarama.OffsetRequest {
			req := sarama.NewOffsetRequest(c.cfg.Version)
			req.IsolationLevel = c.cfg.Consumer.IsolationLevel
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

func (c *cluster) retention(ctx context.Context, topics []string) (map[string]time.Duration, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, call((*sarama.Broker).DescribeConfigs, func() *sarama.DescribeConfigsRequest {
		req := new(sarama.DescribeConfigsRequest)
		if c.cfg.Version.IsAtLeast(sarama.V1_1_0_0) {
			req.Version = 1 // Kafka 4 has no version 0.
		}
		for _, topic := range topics {
			req.Resources = append(req.Resources, &sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: consumer.RetentionKeys()})
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	var retentions consumer.Retentions
	for _, topic := range resp.Resources {
		settings := map[string]string{}
		for _, setting := range topic.Configs {
			settings[setting.Name] = setting.Value
		}
		retentions.Add(topic.Name, topic.ErrorCode, sarama.KError(topic.ErrorCode), settings)
	}
	return retentions.ByTopic, retentions.Err()
}
