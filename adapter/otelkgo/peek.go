package otelkgo

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// fetchByName is a Fetch in the last version that names its topics. Later ones
// have only their ids, which not every broker that takes those versions gives.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	cl, err := c.connect()
	if err != nil {
		return nil, err
	}
	readCommitted := c.readCommitted && !reads[0].Uncommitted
	answer, err := cl.Broker(int(broker)).RetriableRequest(ctx, fetchByName{fetchRequest(reads, readCommitted)})
	resp, ok := answer.(*kmsg.FetchResponse)
	if err != nil || !ok {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, fmt.Errorf("fetch: %w", err)
	}

	from := map[fetch.TopicPartition]int64{}
	for _, read := range reads {
		from[read.TopicPartition] = read.Offset
	}
	var peeks []fetch.Peek
	var failure consumer.Failure
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if !failure.Note(topic.Topic, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode)) {
				tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				peeks = append(peeks, c.firstRecord(tp, from[tp], readCommitted, &topic.Partitions[i]))
			}
		}
	}
	return peeks, failure.Err()
}

// fetchRequest keeps the order of reads, since only the first partition is
// sure to get a whole batch.
func fetchRequest(reads []fetch.Read, readCommitted bool) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxBytes = consumer.Isolation(readCommitted), 0
	for _, read := range reads {
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != read.Topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: read.Topic})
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
func (c *cluster) firstRecord(tp fetch.TopicPartition, from int64, readCommitted bool, data *kmsg.FetchResponseTopicPartition) fetch.Peek {
	opts := kgo.ProcessFetchPartitionOpts{
		Topic: tp.Topic, Partition: tp.Partition, Offset: from, IsolationLevel: kgo.ReadUncommitted(),
		KeepControlRecords: option[bool](c.application, kgo.KeepControlRecords),
	}
	if readCommitted {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	read, next := kgo.ProcessFetchPartition(opts, data, kgo.DefaultDecompressor(), nil)
	// Data that we cannot decode is still something to hand over.
	peek := fetch.Peek{TopicPartition: tp, Found: len(read.Records) > 0 || read.Err != nil, Next: fetch.At(next)}
	if len(read.Records) > 0 {
		peek.Timestamp, peek.AppendTime = read.Records[0].Timestamp, read.Records[0].Attrs.TimestampType() == 1
	}
	peek.Bytes, peek.Offsets = consumer.Measure(data.RecordBatches)
	return peek
}
