package otelkgo

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	_, topics, err := c.metadata(ctx, names)
	return topics, err
}

func (c *cluster) metadata(ctx context.Context, names []string) (brokers []int32, topics []fetch.Topic, _ error) {
	resp, err := consumer.AskAny(ctx, c.brokers, roundTrip[*kmsg.MetadataResponse](func() kmsg.Request {
		req := kmsg.NewPtrMetadataRequest()
		req.Topics = make([]kmsg.MetadataRequestTopic, 0, len(names)) // Nil would ask for every topic.
		for _, name := range names {
			req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
		return req
	}))
	if err != nil {
		return nil, nil, err
	}
	if resp.ErrorCode == kerr.RebootstrapRequired.Code {
		c.rebootstrap()
		return nil, nil, lookup.Routine(kerr.RebootstrapRequired)
	}
	addresses := map[int32]string{}
	for _, broker := range resp.Brokers {
		addresses[broker.NodeID], brokers = consumer.Address(broker.Host, broker.Port), append(brokers, broker.NodeID)
	}
	c.brokers.Learn(addresses)
	c.id.Learn(resp.ClusterID)

	var failure consumer.Failure
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		topic := fetch.Topic{Name: *t.Topic, ID: t.TopicID, Leaders: make(map[int32]int32, len(t.Partitions))}
		topic.Missing = failure.NoteTopic(topic.Name, t.ErrorCode, kerr.ErrorForCode(t.ErrorCode))
		for _, p := range t.Partitions {
			topic.Leaders[p.Partition] = p.Leader
		}
		topics = append(topics, topic)
	}
	return brokers, topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	return consumer.Bounds(c.readCommitted, func(timestamp int64, readCommitted bool) (consumer.Offsets, error) {
		resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*kmsg.ListOffsetsResponse](func() kmsg.Request {
			req := kmsg.NewPtrListOffsetsRequest()
			req.IsolationLevel = consumer.Isolation(readCommitted)
			for name, numbers := range consumer.ByTopic(partitions) {
				topic := kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 0, len(numbers))}
				for _, number := range numbers {
					p := kmsg.NewListOffsetsRequestTopicPartition()
					p.Partition, p.Timestamp = number, timestamp
					topic.Partitions = append(topic.Partitions, p)
				}
				req.Topics = append(req.Topics, topic)
			}
			return req
		}))
		if err != nil {
			return nil, err
		}
		list := consumer.OffsetList{Offsets: make(consumer.Offsets, len(partitions))}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				list.Add(topic.Topic, p.Partition, p.Offset, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode))
			}
		}
		return list.Offsets, list.Err()
	})
}

func (c *cluster) configs(ctx context.Context, topics []string) (map[string]fetch.TopicConfig, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, roundTrip[*kmsg.DescribeConfigsResponse](func() kmsg.Request {
		req := kmsg.NewPtrDescribeConfigsRequest()
		for _, topic := range topics {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: consumer.ConfigKeys(),
			})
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
			if setting.Value != nil {
				settings[setting.Name] = *setting.Value
			}
		}
		configs.Add(topic.ResourceName, topic.ErrorCode, kerr.ErrorForCode(topic.ErrorCode), settings)
	}
	return configs.ByTopic, configs.Err()
}
