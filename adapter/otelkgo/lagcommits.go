package otelkgo

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka 3.0 brought the first OffsetFetch that takes many groups. The one after the last names topics by id.
const firstBatchedCommits, lastBatchedCommits = 8, 9

// commitsRequest is an OffsetFetch for many groups.
type commitsRequest struct{ kmsg.OffsetFetchRequest }

func newCommitsRequest(ids []string) kmsg.Request {
	req := &commitsRequest{kmsg.OffsetFetchRequest{Groups: make([]kmsg.OffsetFetchRequestGroup, len(ids))}}
	for i, id := range ids {
		req.Groups[i].Default()
		req.Groups[i].Group = id
	}
	return req
}

func (r *commitsRequest) ResponseKind() kmsg.Response {
	return &commitsResponse{OffsetFetchResponse: kmsg.OffsetFetchResponse{Version: r.Version}}
}

// commitsResponse is decoded a group at a time. Decoded whole, it would be half of all that a watcher allocates.
type commitsResponse struct {
	kmsg.OffsetFetchResponse
	body kbin.Reader
}

func (r *commitsResponse) ReadFrom(body []byte) error {
	r.body = kbin.Reader{Src: body}
	r.ThrottleMillis = r.body.Int32()
	return r.body.Complete()
}

// groups gives each in the memory of the one before, without the fields that a watcher has no use for.
// It ends at one that is cut short, which body.Complete then reports.
func (r *commitsResponse) groups() iter.Seq[*kmsg.OffsetFetchResponseGroup] {
	return func(yield func(*kmsg.OffsetFetchResponseGroup) bool) {
		var group kmsg.OffsetFetchResponseGroup
		var partitions []kmsg.OffsetFetchResponseGroupTopicPartition
		b := &r.body
		for range b.CompactArrayLen() {
			group.Group, group.Topics, partitions = b.CompactString(), group.Topics[:0], partitions[:0]
			for topics := b.CompactArrayLen(); topics > 0 && b.Ok(); topics-- {
				name, first := b.CompactString(), len(partitions)
				for n := b.CompactArrayLen(); n > 0 && b.Ok(); n-- {
					partitions = append(partitions, readCommit(b))
				}
				kmsg.SkipTags(b)
				group.Topics = append(group.Topics, kmsg.OffsetFetchResponseGroupTopic{Topic: name, Partitions: partitions[first:]})
			}
			group.ErrorCode = b.Int16()
			if kmsg.SkipTags(b); !b.Ok() || !yield(&group) {
				return
			}
		}
	}
}

func readCommit(b *kbin.Reader) (p kmsg.OffsetFetchResponseGroupTopicPartition) {
	p.Partition, p.Offset, p.LeaderEpoch = b.Int32(), b.Int64(), b.Int32()
	b.CompactNullableBytes() // the application's metadata
	p.ErrorCode = b.Int16()
	kmsg.SkipTags(b)
	return p
}
