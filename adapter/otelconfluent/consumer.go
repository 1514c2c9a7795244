//go:build cgo

package otelconfluent

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

var errEventsChannel = errors.New("go.events.channel.enable hides what the application has been handed, so lag and lead are absent: use Poll")

// Consumer is a confluent-kafka-go consumer that reports metrics until it is
// closed. Poll, subscribe, seek, pause, set credentials and close through it, not through
// the embedded consumer.
type Consumer struct {
	*kafka.Consumer
	instruments  *consumer.Instruments
	cluster      *cluster
	assignment   *assignment
	subscription *subscription

	// A consumer must name a group even if it never uses one. These say that it does.
	subscribed, commitsOffsets atomic.Bool

	// rebalances counts the calls of our rebalance callback.
	rebalances atomic.Uint64

	// closing is set by Close, for the rebalance callback.
	closing atomic.Bool
}

// NewConsumer is [kafka.NewConsumer], and reports lag and lead, polls, commits, rebalances and what
// goes through [Consumer.Process]. It does not change cfg.
//
// Its background look-ups use a second librdkafka handle with cfg's connection settings, which may
// connect to every broker and once more to the coordinator. Others are made only to read behind an
// open transaction, and to measure the records of a topic with retention.bytes.
func NewConsumer(cfg *kafka.ConfigMap, opts ...otelkafka.Option) (*Consumer, error) {
	if cfg == nil {
		return nil, errors.New("otelconfluent: cfg is nil")
	}
	options, err := config.New(opts)
	if err != nil {
		return nil, fmt.Errorf("otelconfluent: %w", err)
	}
	inner, err := kafka.NewConsumer(cfg)
	if err != nil {
		return nil, err
	}
	s := readSettings(*cfg)
	options.FailuresUnseen, options.ErrorCode, options.Brokers = true, errorCode, s.brokers
	c := &Consumer{Consumer: inner, cluster: newCluster(*cfg, s, options.RefreshInterval), subscription: new(subscription)}
	c.commitsOffsets.Store(s.autoCommit)
	c.assignment = newAssignment(inner, s, c.cluster, c.usesGroup)
	c.instruments, err = consumer.Open(options, s.clientID, s.groupID, fetch.Source{
		Claims: c.assignment.claims, Discover: c.assignment.discover,
		Topics: c.cluster.topics, Offsets: c.cluster.offsets, Peek: c.cluster.peek, Configs: c.cluster.configs,
		Commits: c.commits, Timeout: s.timeout, PassesMarkers: s.readCommitted,
		Subscription: c.subscription.read, ClusterID: c.cluster.id.Get,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("otelconfluent: %w", err), inner.Close())
	}
	c.instruments.Signs.Add(c.describe)
	c.instruments.Fetch.Refresh() // It shows whether origins are wanted, before the first commit.
	if s.eventsChannel {
		c.instruments.Report.Error("follow positions", errEventsChannel)
	}
	return c, nil
}

// Poll is [kafka.Consumer.Poll].
func (c *Consumer) Poll(timeoutMs int) (event kafka.Event) {
	poll := c.instruments.Fetch.BeginBufferedPoll()
	defer func() { endPoll(poll, event) }() // A rebalance callback may panic.
	return c.nextEvent(&poll, timeoutMs)
}

// pollClient first asks without waiting in a burst, since a poll that gets an event at once need not be timed. The client also
// returns nil when it has served a rebalance, and must not wait after that. Only our own callback shows one, which needs a subscription.
func (c *Consumer) pollClient(poll *fetch.Poll, timeoutMs int) kafka.Event {
	if !poll.Timed() && c.subscribed.Load() {
		served := c.rebalances.Load()
		if event := c.Consumer.Poll(0); event != nil || timeoutMs == 0 || c.rebalances.Load() != served {
			return event
		}
	}
	poll.Waits()
	return c.Consumer.Poll(timeoutMs)
}

func (c *Consumer) nextEvent(poll *fetch.Poll, timeoutMs int) kafka.Event {
	event := c.pollClient(poll, timeoutMs)
	if result, ok := event.(kafka.OffsetsCommitted); ok {
		_ = c.commitEnded(result.Offsets, result.Error) // The application has the event.
	}
	return event
}

