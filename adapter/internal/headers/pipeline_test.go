package headers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

const start = 1_700_000_000_000

var carried = plain{pipeline.Key, []byte("1700000000000")}

func TestCarryOnNeverWritesToSharedHeaders(t *testing.T) {
	shared := append(make([]plain, 0, 4), plain{pipeline.Key, []byte("1")}, plain{"h", []byte("v")})
	before := slices.Clone(shared[:4])
	assert.Equal(t, []plain{shared[1], carried}, CarryOn[Plain[plain]](pipeline.NewHop(t.Context(), start), shared))
	assert.Equal(t, before, shared[:4])
}

func TestTheOutputsOfOneHandlerHaveListsOfTheirOwn(t *testing.T) {
	hop := pipeline.NewHop(t.Context(), start)
	first, second := CarryOn[Plain[plain]](hop, nil), CarryOn[Plain[plain]](hop, nil)
	first[0] = plain{Key: "refilled"}
	assert.Equal(t, []plain{carried}, second)
}

func TestCarryOnAllocatesAtMostOnce(t *testing.T) {
	hop := pipeline.NewHop(t.Context(), start)
	sentBefore := CarryOn[Plain[plain]](hop, nil)
	count := func(hop *pipeline.Hop, headers []plain) float64 {
		return testing.AllocsPerRun(10, func() { headers = CarryOn[Plain[plain]](hop, headers) })
	}
	assert.Equal(t, 1.0, count(hop, sentBefore))
	assert.Equal(t, 1.0, count(hop, make([]plain, 100)))
	assert.Zero(t, count(hop, []plain{carried}), "a forwarded header is right as it is")
	assert.Zero(t, count(nil, make([]plain, 100)))
}
