package consumer

import (
	"encoding/binary"
	"iter"
	"time"
)

// Where the fields are in the header of a record batch, format 2.
const (
	lengthAt       = 8
	lengthEnd      = 12 // the length counts the bytes after it
	magicAt        = 16
	attributesAt   = 21
	lastDeltaAt    = 23
	maxTimestampAt = 35

	// BatchHeaderSize is the size of the whole header.
	BatchHeaderSize = 61

	appendTimeBit = 1 << 3
)

// Batch is what the header of a record batch says, which clients do not show.
type Batch struct {
	First, Next int64 // its first offset, and the one after its last
	Size        int64

	// AppendTime is when the broker appended the batch, if its records go by that.
	AppendTime time.Time
}

// Batches yields the whole batches in a partition's share of a Fetch response.
// It yields none in the formats from before Kafka 0.11.
func Batches(data []byte) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for len(data) >= BatchHeaderSize && data[magicAt] == 2 {
			b := Batch{First: int64(binary.BigEndian.Uint64(data)), Size: lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))}
			b.Next = b.First + int64(binary.BigEndian.Uint32(data[lastDeltaAt:])) + 1
			if binary.BigEndian.Uint16(data[attributesAt:])&appendTimeBit != 0 {
				b.AppendTime = time.UnixMilli(int64(binary.BigEndian.Uint64(data[maxTimestampAt:])))
			}
			if b.Size > int64(len(data)) || !yield(b) {
				return
			}
			data = data[b.Size:]
		}
	}
}

// Measure returns the room that the whole batches in data take, and how many offsets they span.
func Measure(data []byte) (bytes, offsets int64) {
	for b := range Batches(data) {
		bytes, offsets = bytes+b.Size, offsets+b.Next-b.First
	}
	return bytes, offsets
}
