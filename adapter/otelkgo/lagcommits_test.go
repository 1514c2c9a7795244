package otelkgo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// randomCommits returns a response as a broker may send it, and its groups with only the fields that a watcher reads.
func randomCommits(random *rand.Rand) (encoded []byte, groups []string) {
	resp := kmsg.OffsetFetchResponse{Version: firstBatchedCommits + int16(random.IntN(lastBatchedCommits-firstBatchedCommits+1)), ThrottleMillis: 7}
	tags := func() (t kmsg.Tags) {
		for key := range uint32(random.IntN(3)) {
			t.Set(key, make([]byte, random.IntN(4)))
		}
		return t
	}
	for g := range random.IntN(5) {
		group := kmsg.OffsetFetchResponseGroup{Group: fmt.Sprint("group-", g), ErrorCode: int16(random.IntN(3)), UnknownTags: tags()}
		for t := range random.IntN(4) {
			topic := kmsg.OffsetFetchResponseGroupTopic{Topic: fmt.Sprint("topic-", t), UnknownTags: tags()}
			for number := range int32(random.IntN(6)) {
				topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
					Partition: number, Offset: random.Int64() - 1, ErrorCode: int16(random.IntN(3)), UnknownTags: tags(),
					Metadata: []*string{nil, new(""), new(string(make([]byte, 200)))}[random.IntN(3)],
				})
			}
			group.Topics = append(group.Topics, topic)
		}
		resp.Groups, groups = append(resp.Groups, group), append(groups, commitsText(&group))
	}
	return resp.AppendTo(nil), groups
}

func commitsText(group *kmsg.OffsetFetchResponseGroup) string {
	text := fmt.Sprint(group.Group, group.ErrorCode)
	for _, topic := range group.Topics {
		text += " " + topic.Topic
		for _, p := range topic.Partitions {
			text += fmt.Sprintf(" %d=%d(%d)", p.Partition, p.Offset, p.ErrorCode)
		}
	}
	return text
}

func decodeCommits(t *testing.T, encoded []byte) (groups []string, _ error) {
	resp := new(commitsResponse)
	require.NoError(t, resp.ReadFrom(encoded))
	assert.Equal(t, int32(7), resp.ThrottleMillis)
	for group := range resp.groups() {
		groups = append(groups, commitsText(group))
	}
	return groups, resp.body.Complete()
}

func TestCommitsAreDecodedAsTheClientEncodesThem(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		encoded, want := randomCommits(random)
		got, err := decodeCommits(t, encoded)
		require.NoError(t, err, seed)
		require.Equal(t, want, got, seed)

		// The last byte is the response's own tags, which nothing reads.
		got, err = decodeCommits(t, encoded[:4+random.IntN(len(encoded)-5)])
		require.Error(t, err, seed)
		require.True(t, slices.Equal(want[:len(got)], got), "a response that is cut short gives only whole groups, with seed %d", seed)
	}
}
