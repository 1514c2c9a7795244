package otelkgo

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	readCommitted := c.readCommitted && !reads[0].Uncommitted
	resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*kmsg.FetchResponse](func() kmsg.Request { return fetchRequest(reads, readCommitted) }))
	if err != nil {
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
	failure := consumer.Failure{Needs: lookup.Read}
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if !failure.Note(topic.Topic, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode)) {
				tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				peeks = append(peeks, c.readRecords(tp, from[tp], readCommitted, &topic.Partitions[i]))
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

// readRecords reads a response the way that the application's client would.
func (c *cluster) readRecords(tp fetch.TopicPartition, from int64, readCommitted bool, data *kmsg.FetchResponseTopicPartition) fetch.Peek {
	opts := kgo.ProcessFetchPartitionOpts{
		Topic: tp.Topic, Partition: tp.Partition, Offset: from, IsolationLevel: kgo.ReadUncommitted(),
		KeepControlRecords:   option[bool](c.application, kgo.KeepControlRecords),
		DisableCRCValidation: option[bool](c.application, kgo.DisableFetchCRCValidation),
	}
	if readCommitted {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	read, next := kgo.ProcessFetchPartition(opts, data, option[kgo.Decompressor](c.application, kgo.WithDecompressor), nil)
	// Data that we cannot decode is still something to hand over.
	peek := fetch.Peek{TopicPartition: tp, Found: read.Err != nil, Next: fetch.At(next)}
	for _, r := range read.Records {
		peek.Add(r.Offset, r.Timestamp, r.Attrs.TimestampType() == 1)
	}
	peek.Bytes, peek.Offsets = consumer.Measure(data.RecordBatches)
	return peek
}
