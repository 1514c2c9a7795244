// Package pipeline takes the timestamp of the first record of a chain from a consumed
// record's header, through its handler's context, to the records that are produced.
//
// A call of Process or ProcessBatch costs one allocation, which also serves its first output if that has
// up to two other headers. Any other output costs at most one. Sarama itself makes one more for a message
// that had no header, and confluent-kafka-go a few if delivery reports are to have headers.
package pipeline

import (
	"time"

	"go.opentelemetry.io/otel/propagation"
)

// Key names the header. Its value is milliseconds since 1970, in decimal ASCII digits.
const Key = "pipeline-start-ms"

const (
	// maxDigits lasts until the year 2286. Microseconds and nanoseconds have more.
	maxDigits = 13

	// earliest is in 1973. A time in seconds stays below it for thousands of years.
	earliest Start = 100_000_000_000

	// maxSkew is how far another service's clock may be ahead of ours.
	maxSkew = time.Minute
)

// Start is the timestamp of a chain's first record, in milliseconds since 1970. It is 0 if that is not known.
type Start int64

// Credible returns s, or 0 if it is in another unit or clearly in the future.
func (s Start) Credible(now time.Time) Start {
	if s < earliest || s > Start(now.UnixMilli()+maxSkew.Milliseconds()) {
		return 0
	}
	return s
}

// Older returns the older of the two that are known.
func (s Start) Older(other Start) Start {
	if s == 0 || other != 0 && other < s {
		return other
	}
	return s
}

// RawHeaders is a carrier that can show a value without the copy that its Get makes.
type RawHeaders interface {
	// RawValue returns that of the last header with the key, or nil.
	RawValue(key string) []byte
}

// Read returns the number in a record's header, or 0 if it has none.
func Read(headers propagation.TextMapCarrier) Start {
	if raw, ok := headers.(RawHeaders); ok {
		return Parse(raw.RawValue(Key))
	}
	return Parse(headers.Get(Key))
}

// Parse returns the number in a header's value, or 0. Unlike strconv, it does not allocate for a bad one.
func Parse[T string | []byte](value T) (s Start) {
	if len(value) > maxDigits {
		return 0
	}
	for i := range len(value) {
		if value[i] < '0' || value[i] > '9' {
			return 0
		}
		s = s*10 + Start(value[i]-'0')
	}
	return s
}
