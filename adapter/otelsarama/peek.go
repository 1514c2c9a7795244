package otelsarama

import (
	"context"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// sizedResponse is a Fetch response with its size on the wire, since sarama keeps only what it has decompressed.
type sizedResponse struct {
	*sarama.FetchResponse
	bytes int64
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	isolation := sarama.IsolationLevel(consumer.Isolation(c.readCommitted && !reads[0].Uncommitted))
	resp, err := consumer.Ask(ctx, c.brokers, broker, func(ctx context.Context, conn *connection) (resp sizedResponse, err error) {
		req := &sarama.FetchRequest{Version: conn.version(fetchRequest), Isolation: isolation, SessionEpoch: -1}
		for _, read := range reads {
			req.AddBlock(read.Topic, read.Partition, read.Offset, read.MaxBytes, -1)
			req.MaxBytes += read.MaxBytes
		}
		before := conn.socket.received.Load()
		resp.FetchResponse, err = conn.Fetch(req)
		resp.bytes = conn.socket.received.Load() - before
		lookup.Received(ctx, resp.bytes)
		return resp, err
	})
	if err != nil {
		return nil, err
	}
	lookup.Throttled(ctx, resp.ThrottleTime)
	if resp.ErrorCode != 0 {
		return nil, sarama.KError(resp.ErrorCode)
	}
	var peeks []fetch.Peek
	failure := consumer.Failure{Needs: lookup.Read}
	for _, read := range reads {
		if block := resp.GetBlock(read.Topic, read.Partition); block != nil && !failure.Note(read.Topic, int16(block.Err), block.Err) {
			peek := readRecords(read, block)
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

// readRecords skips what sarama's consumer would. A broker lists aborted
// transactions only under read_committed.
func readRecords(read fetch.Read, block *sarama.FetchResponseBlock) fetch.Peek {
	peek := fetch.Peek{TopicPartition: read.TopicPartition}
	aborted := block.AbortedTransactions
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil {
			peek.Found = peek.Found || records.MsgSet != nil && len(records.MsgSet.Messages) > 0 // The old format has no markers.
			return peek
		}
		if batch.PartialTrailingRecord {
			break
		}
		holdsBatch := func(txn *sarama.AbortedTransaction) bool {
			return txn.ProducerID == batch.ProducerID && txn.FirstOffset <= batch.LastOffset()
		}
		if batch.Control {
			aborted = slices.DeleteFunc(aborted, holdsBatch)
		} else if !batch.IsTransactional || !slices.ContainsFunc(aborted, holdsBatch) {
			addRecords(&peek, batch, read.Offset)
		}
		peek.Next = fetch.At(batch.LastOffset() + 1)
	}
	return peek
}

func addRecords(peek *fetch.Peek, batch *sarama.RecordBatch, from int64) {
	for _, r := range batch.Records {
		switch offset := batch.FirstOffset + r.OffsetDelta; {
		case offset < from:
		case batch.LogAppendTime:
			peek.Add(offset, batch.MaxTimestamp, true)
		default:
			peek.Add(offset, batch.FirstTimestamp.Add(r.TimestampDelta), false)
		}
	}
}
