package otelkafkago

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	fetchapi "github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// lastFetchVersion is the last version of Fetch that rawResponse describes.
const lastFetchVersion = 11

// rawFetch is a Fetch whose records stay bytes. kafka-go's own decoder drops
// the size of each batch, and the time at which the broker appended it.
type rawFetch struct {
	request  *fetchapi.Request
	clientID string
	version  int16
}

type rawResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v1,max=v11"`
	ErrorCode      int16 `kafka:"min=v7,max=v11"`
	SessionID      int32 `kafka:"min=v7,max=v11"`
	Topics         []struct {
		Topic      string         `kafka:"min=v0,max=v11"`
		Partitions []rawPartition `kafka:"min=v0,max=v11"`
	} `kafka:"min=v0,max=v11"`
}

type rawPartition struct {
	Partition            int32                          `kafka:"min=v0,max=v11"`
	ErrorCode            int16                          `kafka:"min=v0,max=v11"`
	HighWatermark        int64                          `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                          `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                          `kafka:"min=v5,max=v11"`
	AbortedTransactions  []fetchapi.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                          `kafka:"min=v11,max=v11"`
	Records              []byte                         `kafka:"min=v0,max=v11"`
}

func (*rawFetch) ApiKey() protocol.ApiKey    { return protocol.Fetch } //nolint:revive // It is kafka-go's name.
func (*rawResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // It is kafka-go's name.

func (f *rawFetch) Prepare(version int16)                 { f.version = min(version, lastFetchVersion) }
func (*rawFetch) Required(map[protocol.ApiKey]int16) bool { return true }

func (f *rawFetch) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, f.version, 0, f.clientID, f.request); err != nil {
		return nil, err
	}
	var header struct{ Size, CorrelationID int32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	if _, err := io.CopyN(&body, conn, int64(header.Size)-4); err != nil { // The size counts the id.
		return nil, err
	}
	resp := new(rawResponse)
	return resp, protocol.Unmarshal(body.Bytes(), f.version, resp)
}

func (c *cluster) peek(ctx context.Context, broker int32, reads []fetch.Read) ([]fetch.Peek, error) {
	req := &fetchapi.Request{ReplicaID: none, IsolationLevel: consumer.Isolation(c.readCommitted && !reads[0].Uncommitted), SessionEpoch: none}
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
	resp, err := consumer.Ask(ctx, c.brokers, broker, roundTrip[*rawResponse](&rawFetch{request: req, clientID: c.clientID}))
	if err != nil {
		return nil, err
	}
	noteThrottle(ctx, resp.ThrottleTimeMs)
	if resp.ErrorCode != 0 {
		return nil, kafka.Error(resp.ErrorCode)
	}
	var peeks []fetch.Peek
	failure := consumer.Failure{Needs: lookup.Read}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			lookup.Received(ctx, int64(len(p.Records)))
			if !failure.Note(tp.Topic, p.ErrorCode, kafka.Error(p.ErrorCode)) {
				peeks = append(peeks, readRecords(tp, from[tp], p.Records))
			}
		}
	}
	return peeks, failure.Err()
}

// readRecords takes markers and aborted records as records, since the Reader
// hands them to the application.
func readRecords(tp fetch.TopicPartition, from int64, data []byte) fetch.Peek {
	peek := fetch.Peek{TopicPartition: tp}
	peek.Bytes, peek.Offsets = consumer.Measure(data)
	batches := slices.Collect(consumer.Batches(data))
	for record := range records(data) {
		for len(batches) > 0 && batches[0].Next <= record.Offset {
			batches = batches[1:]
		}
		switch {
		case record.Offset < from:
		case len(batches) > 0 && !batches[0].AppendTime.IsZero():
			peek.Add(record.Offset, batches[0].AppendTime, true)
		default:
			peek.Add(record.Offset, record.Time, false)
		}
	}
	return peek
}

// records yields those of the whole batches in data.
func records(data []byte) iter.Seq[*protocol.Record] {
	return func(yield func(*protocol.Record) bool) {
		var set protocol.RecordSet
		sized := binary.BigEndian.AppendUint32(nil, uint32(len(data)))
		_, _ = set.ReadFrom(bytes.NewBuffer(append(sized, data...))) // It fails only where it gives no records.
		stream, ok := set.Records.(*protocol.RecordStream)
		if !ok {
			return
		}
		for _, batch := range stream.Records {
			for record, err := batch.ReadRecord(); err == nil; record, err = batch.ReadRecord() {
				if !yield(record) {
					return
				}
			}
		}
	}
}
