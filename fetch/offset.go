package fetch

import (
	"math"
	"strconv"
)

// Offset is an offset that may be unknown. The zero value is unknown, so an
// offset that is left out is never mistaken for offset 0.
type Offset struct {
	// code is n+1 for At(n), and -(n+1) for Near(n).
	code int64
}

// At returns offset n. It is unknown if n is negative, as are the -1, -2 and
// -1001 that clients give in place of an offset.
func At(n int64) Offset {
	if n < 0 || n == math.MaxInt64 {
		return Offset{}
	}
	return Offset{n + 1}
}

// Near returns the position of a consumer that asks for offset n and takes
// the closer end of the log if n lies outside it. The next look-up settles it.
func Near(n int64) Offset { return Offset{-At(min(n, math.MaxInt64-1)).code} }

// Earliest returns the position of a consumer that starts at the log's start.
func Earliest() Offset { return Near(0) }

// Latest returns the position of a consumer that starts at the log's end.
func Latest() Offset { return Near(math.MaxInt64) }

// Value returns the offset, if it is known and settled.
func (o Offset) Value() (n int64, ok bool) { return max(o.code-1, 0), o.known() }

// String formats o for messages.
func (o Offset) String() string {
	switch {
	case o.known():
		return strconv.FormatInt(o.code-1, 10)
	case o == Offset{}:
		return "unknown"
	case o == Earliest():
		return "earliest"
	case o == Latest():
		return "latest"
	default:
		return "near " + Offset{-o.code}.String()
	}
}

func (o Offset) known() bool { return o.code > 0 }

// after reports whether both offsets are known and o is the higher.
func (o Offset) after(other Offset) bool { return other.known() && o.code > other.code }

func (o Offset) minus(other Offset) (n int64, ok bool) {
	return o.code - other.code, o.known() && other.known()
}

// higher returns the higher of two offsets, or the one that is known.
func higher(a, b Offset) Offset { return Offset{max(a.code, b.code, 0)} }

// within settles an offset made by Near against the bounds of a log.
func (o Offset) within(start, end Offset) Offset {
	switch {
	case o.code >= 0:
		return o
	case o == Earliest() && start.known():
		return start
	case o == Latest() && end.known():
		return end
	case start.known() && end.known():
		return Offset{min(max(-o.code, start.code), end.code)}
	default:
		return o
	}
}
