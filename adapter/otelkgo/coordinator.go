package otelkgo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

const stable = "Stable"

var errOtherProtocol = errors.New("the coordinator does not know the group")

func (a assignment) add(topic string, partitions []int32) {
	for _, partition := range partitions {
		a.origins[fetch.TopicPartition{Topic: topic, Partition: partition}] = fetch.Offset{}
	}
}

// ask returns a member's partitions, and where it begins to read each.
func (g *groupConsumer) ask(ctx context.Context, memberID string, classic bool) (assignment, error) {
	coordinator, err := g.findCoordinator(ctx)
	if err != nil {
		return assignment{}, err
	}
	// Either kind of member can be in either kind of group, while it migrates.
	first, second := g.describeClassic, g.describeConsumer
	if !classic {
		first, second = second, first
	}
	answer, err := first(ctx, coordinator, memberID)
	if _, denied := errors.AsType[*lookup.Denial](err); err != nil && !denied && ctx.Err() == nil {
		var otherErr error
		answer, otherErr = second(ctx, coordinator, memberID)
		if otherErr == nil || errors.Is(err, errOtherProtocol) {
			err = otherErr
		}
	}
	if err == nil && len(answer.origins) > 0 && !g.adjusted {
		err = g.fetchOrigins(ctx, coordinator, answer.origins)
	}
	if errors.Is(err, errOtherProtocol) {
		err = fmt.Errorf("group %q: %w", g.group, err)
	}
	return answer, err
}

func (g *groupConsumer) findCoordinator(ctx context.Context) (address string, _ error) {
	resp, err := consumer.AskAny(ctx, g.observer.cluster.brokers, roundTrip[*kmsg.FindCoordinatorResponse](func() kmsg.Request {
		return &kmsg.FindCoordinatorRequest{CoordinatorKey: g.group}
	}))
	if err != nil {
		return "", err
	}
	return consumer.Address(resp.Host, resp.Port), g.groupError(resp.ErrorCode)
}

func (g *groupConsumer) groupError(code int16) error {
	if code == kerr.GroupIDNotFound.Code {
		return errOtherProtocol
	}
	var failure consumer.Failure
	failure.NoteGroup(g.group, code, kerr.ErrorForCode(code))
	return failure.Err()
}

func (g *groupConsumer) describeClassic(ctx context.Context, coordinator string, memberID string) (assignment, error) {
	resp, err := consumer.AskAddress(ctx, g.observer.cluster.brokers, coordinator, roundTrip[*kmsg.DescribeGroupsResponse](func() kmsg.Request {
		return &kmsg.DescribeGroupsRequest{Groups: []string{g.group}}
	}))
	if err != nil || len(resp.Groups) == 0 || resp.Groups[0].State == "Dead" {
		return assignment{}, cmp.Or(err, errOtherProtocol)
	}
	described := resp.Groups[0]
	if err := g.groupError(described.ErrorCode); err != nil {
		return assignment{}, err
	}
	answer := assignment{consumer.Offsets{}, true}
	for _, other := range described.Members {
		if other.MemberID != memberID {
			continue
		}
		if described.State != stable {
			return assignment{}, nil
		}
		var owned kmsg.ConsumerMemberAssignment
		if err := owned.ReadFrom(other.MemberAssignment); err != nil && len(other.MemberAssignment) > 0 {
			return assignment{}, fmt.Errorf("read the member's assignment: %w", err)
		}
		for _, topic := range owned.Topics {
			answer.add(topic.Topic, topic.Partitions)
		}
	}
	return answer, nil
}

func (g *groupConsumer) describeConsumer(ctx context.Context, coordinator string, memberID string) (assignment, error) {
	describe := roundTrip[*kmsg.ConsumerGroupDescribeResponse](func() kmsg.Request {
		return &kmsg.ConsumerGroupDescribeRequest{Groups: []string{g.group}}
	})
	resp, err := consumer.AskAddress(ctx, g.observer.cluster.brokers, coordinator,
		func(ctx context.Context, conn *connection) (*kmsg.ConsumerGroupDescribeResponse, error) {
			if !conn.has(kmsg.ConsumerGroupDescribe) {
				return new(kmsg.ConsumerGroupDescribeResponse), nil // The broker has only classic groups.
			}
			return describe(ctx, conn)
		})
	if err != nil || len(resp.Groups) == 0 {
		return assignment{}, cmp.Or(err, errOtherProtocol)
	}
	described := resp.Groups[0]
	if err := g.groupError(described.ErrorCode); err != nil {
		return assignment{}, err
	}
	answer := assignment{consumer.Offsets{}, true}
	for _, other := range described.Members {
		if other.MemberID != memberID {
			continue
		}
		target := assignment{origins: consumer.Offsets{}}
		if err := cmp.Or(g.addNamed(ctx, answer, other.Assignment), g.addNamed(ctx, target, other.TargetAssignment)); err != nil {
			return assignment{}, err
		}
		// Until then, partitions can come and go within one member epoch.
		answer.final = described.State == stable && maps.Equal(answer.origins, target.origins)
	}
	return answer, nil
}

// addNamed looks up the names of topics that the coordinator gave only by id.
func (g *groupConsumer) addNamed(ctx context.Context, to assignment, from kmsg.Assignment) error {
	var subscribed []fetch.Topic
	for _, topic := range from.TopicPartitions {
		if topic.Topic == "" && subscribed == nil {
			var err error
			subscribed, err = g.observer.cluster.topics(ctx, g.client.GetConsumeTopics())
			if len(subscribed) == 0 {
				return err
			}
		}
		if i := slices.IndexFunc(subscribed, func(t fetch.Topic) bool { return t.ID == topic.TopicID }); i >= 0 {
			topic.Topic = subscribed[i].Name
		}
		if topic.Topic != "" {
			to.add(topic.Topic, topic.Partitions)
		}
	}
	return nil
}

// fetchOrigins fills origins with the committed offsets, or the start offset.
func (g *groupConsumer) fetchOrigins(ctx context.Context, coordinator string, origins consumer.Offsets) error {
	commits, err := g.fetchCommitsAt(ctx, coordinator, origins.Partitions())
	for tp, commit := range commits.Offsets {
		if _, owned := origins[tp]; owned {
			origins[tp] = cmp.Or(commit, g.start)
		}
	}
	return err
}

// fetchCommits is for partitions whose commit the client's memory does not have.
func (g *groupConsumer) fetchCommits(ctx context.Context, partitions []fetch.TopicPartition) (map[fetch.TopicPartition]fetch.Offset, error) {
	return g.coordinator.Commits(ctx, g.findCoordinator, func(address string) (consumer.Offsets, error) {
		commits, err := g.fetchCommitsAt(ctx, address, partitions)
		return commits.Offsets, cmp.Or(err, commits.Err())
	})
}

// fetchCommitsAt leaves the errors of single partitions in the list.
func (g *groupConsumer) fetchCommitsAt(ctx context.Context, coordinator string, partitions []fetch.TopicPartition) (list consumer.OffsetList, _ error) {
	resp, err := consumer.AskAddress(ctx, g.observer.cluster.brokers, coordinator, roundTrip[*kmsg.OffsetFetchResponse](func() kmsg.Request {
		req := &kmsg.OffsetFetchRequest{Group: g.group}
		for topic, numbers := range consumer.ByTopic(partitions) {
			req.Topics = append(req.Topics, kmsg.OffsetFetchRequestTopic{Topic: topic, Partitions: numbers})
		}
		return req
	}))
	if err != nil {
		return list, err
	}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			list.Add(topic.Topic, p.Partition, p.Offset, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return list, g.groupError(resp.ErrorCode)
}
