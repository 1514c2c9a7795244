package otelkgo

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// groupsPerRequest keeps a response small, and a coordinator's turn at it short.
const groupsPerRequest = 500

func (s lagSource) list(ctx context.Context, broker int32) ([]grouplag.Group, error) {
	resp, err := consumer.Ask(ctx, s.cluster.brokers, broker, roundTrip[*kmsg.ListGroupsResponse](func() kmsg.Request {
		return kmsg.NewPtrListGroupsRequest()
	}))
	if err != nil {
		return nil, err
	}
	groups := make([]grouplag.Group, len(resp.Groups))
	for i, g := range resp.Groups {
		groups[i] = grouplag.Group{ID: g.Group, Protocol: semconv.GroupProtocol(g.GroupType), State: semconv.GroupState(g.GroupState)}
	}
	var failure consumer.Failure
	failure.NoteCoordinator(resp.ErrorCode, kerr.ErrorForCode(resp.ErrorCode))
	return groups, failure.Err()
}

// coordinator gathers the answers of one broker about many groups.
type coordinator struct {
	brokers *consumer.Brokers[*connection]
	id      int32
	err     error // of a whole request
	failure consumer.Failure

	// unlisted are the groups that the broker is asked about although it has not listed them.
	unlisted map[string]bool

	commits      []grouplag.Commits
	descriptions []grouplag.Description
}

func (s lagSource) coordinator(broker int32, groups []grouplag.Group) *coordinator {
	c := &coordinator{brokers: s.cluster.brokers, id: broker, unlisted: map[string]bool{}}
	for _, g := range groups {
		if g.State == semconv.StateUnknown {
			c.unlisted[g.ID] = true
		}
	}
	return c
}

// failed takes a group's error code. A group that has just been deleted, or has changed
// its protocol, is no error. Nor is an unlisted one that is another broker's.
func (c *coordinator) failed(group string, code int16) bool {
	elsewhere := c.unlisted[group] && (code == kerr.NotCoordinator.Code || code == kerr.CoordinatorNotAvailable.Code)
	return elsewhere || code == kerr.GroupIDNotFound.Code || c.failure.NoteOneGroup(group, code, kerr.ErrorForCode(code))
}

// lacksCommits is failed for a request for commits, where it is an answer that an unlisted group does not exist.
func (c *coordinator) lacksCommits(group string, code int16) bool {
	if c.unlisted[group] && code == kerr.GroupIDNotFound.Code {
		c.commits = append(c.commits, grouplag.Commits{Group: group})
	}
	return c.failed(group, code)
}

// ask makes a request for each chunk of ids, and hands take the responses.
func ask[R kmsg.Response](ctx context.Context, c *coordinator, ids []string, chunk int, build func(ids []string) kmsg.Request, take func(ids []string, resp R)) {
	for ids := range slices.Chunk(ids, chunk) {
		resp, err := consumer.Ask(ctx, c.brokers, c.id, roundTrip[R](func() kmsg.Request { return build(ids) }))
		if err != nil {
			c.err = cmp.Or(c.err, err)
			return
		}
		take(ids, resp)
	}
}

