//go:build cgo

package otelconfluent

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// controllerPatience is how long the controller may take before another broker is asked.
const controllerPatience = 500 * time.Millisecond

type topicsRequest func(ctx context.Context) ([]fetch.Topic, error)

type topicsAnswer struct {
	topics []fetch.Topic
	err    error
}

// topics prefers the controller, since librdkafka gives topic ids from no other broker. While
// that one is down or hangs, the others must still tell the leaders, or no partition would have a lag.
func (c *cluster) topics(ctx context.Context, names []string) ([]fetch.Topic, error) {
	if len(names) == 0 {
		return nil, c.learnID(ctx)
	}
	var enough atomic.Bool
	defer enough.Store(true)
	return preferController(ctx,
		func(ctx context.Context) ([]fetch.Topic, error) { return c.topicsFromController(ctx, names) },
		func(ctx context.Context) ([]fetch.Topic, error) {
			return c.topicsFromAnyBroker(ctx, names, enough.Load)
		})
}

func preferController(ctx context.Context, askController, askAnyBroker topicsRequest) ([]fetch.Topic, error) {
	fromController := beginTopics(ctx, askController)
	select {
	case answer := <-fromController:
		if len(answer.topics) == 0 && !errors.Is(answer.err, lookup.ErrLogin) {
			answer.topics, _ = askAnyBroker(ctx) // The first error is the cause.
		}
		return answer.topics, answer.err
	case <-time.After(controllerPatience):
	}

	// Neither answer waits for the other. One that was passed on late would say that the cluster still answered then.
	fromAnyBroker := beginTopics(ctx, askAnyBroker)
	var answer topicsAnswer
	select {
	case answer = <-fromController:
		if len(answer.topics) == 0 {
			answer.topics = (<-fromAnyBroker).topics
		}
	case other := <-fromAnyBroker:
		if len(other.topics) > 0 && len(fromController) == 0 {
			return other.topics, other.err
		}
		if answer = <-fromController; len(answer.topics) == 0 {
			answer.topics = other.topics
		}
	}
	return answer.topics, answer.err
}

// beginTopics lets a request run until the look-up's deadline, even if another broker has
// answered by then. A controller that is only slow would otherwise never get its first answer in.
func beginTopics(ctx context.Context, request topicsRequest) <-chan topicsAnswer {
	answers := make(chan topicsAnswer, 1)
	go func() {
		deadline, _ := ctx.Deadline()
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
		var answer topicsAnswer
		answer.err = report.Guard(func() (err error) {
			answer.topics, err = request(ctx)
			return err
		})
		answers <- answer
	}()
	return answers
}

func (c *cluster) topicsFromController(ctx context.Context, names []string) ([]fetch.Topic, error) {
	result, err := askBroker(ctx, c, controller, names[0], func(admin *kafka.AdminClient, limit timeout) (kafka.DescribeTopicsResult, error) {
		return admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names), limit)
	})
	if err != nil {
		return nil, err
	}
	if c.id.Get() == "" { // The handle has it in memory by now, unless the cluster has none.
		soon, cancel := context.WithTimeout(ctx, shortestTimeout)
		_ = c.learnID(soon)
		cancel()
	}
	var topics []fetch.Topic
	var failure consumer.Failure
	for _, t := range result.TopicDescriptions {
		topic := fetch.Topic{Name: t.Name, Missing: failure.NoteTopic(t.Name, int16(t.Error.Code()), t.Error), Leaders: map[int32]int32{}}
		binary.BigEndian.PutUint64(topic.ID[:8], uint64(t.TopicID.GetMostSignificantBits()))
		binary.BigEndian.PutUint64(topic.ID[8:], uint64(t.TopicID.GetLeastSignificantBits()))
		for _, p := range t.Partitions {
			topic.Leaders[int32(p.Partition)] = -1
			if p.Leader != nil {
				topic.Leaders[int32(p.Partition)] = int32(p.Leader.ID)
			}
		}
		topics = append(topics, topic)
	}
	return topics, failure.Err()
}

// topicsFromAnyBroker has no topic ids, and takes a request for each topic, so it stops once enough says so.
func (c *cluster) topicsFromAnyBroker(ctx context.Context, names []string, enough func() bool) ([]fetch.Topic, error) {
	return ask(ctx, c, func(h *handle) (topics []fetch.Topic, _ error) {
		var failure consumer.Failure
		for _, name := range names {
			if ctx.Err() != nil || enough() {
				break
			}
			metadata, err := h.metadata(ctx, name)
			if err != nil {
				return topics, err
			}
			t := metadata.Topics[name]
			topic := fetch.Topic{Name: name, Missing: failure.NoteTopic(name, int16(t.Error.Code()), t.Error), Leaders: map[int32]int32{}}
			for _, p := range t.Partitions {
				topic.Leaders[p.ID] = p.Leader
			}
			topics = append(topics, topic)
		}
		return topics, failure.Err()
	})
}

func (c *cluster) learnID(ctx context.Context) error {
	id, err := ask(ctx, c, func(h *handle) (string, error) { return h.admin.ClusterID(ctx) })
	c.id.Learn(&id)
	return err
}
