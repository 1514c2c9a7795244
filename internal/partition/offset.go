package partition

import (
	"math"
	"strconv"
)

// Offset is an offset that is known, unknown, or symbolic: a request such as
// "the log's end" that only the log's bounds can turn into a number. The zero
// value is unknown.
type Offset struct {
	// code is n+1 for At(n), and -(n+1) for Near(n).
	code int64
}

// At returns offset n, which is unknown if n is negative or the highest int64.
func At(n int64) Offset { return Offset{max(n+1, 0)} }

// Near returns the symbolic offset that is n, or the closer end of a log without n.
func Near(n int64) Offset { return Offset{-At(min(n, math.MaxInt64-1)).code} }

// Earliest returns the symbolic offset of a log's start.
func Earliest() Offset { return Near(0) }

// Latest returns the symbolic offset of a log's end.
func Latest() Offset { return Near(math.MaxInt64) }

// Known reports whether o is a number.
func (o Offset) Known() bool { return o.code > 0 }

// Value returns the number, or 0 if o is not known.
func (o Offset) Value() int64 { return max(o.code-1, 0) }

// After reports whether both offsets are known and o is the higher.
func (o Offset) After(other Offset) bool { return other.Known() && o.code > other.code }

// String formats o for messages.
func (o Offset) String() string {
	switch {
	case o.Known():
		return strconv.FormatInt(o.Value(), 10)
	case o == Offset{}:
		return "unknown"
	case o == Earliest():
		return "earliest"
	case o == Latest():
		return "latest"
	default:
		return "near " + o.requested().String()
	}
}

// requested returns the number that a symbolic offset asks for, and any other as it is.
func (o Offset) requested() Offset { return Offset{max(o.code, -o.code)} }

// minus is absent unless both offsets are known.
func (o Offset) minus(other Offset) Optional[int64] {
	return optional(o.code-other.code, o.Known() && other.Known())
}

// higher returns the higher of two offsets, or the one that is known.
func higher(a, b Offset) Offset { return Offset{max(a.code, b.code, 0)} }

// lower returns the lower of two offsets, which is known only if both are.
func lower(a, b Offset) Offset { return Offset{max(min(a.code, b.code), 0)} }

// within resolves a symbolic offset, as far as the bounds of a log are known.
func (o Offset) within(start, end Offset) Offset {
	switch {
	case o.code >= 0:
		return o
	case o == Earliest() && start.Known():
		return start
	case o == Latest() && end.Known():
		return end
	case start.Known() && end.Known():
		return lower(higher(o.requested(), start), end)
	default:
		return o
	}
}
