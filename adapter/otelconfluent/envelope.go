//go:build cgo

package otelconfluent

import (
	"hash/maphash"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// envelope is a message's Opaque while the client has it, and its address is the message's id. It costs the client an
// allocation, so a message has one only if its report has to be redirected, or could not be recognised by its content.
type envelope struct {
	opaque  any              // the application's
	to      chan kafka.Event // nil if it wants no report
	headers []kafka.Header   // as they were sent, if we have added to them
}

var spareEnvelopes = sync.Pool{New: func() any { return new(envelope) }}

func newEnvelope(opaque any, to chan kafka.Event) *envelope {
	e := spareEnvelopes.Get().(*envelope)
	e.opaque, e.to = opaque, to
	return e
}

// release does nothing for nil.
func (e *envelope) release() {
	if e != nil {
		*e = envelope{}
		spareEnvelopes.Put(e)
	}
}

// contentID is the id of a message without an envelope, which its report has too. No address has the top bit.
// A message whose id is pending already gets an envelope, so only the start of a large one needs reading.
func (r *relay) contentID(m *kafka.Message) uint64 {
	const enough = 512
	id := maphash.String(r.seed, nameOf(m.TopicPartition).Topic)
	for _, part := range [...][]byte{m.Key, m.Value} {
		if id *= 31; len(part) > 0 {
			id += maphash.Bytes(r.seed, part[:min(len(part), enough)])
		}
	}
	return id | 1<<63
}
