package otelsarama

import (
	"context"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// fetchVersion is a version that both the broker and cfg allow, or 0 for
// brokers from before transactions, which are not read from.
func fetchVersion(cfg *sarama.Config) int16 {
	switch {
	case cfg.Version.IsAtLeast(sarama.V2_1_0_0):
		return 10 // the first that may return zstd
	case cfg.Version.IsAtLeast(sarama.V0_11_0_0):
		return 5
	default:
		return 0
	}
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	version := fetchVersion(&c.cfg)
	if version == 0 {
		return nil, nil
	}
	resp, err := consumer.Ask(ctx, c.brokers, broker, call((*sarama.Broker).Fetch, func() *sarama.FetchRequest {
		req := &sarama.FetchRequest{Version: version, Isolation: c.cfg.Consumer.IsolationLevel, SessionEpoch: -1}
		for _, read := range reads {
			req.AddBlock(read.Topic, read.Partition, read.Offset, read.MaxBytes, -1)
			req.MaxBytes += read.MaxBytes
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	var peeks []fetch.Peek
	var failure consumer.Failure
	for _, read := range reads {
		if block := resp.GetBlock(read.Topic, read.Partition); block != nil && !failure.Note(read.Topic, int16(block.Err), block.Err) {
			peeks = append(peeks, firstRecord(read, block))
		}
	}
	return peeks, failure.Err()
}

// firstRecord skips what sarama's consumer would. A broker lists aborted
// transactions only under read_committed.
func firstRecord(read fetch.Read, block *sarama.FetchResponseBlock) fetch.Peek {
	peek := fetch.Peek{TopicPartition: read.TopicPartition}
	aborted := block.AbortedTransactions
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil {
			peek.Found = records.MsgSet != nil && len(records.MsgSet.Messages) > 0 // The old format has no markers.
			return peek
		}
		if batch.PartialTrailingRecord {
			break
		}
		holdsBatch := func(txn *sarama.AbortedTransaction) bool {
			return txn.ProducerID == batch.ProducerID && txn.FirstOffset <= batch.LastOffset()
		}
		first := slices.IndexFunc(batch.Records, func(r *sarama.Record) bool { return batch.FirstOffset+r.OffsetDelta >= read.Offset })
		switch {
		case batch.Control:
			aborted = slices.DeleteFunc(aborted, holdsBatch)
		case first < 0 || batch.IsTransactional && slices.ContainsFunc(aborted, holdsBatch):
		case batch.LogAppendTime:
			peek.Found, peek.Timestamp = true, batch.MaxTimestamp
			return peek
		default:
			peek.Found, peek.Timestamp = true, batch.FirstTimestamp.Add(batch.Records[first].TimestampDelta)
			return peek
		}
		peek.Next = fetch.At(batch.LastOffset() + 1)
	}
	return peek
}
