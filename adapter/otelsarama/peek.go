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

// sizedResponse is a Fetch response with its size on the wire, which is 0 if it is not known.
type sizedResponse struct {
	*sarama.FetchResponse
	bytes int64
}

// fetchSized goes by the connection's own registry, since sarama keeps only what it has decompressed.
func (c *connection) fetchSized(req *sarama.FetchRequest) (sizedResponse, error) {
	received := func() int64 {
		if meter, ok := c.cfg.MetricRegistry.Get("incoming-byte-rate").(interface{ Count() int64 }); ok {
			return meter.Count()
		}
		return 0
	}
	before := received()
	resp, err := c.Fetch(req)
	return sizedResponse{resp, received() - before}, err
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	isolation := sarama.IsolationLevel(consumer.Isolation(c.readCommitted && !reads[0].Uncommitted))
	resp, err := consumer.Ask(ctx, c.brokers, broker, call((*connection).fetchSized, func() *sarama.FetchRequest {
		req := &sarama.FetchRequest{Version: fetchVersion(&c.cfg), Isolation: isolation, SessionEpoch: -1}
		for _, read := range reads {
			req.AddBlock(read.Topic, read.Partition, read.Offset, read.MaxBytes, -1)
			req.MaxBytes += read.MaxBytes
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	if resp.ErrorCode != 0 {
		return nil, sarama.KError(resp.ErrorCode)
	}
	var peeks []fetch.Peek
	var failure consumer.Failure
	for _, read := range reads {
		if block := resp.GetBlock(read.Topic, read.Partition); block != nil && !failure.Note(read.Topic, int16(block.Err), block.Err) {
			peek := firstRecord(read, block)
			peek.Bytes, peek.Offsets = measure(block)
			peeks = append(peeks, peek)
		}
	}
	if len(resp.Blocks) == 1 { // Topics compress differently, and the response has one size for all.
		compress(peeks, resp.bytes)
	}
	return peeks, failure.Err()
}

// recordFields is about the most that a record's lengths and deltas take.
const recordFields = 10

// measure returns the size of a block's whole batches before compression, and the offsets that they span.
func measure(block *sarama.FetchResponseBlock) (bytes, offsets int64) {
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil || batch.PartialTrailingRecord {
			break
		}
		bytes, offsets = bytes+consumer.BatchHeaderSize, offsets+int64(batch.LastOffsetDelta)+1
		for _, r := range batch.Records {
			bytes += int64(payloadSize(r.Key, r.Value, r.Headers)) + recordFields
		}
	}
	return bytes, offsets
}

// compress shrinks the sizes in peeks alike, until together they fit the response that they came in.
func compress(peeks []fetch.Peek, responseBytes int64) {
	var total int64
	for _, p := range peeks {
		total += p.Bytes
	}
	if 0 < responseBytes && responseBytes < total {
		for i := range peeks {
			peeks[i].Bytes = peeks[i].Bytes * responseBytes / total
		}
	}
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
			peek.Found, peek.Timestamp, peek.AppendTime = true, batch.MaxTimestamp, true
			return peek
		default:
			peek.Found, peek.Timestamp = true, batch.FirstTimestamp.Add(batch.Records[first].TimestampDelta)
			return peek
		}
		peek.Next = fetch.At(batch.LastOffset() + 1)
	}
	return peek
}
