package otelkgo

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lanes"
)

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	resp, err := lanes.Hedge(ctx, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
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
	ids := map[string][16]byte{}
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		topic := fetch.Topic{Name: *t.Topic, ID: t.TopicID, Leaders: map[int32]int32{}}
		topic.Missing = failure.NoteTopic(topic.Name, t.ErrorCode, kerr.ErrorForCode(t.ErrorCode))
		for _, p := range t.Partitions {
			topic.Leaders[p.Partition] = p.Leader
		}
		topics, ids[topic.Name] = append(topics, topic), t.TopicID
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.topicIDs = ids
	return topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	return consumer.Bounds(func(timestamp int64) (consumer.Offsets, error) {
		req := kmsg.NewPtrListOffsetsRequest()
		req.IsolationLevel = c.isolation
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

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	req := c.fetchRequest(reads)
	resp, err := req.RequestWith(ctx, retrying{cl.Broker(int(broker))})
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, fmt.Errorf("fetch: %w", err)
	}

	names := map[[16]byte]string{}
	for _, topic := range req.Topics {
		names[topic.TopicID] = topic.Topic
	}
	from := map[fetch.TopicPartition]int64{}
	for _, read := range reads {
		from[read.TopicPartition] = read.Offset
	}
	var peeks []fetch.Peek
	var failure consumer.Failure
	for _, topic := range resp.Topics {
		if topic.Topic == "" {
			topic.Topic = names[topic.TopicID]
		}
		for i, p := range topic.Partitions {
			if !failure.Note(topic.Topic, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode)) {
				tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				peeks = append(peeks, c.firstRecord(tp, from[tp], &topic.Partitions[i]))
			}
		}
	}
	return peeks, failure.Err()
}

// fetchRequest keeps the order of reads, since only the first partition is
// sure to get a whole batch.
func (c *cluster) fetchRequest(reads []fetch.Read) *kmsg.FetchRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxBytes = c.isolation, 0
	for _, read := range reads {
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != read.Topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: read.Topic, TopicID: c.topicIDs[read.Topic]})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = read.Partition, read.Offset, read.MaxBytes
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
		req.MaxBytes += read.MaxBytes
	}
	return req
}

// firstRecord reads a response the way that the application's client would.
func (c *cluster) firstRecord(tp fetch.TopicPartition, from int64, data *kmsg.FetchResponseTopicPartition) fetch.Peek {
	opts := kgo.ProcessFetchPartitionOpts{
		Topic: tp.Topic, Partition: tp.Partition, Offset: from, IsolationLevel: kgo.ReadUncommitted(),
		KeepControlRecords: option[bool](c.application, kgo.KeepControlRecords),
	}
	if c.isolation == readCommitted {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	read, next := kgo.ProcessFetchPartition(opts, data, kgo.DefaultDecompressor(), nil)
	if len(read.Records) > 0 {
		return fetch.Peek{TopicPartition: tp, Found: true, Timestamp: read.Records[0].Timestamp}
	}
	// Data that we cannot decode is still something to hand over.
	return fetch.Peek{TopicPartition: tp, Found: read.Err != nil, Next: fetch.At(next)}
}

func (c *cluster) retention(ctx context.Context, topics []string) (map[string]time.Duration, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: consumer.RetentionKeys(),
		})
	}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return nil, err
	}
	var retentions consumer.Retentions
	for _, topic := range resp.Resources {
		settings := map[string]string{}
		for _, setting := range topic.Configs {
			if setting.Value != nil {
				settings[setting.Name] = *setting.Value
			}
		}
		retentions.Add(topic.ResourceName, topic.ErrorCode, kerr.ErrorForCode(topic.ErrorCode), settings)
	}
	return retentions.ByTopic, retentions.Err()
}
