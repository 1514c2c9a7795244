package otelkgo

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// startOf converts an offset that the client starts at. One that is relative
// or a time is unknown until the first record.
func startOf(offset kgo.Offset) fetch.Offset {
	if offset != offset.Relative(0) {
		return fetch.Offset{}
	}
	return consumer.Bounded(offset.EpochOffset().Offset)
}

// resetsOf returns where a client with that ConsumeResetOffset goes from an
// offset below the log's start, before and after its first record.
func resetsOf(reset kgo.Offset) (atFirst, whileReading fetch.Offset) {
	// Offset has no getters. AtCommitted turns resets off, so it changes nothing if they are.
	if reset.AtCommitted().AtEnd() == reset.AtEnd() {
		return fetch.Offset{}, fetch.Offset{}
	}
	rewinds := reset.EpochOffset().Offset == kgo.RewindOffset(0).EpochOffset().Offset
	if rewinds || startOf(reset) == fetch.Earliest() {
		return fetch.Earliest(), fetch.Earliest()
	}
	// A time or a number skips records too, and is the end if no record comes.
	return fetch.Latest(), fetch.Earliest()
}
