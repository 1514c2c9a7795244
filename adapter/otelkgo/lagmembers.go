package otelkgo

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// describe makes a request for each protocol, since none describes another's groups.
func (s lagSource) describe(ctx context.Context, broker int32, groups []grouplag.Group) ([]grouplag.Description, error) {
	c := s.coordinator(broker, groups)
	ask(ctx, c, idsOf(groups, semconv.ProtocolClassic), groupsPerRequest,
		func(ids []string) kmsg.Request { return &kmsg.DescribeGroupsRequest{Groups: ids} }, c.takeClassic)
	ask(ctx, c, idsOf(groups, semconv.ProtocolConsumer), groupsPerRequest,
		func(ids []string) kmsg.Request { return &kmsg.ConsumerGroupDescribeRequest{Groups: ids} }, c.takeConsumer)
	ask(ctx, c, idsOf(groups, semconv.ProtocolShare), groupsPerRequest,
		func(ids []string) kmsg.Request { return &kmsg.ShareGroupDescribeRequest{GroupIDs: ids} }, c.takeShare)
	ask(ctx, c, idsOf(groups, semconv.ProtocolStreams), groupsPerRequest,
		func(ids []string) kmsg.Request { return &kmsg.StreamsGroupDescribeRequest{Groups: ids} }, c.takeStreams)
	return c.descriptions, cmp.Or(c.err, c.failure.Err())
}

func (c *coordinator) described(group string, code int16, state string, members int, topics []string, owned []grouplag.Assignment) {
	// Before version 6, Dead is how DescribeGroups says that it does not know a group.
	if !c.failed(group, code) && state != string(semconv.StateDead) {
		c.descriptions = append(c.descriptions, grouplag.Description{Group: group, State: semconv.GroupState(state), Members: members, Topics: topics, Assignments: owned})
	}
}

func (c *coordinator) takeClassic(_ []string, resp *kmsg.DescribeGroupsResponse) {
	for _, g := range resp.Groups {
		var topics []string
		var owned []grouplag.Assignment
		for _, member := range g.Members {
			// Connect and Schema Registry have formats of their own.
			var assigned kmsg.ConsumerMemberAssignment
			if g.ProtocolType == "consumer" && assigned.ReadFrom(member.MemberAssignment) == nil {
				for _, topic := range assigned.Topics {
					topics = append(topics, topic.Topic)
					owned = append(owned, grouplag.Assignment{MemberID: member.MemberID, ClientID: member.ClientID, Host: member.ClientHost, Topic: topic.Topic, Partitions: topic.Partitions})
				}
			}
		}
		c.described(g.Group, g.ErrorCode, g.State, len(g.Members), topics, owned)
	}
}

func (c *coordinator) takeConsumer(_ []string, resp *kmsg.ConsumerGroupDescribeResponse) {
	for _, g := range resp.Groups {
		var topics []string
		var owned []grouplag.Assignment
		for _, member := range g.Members {
			topics = append(topics, member.SubscribedTopics...)
			for _, topic := range member.Assignment.TopicPartitions { // A subscription by pattern names none.
				if topic.Topic != "" {
					topics = append(topics, topic.Topic)
					owned = append(owned, grouplag.Assignment{MemberID: member.MemberID, ClientID: member.ClientID, Host: member.ClientHost, Topic: topic.Topic, Partitions: topic.Partitions})
				}
			}
		}
		c.described(g.Group, g.ErrorCode, g.State, len(g.Members), topics, owned)
	}
}

func (c *coordinator) takeShare(_ []string, resp *kmsg.ShareGroupDescribeResponse) {
	for _, g := range resp.Groups {
		var topics []string
		for _, member := range g.Members {
			topics = append(topics, member.SubscribedTopicNames...)
		}
		c.described(g.GroupID, g.ErrorCode, g.GroupState, len(g.Members), topics, nil) // Its members share each partition.
	}
}

func (c *coordinator) takeStreams(_ []string, resp *kmsg.StreamsGroupDescribeResponse) {
	for _, g := range resp.Groups {
		var topics []string
		var owned []grouplag.Assignment
		if g.Topology != nil {
			for _, part := range g.Topology.Subtopologies {
				topics = append(topics, part.SourceTopics...)
				first := len(topics) - len(part.SourceTopics)
				for _, topic := range part.RepartitionSourceTopics {
					topics = append(topics, topic.Topic)
				}
				owned = appendTaskOwners(owned, g.Members, part.SubtopologyID, topics[first:])
			}
		}
		c.described(g.Group, g.ErrorCode, g.State, len(g.Members), topics, owned)
	}
}

// appendTaskOwners gives each member the partitions of its active tasks, in all the topics that a part of the topology reads.
func appendTaskOwners(owned []grouplag.Assignment, members []kmsg.StreamsGroupDescribeResponseGroupMember, part string, topics []string) []grouplag.Assignment {
	for _, member := range members {
		for _, tasks := range member.Assignment.ActiveTasks {
			if tasks.SubtopologyID != part {
				continue
			}
			for _, topic := range topics {
				owned = append(owned, grouplag.Assignment{MemberID: member.MemberID, ClientID: member.ClientID, Host: member.ClientHost, Topic: topic, Partitions: tasks.Partitions})
			}
		}
	}
	return owned
}
