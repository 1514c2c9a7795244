package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// askPeek begins a read that must be wanted, and leaves the answer to the test.
func (o *outsider) askPeek() PeekRequest {
	o.t.Helper()
	request, wanted := o.WantedPeek(o.now)
	require.True(o.t, wanted, "a peek")
	request.MaxBytes = max(request.MaxBytes, UsualPeek)
	return request
}

func TestPeeksForGroups(t *testing.T) {
	for sign, show := range map[string]func(o *outsider){
		"a marker":            func(o *outsider) { o.write(storedMarker, 1, 0) },
		"an open transaction": func(o *outsider) { o.openAt = o.end() },
	} {
		outside(t, "once "+sign+" was seen, a last marker is no lag even for a round", func(o *outsider) {
			o.write(storedRecord, 20, 0)
			show(o)
			g := o.group(0)
			o.round()
			o.openAt = -1
			o.write(storedRecord, 20, 0)
			o.commits[g] = o.end()
			o.write(storedMarker, 1, 0)
			o.rounds(1)
			o.counts(g, 0, o.commits[g])
		})
	}
	outside(t, "one says nothing of a commit before it", func(o *outsider) {
		o.write(storedRecord, 50, time.Hour)
		o.write(storedMarker, 1, 0)
		behind, done := o.group(10), o.group(50)
		o.round()
		o.counts(done, 0, 50)
		o.counts(behind, 41, 10)
		o.times(behind, time.Hour, 0)
	})
	outside(t, "one that brings nothing is made again in the next round, and larger", func(o *outsider) {
		o.write(storedRecord, 50, 0)
		o.group(10)
		o.followUps = 0
		for _, want := range []int32{64 << 10, 256 << 10, 1 << 20, 1 << 20} {
			o.rounds(1)
			request := o.askPeek()
			assert.Equal(o.t, want, request.MaxBytes)
			o.Peeked(&request, &GroupPeek{}, o.now)
			_, wanted := o.WantedPeek(o.now)
			assert.False(o.t, wanted)
		}
	})
	outside(t, "the time left by size goes by the newest records", func(o *outsider) {
		o.Configured(TopicConfig{RetentionBytes: megabyte})
		o.write(storedRecord, 500, 0)
		g := o.group(0)
		o.followUps = 1
		o.round()
		o.timeLeft(g, absent) // At 1,000 bytes each they fill half, and the inflow is not known yet.
		request := o.askPeek()
		assert.Equal(o.t, At(500-UsualPeek/1000), request.From)
		peek := o.read(request.From.Value())
		peek.Bytes *= 2
		o.Peeked(&request, peek, o.now)
		o.timeLeft(g, 0)
	})
}

func TestPeeksForGroupsAndTruncation(t *testing.T) {
	outside(t, "what one has shown is forgotten", func(o *outsider) {
		o.write(storedRecord, 50, time.Hour)
		g := o.group(10)
		o.round()
		o.times(g, time.Hour, 0)
		o.truncate(10)
		o.write(storedRecord, 20, time.Minute)
		o.round()
		o.times(g, time.Minute, 0)
	})
	outside(t, "one that was on its way is void", func(o *outsider) {
		o.write(storedAborted, 50, 0)
		g := o.group(10)
		o.followUps = 0
		o.round()
		request := o.askPeek()
		late := o.read(request.From.Value())

		o.truncate(10)
		o.write(storedRecord, 20, 0)
		o.round()
		o.Peeked(&request, late, o.now)
		o.Publish(o.now)
		o.counts(g, 20, 10)
	})
}
