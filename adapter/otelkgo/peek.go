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

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) (peeks []fetch.Peek, _ error) {
	readCommitted := c.readCommitted && !reads[0].Uncommitted
	err := c.fetch(ctx, broker, reads, readCommitted, func(read fetch.Read, data *kmsg.FetchResponseTopicPartition) {
		peeks = append(peeks, c.readRecords(read.TopicPartition, read.Offset, readCommitted, data))
	})
	return peeks, err
}

// fetch hands take the data of each read that has no error.
func (c *cluster) fetch(ctx context.Context, broker int32, reads []fetch.Read, readCommitted bool, take func(fetch.Read, *kmsg.FetchResponseTopicPartition)) error {
	resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*kmsg.FetchResponse](func() kmsg.Request { return fetchRequest(reads, readCommitted) }))
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return fmt.Errorf("fetch: %w", err)
	}

	asked := map[fetch.TopicPartition]fetch.Read{}
	for _, read := range reads {
		asked[read.TopicPartition] = read
	}
	failure := consumer.Failure{Needs: lookup.Read}
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			read, ours := asked[fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]
			if ours && !failure.Note(topic.Topic, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode)) {
				take(read, &topic.Partitions[i])
			}
		}
	}
	return failure.Err()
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
