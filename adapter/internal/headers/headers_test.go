package headers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetKeepsWhatTheApplicationHasSet(t *testing.T) {
	shared := append(make([]plain, 0, 4), plain{"traceparent", []byte("theirs")})
	one, other := shared, shared
	for value, headers := range map[string]*[]plain{"1": &one, "2": &other} {
		carrier := Outgoing[Plain[plain]](headers)
		carrier.Set("traceparent", "ours")
		carrier.Set("baggage", value)
	}
	assert.Equal(t, []plain{shared[0], {"baggage", []byte("1")}}, one)
	assert.Equal(t, []plain{shared[0], {"baggage", []byte("2")}}, other)
	assert.Zero(t, shared[:2][1], "the room after shared headers is not ours")
}

func TestARecordThatIsSentAgainLosesOnlyOurHeaders(t *testing.T) {
	roomy := append(make([]byte, 0, 1+len(mark)), 'v')
	headers := []plain{{"h", roomy}, {"empty", nil}}
	Outgoing[Plain[plain]](&headers).Set("traceparent", "first")
	first := headers

	carrier := Outgoing[Plain[plain]](&headers)
	assert.Equal(t, []string{"h", "empty"}, carrier.Keys())
	carrier.Set("traceparent", "second")
	assert.Equal(t, "second", carrier.Get("traceparent"))
	assert.Equal(t, plain{"traceparent", []byte("first")}, first[2], "the client may still have the first")
}

func TestTheLastOfARepeatedKeyCounts(t *testing.T) {
	carrier := Carrier[plain, Plain[plain]]{{"k", []byte("1")}, {"k", []byte("2")}}
	assert.Equal(t, []string{"2", ""}, []string{carrier.Get("k"), carrier.Get("K")})
}
