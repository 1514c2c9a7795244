package overview

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Value is a number that may be unknown, which is null in JSON. A time is in seconds.
type Value struct {
	N     float64
	Known bool
}

// Of returns a known value.
func Of(n float64) Value { return Value{n, true} }

// rounded drops the digits that only floating point has added.
func rounded(n float64) float64 { return math.Round(n*1e6) / 1e6 }

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	if !v.Known {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, v.N, 'f', -1, 64), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = Value{Known: string(text) != "null"}
	return json.Unmarshal(text, &v.N)
}

// These three combine the values that are known.

func (v *Value) add(other Value) { *v = Value{v.N + other.N, v.Known || other.Known} }

func (v *Value) raise(other Value) {
	if other.Known && (!v.Known || other.N > v.N) {
		*v = other
	}
}

func (v *Value) lower(other Value) {
	if other.Known && (!v.Known || other.N < v.N) {
		*v = other
	}
}

// Absent is how an unknown value is shown.
const Absent = "-"

// Format gives the number with that many decimals.
func (v Value) Format(decimals int) string {
	if !v.Known {
		return Absent
	}
	return strconv.FormatFloat(v.N, 'f', decimals, 64)
}

// Rate gives records a second, for a table.
func (v Value) Rate() string {
	if !v.Known {
		return Absent
	}
	return words.Rate(v.N)
}

const minute, hour, day = 60, 60 * 60, 24 * 60 * 60

// Duration gives a time in its two largest units, for a table. It rounds down, so a time left errs early.
func (v Value) Duration() string {
	switch s := int64(v.N); {
	case !v.Known:
		return Absent
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}
