// Package headers reads and writes the headers of any client's records, for traces and for pipeline-latency.
package headers

import (
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

const mark = messaging.HeaderMark

// usualSize is that of W3C's traceparent with the mark.
const usualSize = 55 + len(mark)

// Format is how a client keeps a header of type H.
type Format[H any] interface {
	Is(header H, key string) bool
	Key(header H) string
	Value(header H) []byte
	New(key string, value []byte) H
}

type plain = struct {
	Key   string
	Value []byte
}

// Plain is the Format of the clients whose keys are strings.
type Plain[H ~plain] struct{}

// Is reports whether header has that key.
func (Plain[H]) Is(header H, key string) bool { return plain(header).Key == key }

// Key returns the header's key.
func (Plain[H]) Key(header H) string { return plain(header).Key }

// Value returns the header's value.
func (Plain[H]) Value(header H) []byte { return plain(header).Value }

// New returns a header.
func (Plain[H]) New(key string, value []byte) H { return H{key, value} }

// Carrier is a record's headers as a propagator's carrier. Records often share
// their headers, so it never writes to the memory of those that it was given.
type Carrier[H any, F Format[H]] []H

// isOurs reports whether a header has the mark.
func isOurs[F Format[H], H any](header H) bool {
	var format F
	value := format.Value(header)
	return cap(value)-len(value) == len(mark) && string(value[len(value):cap(value)]) == mark
}

// Reclaim puts our headers among sent in the place of their copies, which have no mark.
func Reclaim[F Format[H], H any](copies, sent []H) {
	for i := range min(len(copies), len(sent)) {
		if isOurs[F](sent[i]) {
			copies[i] = sent[i]
		}
	}
}

// Outgoing returns the carrier of a record that is about to be sent, without what an earlier send has added.
func Outgoing[F Format[H], H any](headers *[]H) *Carrier[H, F] {
	ours := func(header H) bool { return isOurs[F](header) }
	if slices.ContainsFunc(*headers, ours) {
		*headers = slices.DeleteFunc(slices.Clone(*headers), ours)
	}
	return (*Carrier[H, F])(headers)
}

// last is the header that counts where a key is repeated, as in Kafka's Java client.
func (c *Carrier[H, F]) last(key string) (_ []byte, found bool) {
	var format F
	for _, header := range slices.Backward(*c) {
		if format.Is(header, key) {
			return format.Value(header), true
		}
	}
	return nil, false
}

// RawValue returns the value of key without a copy, or nil.
func (c *Carrier[H, F]) RawValue(key string) []byte {
	value, _ := c.last(key)
	return value
}

// Get returns the value of key, or "".
func (c *Carrier[H, F]) Get(key string) string { return string(c.RawValue(key)) }

// Set adds a header, unless there is one with that key.
func (c *Carrier[H, F]) Set(key, value string) {
	if _, found := c.last(key); found {
		return
	}
	var format F
	size := len(value) + len(mark)
	var list []H
	var marked []byte
	if len(*c) == 0 && size <= usualSize {
		both := new(struct { // It saves an allocation.
			list  [1]H
			value [usualSize]byte
		})
		list, marked = both.list[:0], both.value[:0:size]
	} else {
		list, marked = slices.Clip(*c), make([]byte, 0, size)
	}
	marked = append(append(marked, value...), mark...)
	*c = append(list, format.New(key, marked[:len(value)])) //nolint:gocritic // list is c, or stands for it.
}

// Keys returns the key of each header.
func (c *Carrier[H, F]) Keys() []string {
	var format F
	keys := make([]string, len(*c))
	for i, header := range *c {
		keys[i] = format.Key(header)
	}
	return keys
}
