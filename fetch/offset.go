package fetch

import "github.com/kafkaotel/kafka-otel/internal/partition"

// Offset is an offset that may be unknown. The zero value is unknown, so an
// offset that is left out is never mistaken for offset 0.
type Offset struct{ offset partition.Offset }

// At returns offset n. It is unknown if n is negative, as are the -1, -2 and
// -1001 that clients give in place of an offset.
func At(n int64) Offset { return Offset{partition.At(n)} }

// Near returns the position of a consumer that asks for offset n and takes
// the closer end of the log if n lies outside it. The next look-up resolves it.
func Near(n int64) Offset { return Offset{partition.Near(n)} }

// Earliest returns the position of a consumer that starts at the log's start.
func Earliest() Offset { return Offset{partition.Earliest()} }

// Latest returns the position of a consumer that starts at the log's end.
func Latest() Offset { return Offset{partition.Latest()} }

// Value returns the offset, if it is a known number.
func (o Offset) Value() (n int64, ok bool) { return o.offset.Value(), o.offset.Known() }

// String formats o for messages.
func (o Offset) String() string { return o.offset.String() }
