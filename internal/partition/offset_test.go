package partition

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOffsetsPrint(t *testing.T) {
	for want, offset := range map[string]Offset{
		"0": At(0), "7": At(7), "unknown": At(-5), "earliest": Earliest(), "latest": Latest(), "near 7": Near(7),
	} {
		assert.Equal(t, want, offset.String())
	}
	assert.Equal(t, Offset{}, At(math.MaxInt64))
	assert.Zero(t, Latest().Value())
}

func TestOnlyNumbersAreOrdered(t *testing.T) {
	assert.True(t, At(1).After(At(0)))
	assert.False(t, At(1).After(At(1)))
	assert.False(t, At(1).After(Offset{}))
	assert.False(t, At(1).After(Earliest()))
	assert.Equal(t, Optional[int64]{}, At(1).minus(Latest()))
	assert.Equal(t, Optional[int64]{}, Latest().minus(At(1)))
	assert.Equal(t, Offset{}, lower(At(1), Latest()))
}

func TestSymbolicOffsetsResolve(t *testing.T) {
	start, end, none := At(10), At(20), Offset{}
	for _, c := range []struct{ offset, start, end, want Offset }{
		{At(5), start, end, At(5)},
		{none, start, end, none},
		{Earliest(), start, none, start},
		{Earliest(), none, end, Earliest()},
		{Latest(), none, end, end},
		{Latest(), start, none, Latest()},
		{Near(5), start, end, start},
		{Near(15), start, end, At(15)},
		{Near(25), start, end, end},
		{Near(15), start, none, Near(15)},
		{Near(15), none, end, Near(15)},
	} {
		assert.Equal(t, c.want, c.offset.within(c.start, c.end), "%v", c)
	}
}

func TestTimestamps(t *testing.T) {
	assert.Equal(t, Timestamp(5), TimestampOf(time.UnixMilli(5)))
	assert.Zero(t, TimestampOf(time.UnixMilli(-1)))
	assert.Zero(t, TimestampOf(time.Time{}))
	assert.Zero(t, Timestamp(5).since(6))
}
