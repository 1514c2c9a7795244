package otelkgo

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/tasks"
)

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	resp, err := tasks.Hedge(ctx, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		req := kmsg.NewPtrMetadataRequest()
		for _, name := range names {
			req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
		return req.RequestWith(ctx, cl)
	})
	if err != nil {
		return nil, err
	}
	var topics []fetch.Topic
	var failure consumer.Failure
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		topic := fetch.Topic{Name: *t.Topic, ID: t.TopicID, Leaders: map[int32]int32{}}
		topic.Missing = failure.NoteTopic(topic.Name, t.ErrorCode, kerr.ErrorForCode(t.ErrorCode))
		for _, p := range t.Partitions {
			topic.Leaders[p.Partition] = p.Leader
		}
		topics = append(topics, topic)
	}
	return topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	return consumer.Bounds(c.readCommitted, func(timestamp int64, readCommitted bool) (consumer.Offsets, error) {
		req := kmsg.NewPtrListOffsetsRequest()
		req.IsolationLevel = consumer.Isolation(readCommitted)
		for name, numbers := range consumer.ByTopic(partitions) {
			topic := kmsg.ListOffsetsRequestTopic{Topic: name}
			for _, number := range numbers {
				p := kmsg.NewListOffsetsRequestTopicPartition()
				p.Partition, p.Timestamp = number, timestamp
				topic.Partitions = append(topic.Partitions, p)
			}
			req.Topics = append(req.Topics, topic)
		}
		resp, err := req.RequestWith(ctx, retrying{cl.Broker(int(broker))})
		if err != nil {
			return nil, err
		}
		var list consumer.OffsetList
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				list.Add(topic.Topic, p.Partition, p.Offset, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode))
			}
		}
		return list.Offsets, list.Err()
	})
}

// retrying sends a request again if it meets a connection that has died.
type retrying struct{ *kgo.Broker }

func (r retrying) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	return r.RetriableRequest(ctx, req)
}

func (c *cluster) configs(ctx context.Context, topics []string) (map[string]fetch.TopicConfig, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: consumer.ConfigKeys(),
		})
	}
	resp, err := req.RequestWith(ctx, cl)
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