func idsOf(groups []grouplag.Group, protocols ...semconv.GroupProtocol) (ids []string) {
	for _, g := range groups {
		if slices.Contains(protocols, g.Protocol) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// commits leaves RequireStable off: with it, an open transaction would hide the last commit.
func (s lagSource) commits(ctx context.Context, broker int32, groups []grouplag.Group) ([]grouplag.Commits, error) {
	batched, err := consumer.Ask(ctx, s.cluster.brokers, broker, func(_ context.Context, conn *connection) (bool, error) {
		return conn.versions[kmsg.OffsetFetch] >= firstBatchedCommits, nil
	})
	if err != nil {
		return nil, err
	}
	c := s.coordinator(broker, groups)
	c.commits = make([]grouplag.Commits, 0, len(groups))
	ids := idsOf(groups, semconv.ProtocolClassic, semconv.ProtocolConsumer, semconv.ProtocolStreams)
	if batched {
		ask(ctx, c, ids, groupsPerRequest, newCommitsRequest, c.takeCommits)
	} else {
		ask(ctx, c, ids, 1, func(ids []string) kmsg.Request { return &kmsg.OffsetFetchRequest{Group: ids[0]} }, c.takeOldCommits)
	}
	ask(ctx, c, idsOf(groups, semconv.ProtocolShare), groupsPerRequest, shareOffsetsRequest, c.takeShareOffsets)
	return c.commits, cmp.Or(c.err, c.failure.Err())
}

func (c *coordinator) takeCommits(_ []string, resp *commitsResponse) {
	for group := range resp.groups() {
		c.takeGroup(group)
	}
	c.err = cmp.Or(c.err, resp.body.Complete())
}

func (c *coordinator) takeOldCommits(ids []string, resp *kmsg.OffsetFetchResponse) {
	group := kmsg.OffsetFetchResponseGroup{Group: ids[0], ErrorCode: resp.ErrorCode}
	for _, topic := range resp.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(p))
		}
		group.Topics = append(group.Topics, converted)
	}
	c.takeGroup(&group)
}

func (c *coordinator) takeGroup(group *kmsg.OffsetFetchResponseGroup) {
	if c.lacksCommits(group.Group, group.ErrorCode) {
		return
	}
	answer := grouplag.Commits{Group: group.Group, Topics: make([]grouplag.TopicCommits, 0, len(group.Topics))}
	for _, topic := range group.Topics {
		commits := make([]grouplag.Commit, 0, len(topic.Partitions))
		for i := range topic.Partitions {
			switch p := &topic.Partitions[i]; {
			case p.ErrorCode == 0:
				commits = append(commits, grouplag.Commit{Partition: p.Partition, Offset: p.Offset})
			case p.ErrorCode == kerr.TopicAuthorizationFailed.Code:
				commits = append(commits, grouplag.Commit{Partition: p.Partition, Offset: -1})
			case !lacksTopic(p.ErrorCode) && c.failed(group.Group, p.ErrorCode):
				return // Half an answer would delete the other half's series.
			}
		}
		if len(commits) > 0 {
			answer.Topics = append(answer.Topics, grouplag.TopicCommits{Topic: topic.Topic, Partitions: commits})
		}
	}
	c.commits = append(c.commits, answer)
}

func lacksTopic(code int16) bool {
	return code == kerr.UnknownTopicOrPartition.Code || code == kerr.UnknownTopicID.Code
}

func shareOffsetsRequest(ids []string) kmsg.Request {
	req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, id := range ids {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
	}
	return req
}

func (c *coordinator) takeShareOffsets(_ []string, resp *kmsg.DescribeShareGroupOffsetsResponse) {
	for _, group := range resp.Groups {
		failed, answer := c.lacksCommits(group.GroupID, group.ErrorCode), grouplag.Commits{Group: group.GroupID}
		for _, topic := range group.Topics {
			commits := grouplag.TopicCommits{Topic: topic.Topic}
			for _, p := range topic.Partitions {
				if resp.Version == 0 {
					p.Lag = -1
				}
				switch {
				case p.ErrorCode == 0:
					commits.Partitions = append(commits.Partitions, grouplag.Commit{Partition: p.Partition, Offset: p.StartOffset, ShareLag: p.Lag})
				case p.ErrorCode == kerr.TopicAuthorizationFailed.Code:
					commits.Partitions = append(commits.Partitions, grouplag.Commit{Partition: p.Partition, Offset: -1})
				case !lacksTopic(p.ErrorCode):
					failed = failed || c.failed(group.GroupID, p.ErrorCode)
				}
			}
			if len(commits.Partitions) > 0 {
				answer.Topics = append(answer.Topics, commits)
			}
		}
		if !failed {
			c.commits = append(c.commits, answer)
		}
	}
}
