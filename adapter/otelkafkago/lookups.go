package otelkafkago

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	fetchapi "github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// none stands for no replica, leader epoch, session or offset.
const none = -1

// cluster makes look-ups on connections of its own.
type cluster struct {
	clientID  string
	isolation int8
	brokers   *consumer.Brokers[*protocol.Conn]
}

func newCluster(cfg kafka.ReaderConfig) *cluster {
	dialer := *cmp.Or(cfg.Dialer, kafka.DefaultDialer)
	connect := func(ctx context.Context, address string) (*protocol.Conn, error) { return dial(ctx, dialer, address) }
	return &cluster{clientID(&dialer), int8(cfg.IsolationLevel), consumer.NewBrokers(cfg.Brokers, connect)}
}

func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	resp, err := consumer.AskAny(ctx, c.brokers, roundTrip[*metadata.Response](&metadata.Request{TopicNames: names}))
	if err != nil {
		return nil, err
	}
	addresses := map[int32]string{}
	for _, broker := range resp.Brokers {
		addresses[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	c.brokers.Learn(addresses)

	topics := make([]fetch.Topic, len(resp.Topics))
	var failure consumer.Failure
	for i, t := range resp.Topics {
		topics[i] = fetch.Topic{Name: t.Name, Missing: failure.NoteTopic(t.Name, t.ErrorCode, kafka.Error(t.ErrorCode)), Leaders: map[int32]int32{}}
		for _, p := range t.Partitions {
			topics[i].Leaders[p.PartitionIndex] = p.LeaderID
		}
	}
	return topics, failure.Err()
}

func (c *cluster) offsets(ctx context.Context, broker int32, partitions []fetch.TopicPartition) ([]fetch.Bounds, error) {
	return consumer.Bounds(func(timestamp int64) (consumer.Offsets, error) {
		req := &listoffsets.Request{ReplicaID: none, IsolationLevel: c.isolation}
		for name, numbers := range consumer.ByTopic(partitions) {
			asked := make([]listoffsets.RequestPartition, len(numbers))
			for i, number := range numbers {
				asked[i] = listoffsets.RequestPartition{Partition: number, CurrentLeaderEpoch: none, Timestamp: timestamp}
			}
			req.Topics = append(req.Topics, listoffsets.RequestTopic{Topic: name, Partitions: asked})
		}
		resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*listoffsets.Response](req))
		if err != nil {
			return nil, err
		}
		var list consumer.OffsetList
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				list.Add(topic.Topic, p.Partition, p.Offset, p.ErrorCode, kafka.Error(p.ErrorCode))
			}
		}
		return list.Offsets, list.Err()
	})
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	req := &fetchapi.Request{ReplicaID: none, IsolationLevel: c.isolation, SessionEpoch: none}
	from := map[fetch.TopicPartition]int64{}
	for _, read := range reads {
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != read.Topic {
			req.Topics = append(req.Topics, fetchapi.RequestTopic{Topic: read.Topic})
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, fetchapi.RequestPartition{
			Partition: read.Partition, CurrentLeaderEpoch: none, FetchOffset: read.Offset, LogStartOffset: none, PartitionMaxBytes: read.MaxBytes,
		})
		req.MaxBytes += read.MaxBytes
		from[read.TopicPartition] = read.Offset
	}
	resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*fetchapi.Response](req))
	if err != nil {
		return nil, err
	}
	var peeks []fetch.Peek
	var failure consumer.Failure
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if tp := (fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}); !failure.Note(tp.Topic, p.ErrorCode, kafka.Error(p.ErrorCode)) {
				peeks = append(peeks, firstRecord(tp, from[tp], p.RecordSet))
			}
		}
	}
	return peeks, failure.Err()
}

// firstRecord takes markers and aborted records as records, since the Reader
// hands them to the application.
func firstRecord(tp fetch.TopicPartition, from int64, set protocol.RecordSet) fetch.Peek {
	stream, ok := set.Records.(*protocol.RecordStream)
	if !ok {
		return fetch.Peek{TopicPartition: tp}
	}
	for _, batch := range stream.Records {
		for record, err := batch.ReadRecord(); err == nil; record, err = batch.ReadRecord() {
			if record.Offset >= from {
				return fetch.Peek{TopicPartition: tp, Found: true, Timestamp: record.Time}
			}
		}
	}
	return fetch.Peek{TopicPartition: tp}
}

func (c *cluster) retention(ctx context.Context, topics []string) (map[string]time.Duration, error) {
	req := new(describeconfigs.Request)
	for _, topic := range topics {
		req.Resources = append(req.Resources, describeconfigs.RequestResource{
			ResourceType: int8(kafka.ResourceTypeTopic), ResourceName: topic, ConfigNames: consumer.RetentionKeys(),
		})
	}
	resp, err := consumer.AskAny(ctx, c.brokers, roundTrip[*describeconfigs.Response](req))
	if err != nil {
		return nil, err
	}
	var retentions consumer.Retentions
	for _, topic := range resp.Resources {
		settings := map[string]string{}
		for _, setting := range topic.ConfigEntries {
			settings[setting.ConfigName] = setting.ConfigValue
		}
		retentions.Add(topic.ResourceName, topic.ErrorCode, kafka.Error(topic.ErrorCode), settings)
	}
	return retentions.ByTopic, retentions.Err()
}
