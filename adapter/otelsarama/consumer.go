package otelsarama

import (
	"errors"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// NewConsumer is [sarama.NewConsumer], and reports the lag and lead of its partition consumers, and
// what goes through [ProcessorOf], until it is closed. Its look-ups connect as those of
// [NewConsumerGroup] do. It does not change cfg.
func NewConsumer(addrs []string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.Consumer, error) {
	m, err := newMonitor(cfg, opts)
	if err != nil {
		return nil, err
	}
	inner, err := sarama.NewConsumer(addrs, m.intercept(false))
	if err != nil {
		return nil, err
	}
	if err := m.start(addrs, ""); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return &directConsumer{inner, m, m}, nil
}

// WrapConsumer is like [WrapConsumerGroup], for a consumer without a group.
func WrapConsumer(c sarama.Consumer, addrs []string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.Consumer, error) {
	if config.IsNil(c) {
		return nil, errors.New("otelsarama: the consumer is nil")
	}
	m, err := newRelayMonitor(addrs, "", false, cfg, opts)
	if err != nil {
		return nil, err
	}
	return &directConsumer{c, m, m}, nil
}

type directConsumer struct {
	sarama.Consumer
	Processor
	monitor *Monitor
}

func (c *directConsumer) ConsumePartition(topic string, partition int32, offset int64) (sarama.PartitionConsumer, error) {
	m, tp := c.monitor, fetch.TopicPartition{Topic: topic, Partition: partition}
	// Sarama refuses a partition that it is consuming, but not one whose last
	// consumer has shut itself down, as on an offset out of range.
	if last := m.streams.find(tp); last != nil {
		if _, consuming := c.HighWaterMarks()[topic][partition]; consuming {
			return c.Consumer.ConsumePartition(topic, partition, offset)
		}
		m.streams.drop(last)
	}
	s := m.streams.open(tp) // Messages can come before ConsumePartition returns.
	inner, err := c.Consumer.ConsumePartition(topic, partition, offset)
	if err != nil {
		m.streams.drop(s)
		return nil, err
	}
	stop := make(chan struct{})
	return &partitionConsumer{
		PartitionConsumer: inner, reader: &s.reader, messages: m.follow(s, inner, offset, stop),
		forget: func() { m.countLast(s); m.streams.drop(s) }, stopRelay: sync.OnceFunc(func() { close(stop) }),
	}, nil
}

func (c *directConsumer) Close() error {
	defer c.monitor.close()
	return c.Consumer.Close()
}

type partitionConsumer struct {
	sarama.PartitionConsumer
	reader            *stack.Caller
	messages          <-chan *sarama.ConsumerMessage
	forget, stopRelay func()
}

func (p *partitionConsumer) Messages() <-chan *sarama.ConsumerMessage {
	p.reader.Note(0)
	return p.messages
}

// AsyncClose leaves a relay running, since the application is to drain it.
func (p *partitionConsumer) AsyncClose() {
	p.forget()
	p.PartitionConsumer.AsyncClose()
}

func (p *partitionConsumer) Close() error {
	p.forget()
	defer p.stopRelay()
	return p.PartitionConsumer.Close()
}