// ReadMessage is [kafka.Consumer.ReadMessage].
func (c *Consumer) ReadMessage(timeout time.Duration) (*kafka.Message, error) {
	if c.IsClosed() {
		return c.Consumer.ReadMessage(timeout) // It has the error for that.
	}
	poll := c.instruments.Fetch.BeginBufferedPoll()
	var event kafka.Event
	defer func() { endPoll(poll, event) }()

	// The embedded ReadMessage would drop the outcomes of automatic commits.
	var deadline time.Time
	waitMs := int(timeout) // It is 0, or negative for no limit.
	if timeout > 0 {
		deadline, waitMs = time.Now().Add(timeout), int(timeout.Milliseconds())
	}
	for {
		event = c.nextEvent(&poll, waitMs)
		if m, ok := event.(*kafka.Message); ok {
			return m, m.TopicPartition.Error
		}
		if failure, ok := event.(kafka.Error); ok {
			return nil, failure
		}
		if timeout > 0 {
			waitMs = int(max(time.Until(deadline).Milliseconds(), 0))
		}
		if event == nil && waitMs == 0 {
			return nil, kafka.NewError(kafka.ErrTimedOut, "", false)
		}
	}
}

func endPoll(poll fetch.Poll, event kafka.Event) {
	m, _ := event.(*kafka.Message)
	if m == nil {
		failure, _ := event.(error)
		poll.Fail(failure)
		return
	}
	if m.TopicPartition.Error != nil {
		poll.Fail(m.TopicPartition.Error)
		return
	}
	offset := int64(m.TopicPartition.Offset)
	var one [1]fetch.Progress // It is filled in place, since a copy shows in each record's cost.
	progress := &one[0]
	progress.TopicPartition, progress.First, progress.Position = nameOf(m.TopicPartition), fetch.At(offset), fetch.At(offset+1)
	progress.Timestamp, progress.Records, progress.Bytes = m.Timestamp, 1, sizeOf(m)
	poll.End(one[:]...)
}

func sizeOf(m *kafka.Message) int {
	bytes := len(m.Key) + len(m.Value)
	for i := range m.Headers {
		bytes += len(m.Headers[i].Key) + len(m.Headers[i].Value)
	}
	return bytes
}

// Pause is [kafka.Consumer.Pause].
func (c *Consumer) Pause(partitions []kafka.TopicPartition) error {
	return c.assignment.setPaused(partitions, true, c.Consumer.Pause(partitions))
}

// Resume is [kafka.Consumer.Resume].
func (c *Consumer) Resume(partitions []kafka.TopicPartition) error {
	return c.assignment.setPaused(partitions, false, c.Consumer.Resume(partitions))
}

func nameOf(p kafka.TopicPartition) fetch.TopicPartition {
	if p.Topic == nil {
		return fetch.TopicPartition{}
	}
	return fetch.TopicPartition{Topic: *p.Topic, Partition: p.Partition}
}

// Seek is [kafka.Consumer.Seek].
func (c *Consumer) Seek(partition kafka.TopicPartition, ignoredTimeoutMs int) error {
	err := c.Consumer.Seek(partition, ignoredTimeoutMs)
	if err == nil {
		c.sought(partition)
	}
	return err
}

// SeekPartitions is [kafka.Consumer.SeekPartitions].
func (c *Consumer) SeekPartitions(partitions []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
	results, err := c.Consumer.SeekPartitions(partitions)
	for _, result := range results {
		if result.Error == nil {
			c.sought(result)
		}
	}
	return results, err
}

func (c *Consumer) sought(to kafka.TopicPartition) {
	c.instruments.Fetch.Moved(nameOf(to), c.assignment.sought(to))
}

// Close closes the consumer, and then its metrics.
func (c *Consumer) Close() error {
	c.closing.Store(true)
	c.instruments.Fetch.Settle()
	c.assignment.letGo()
	defer c.cluster.close()
	defer c.instruments.Close()
	return c.Consumer.Close()
}
