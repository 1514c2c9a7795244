package pipeline

import (
	"context"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

// Hop is the context of the work on a record or a batch. It is the only allocation that this work
// and its first output need, since it also holds the encoded header and a list to put that in.
//
// A Hop is never used again, because an application may keep its context for any time.
type Hop struct {
	context.Context
	start       Start
	ended, lent atomic.Bool

	digits  uint8
	encoded [len(Key) + maxDigits + len(messaging.HeaderMark)]byte
	room    Room
}

// Room is an empty list of headers in each of the two shapes that clients have, since
// the consumer does not know which client will produce.
type Room struct {
	TextKeys [RoomSize]struct {
		Key   string
		Value []byte
	}
	ByteKeys [RoomSize]struct{ Key, Value []byte }
}

// RoomSize is enough for our header, a trace's, and one of the application's.
const RoomSize = 3

type hopKey struct{}

// NewHop returns a context whose output carries start on. With 0 it carries nothing on, whatever parent has.
func NewHop(parent context.Context, start Start) *Hop {
	h := &Hop{Context: parent, start: start}
	encoded := strconv.AppendInt(append(h.encoded[:0], Key...), int64(start), 10)
	h.digits = uint8(len(encoded) - len(Key))
	copy(h.encoded[len(encoded):], messaging.HeaderMark)
	return h
}

// HopOf returns the innermost Hop of ctx, or nil. Some clients allow a nil ctx.
func HopOf(ctx context.Context) (h *Hop) {
	if ctx == nil {
		return nil
	}
	// Sarama's Metadata counts as a context if it embeds one, which the application may have left nil.
	defer func() { _ = recover() }()
	h, _ = ctx.Value(hopKey{}).(*Hop)
	return h
}

// Value is [context.Context.Value].
func (h *Hop) Value(key any) any {
	if key == (hopKey{}) {
		return h
	}
	return h.Context.Value(key)
}

// Start returns what the output carries on. It is 0 for a nil Hop.
func (h *Hop) Start() Start {
	if h == nil {
		return 0
	}
	return h.start
}

// End notes that the work is over. Its context still carries the start on.
func (h *Hop) End() { h.ended.Store(true) }

// InProgress reports whether there is a Hop, and its work has not ended.
func (h *Hop) InProgress() bool { return h != nil && !h.ended.Load() }

// Header returns the key, and the value with [messaging.HeaderMark] behind it. All of the output shares them.
func (h *Hop) Header() (key, value []byte) {
	end := len(Key) + int(h.digits)
	return h.encoded[:len(Key):len(Key)], h.encoded[len(Key) : end : end+len(messaging.HeaderMark)]
}

// Text returns the header's value without a copy.
func (h *Hop) Text() string { return unsafe.String(&h.encoded[len(Key)], h.digits) }

// TakeRoom returns the Room to its first caller, and nil to the rest. Records must
// not share a list, since an application may refill one's while another is on its way.
func (h *Hop) TakeRoom() *Room {
	if h.lent.Swap(true) {
		return nil
	}
	return &h.room
}
