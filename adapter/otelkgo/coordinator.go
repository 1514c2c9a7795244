package otelkgo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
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
	cl, err := g.observer.cluster.connect()
	if err != nil {
		return assignment{}, err
	}
	// Either kind of member can be in either kind of group, while it migrates.
	first, second := g.describeClassic, g.describeConsumer
	if !classic {
		first, second = second, first
	}
	answer, err := first(ctx, cl, memberID)
	if err != nil && ctx.Err() == nil {
		var otherErr error
		answer, otherErr = second(ctx, cl, memberID)
		if otherErr == nil || errors.Is(err, errOtherProtocol) {
			err = otherErr
		}
	}
	if err == nil && len(answer.origins) > 0 && !g.adjusted {
		err = g.fetchOrigins(ctx, cl, answer.origins)
	}
	if err != nil {
		return assignment{}, fmt.Errorf("group %q: %w", g.group, err)
	}
	return answer, nil
}

func groupError(code int16) error {
	if code == kerr.GroupIDNotFound.Code {
		return errOtherProtocol
	}
	return kerr.ErrorForCode(code)
}

func (g *groupConsumer) describeClassic(ctx context.Context, cl *kgo.Client, memberID string) (assignment, error) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{g.group}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil || len(resp.Groups) == 0 || resp.Groups[0].State == "Dead" {
		return assignment{}, cmp.Or(err, errOtherProtocol)
	}
	described := resp.Groups[0]
	if err := groupError(described.ErrorCode); err != nil {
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

func (g *groupConsumer) describeConsumer(ctx context.Context, cl *kgo.Client, memberID string) (assignment, error) {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Groups = []string{g.group}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil || len(resp.Groups) == 0 {
		return assignment{}, cmp.Or(err, errOtherProtocol)
	}
	described := resp.Groups[0]
	if err := groupError(described.ErrorCode); err != nil {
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
func (g *groupConsumer) fetchOrigins(ctx context.Context, cl *kgo.Client, origins consumer.Offsets) error {
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = g.group
	for topic, partitions := range consumer.ByTopic(origins.Partitions()) {
		asked.Topics = append(asked.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, Partitions: partitions})
	}
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Groups = append(req.Groups, asked)
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	for _, group := range resp.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil {
			return err
		}
		for _, topic := range group.Topics {
			for _, p := range topic.Partitions {
				tp := fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				if _, owned := origins[tp]; owned && p.ErrorCode == 0 {
					origins[tp] = cmp.Or(fetch.At(p.Offset), g.start)
				}
			}
		}
	}
	return nil
}
