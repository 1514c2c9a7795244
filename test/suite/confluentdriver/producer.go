//go:build cgo

package confluentdriver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// ProducingClient is what the plain and the wrapped producer have in common.
type ProducingClient interface {
	Produce(m *kafka.Message, deliveryChan chan kafka.Event) error
	Events() chan kafka.Event
	Len() int
	Flush(timeoutMs int) int
	InitTransactions(ctx context.Context) error
	BeginTransaction() error
	SendOffsetsToTransaction(ctx context.Context, offsets []kafka.TopicPartition, group *kafka.ConsumerGroupMetadata) error
	CommitTransaction(ctx context.Context) error
	AbortTransaction(ctx context.Context) error
	Close()
}

type producer struct {
	client    ProducingClient
	cfg       suite.ProducerConfig
	channel   chan kafka.Event // nil for Events
	draining  sync.WaitGroup
	reporting sync.Mutex
	dropped   bool
}

func openProducer(ownChannel bool) func(cfg suite.ProducerConfig) (suite.Producer, error) {
	return func(cfg suite.ProducerConfig) (_ suite.Producer, err error) {
		c := kafka.ConfigMap{
			"bootstrap.servers": strings.Join(cfg.Brokers, ","), "log_level": 0, "enable.metrics.push": false, "linger.ms": 1,
			"max.in.flight": 1, "message.max.bytes": suite.MaxRecordBytes, "retry.backoff.ms": 10,
			"go.produce.channel.size": 1, "go.events.channel.size": 10_000, "go.delivery.reports": cfg.OnResult != nil,
		}
		if cfg.SmallBuffers {
			c["queue.buffering.max.messages"], c["go.events.channel.size"] = 10, 1
		}
		if cfg.Impatient {
			c["message.timeout.ms"] = 1000
		}
		if cfg.NoAcks {
			c["acks"] = 0
		}
		if cfg.Transactional {
			c["transactional.id"] = suite.UniqueName()
		}
		p := &producer{cfg: cfg}
		if cfg.Plain {
			p.client, err = kafka.NewProducer(&c)
		} else {
			p.client, err = otelconfluent.NewProducer(&c, cfg.Options...)
		}
		if err != nil {
			return nil, err
		}
		p.draining.Go(func() { p.drain(p.client.Events()) })
		if ownChannel && cfg.OnResult != nil {
			p.channel = make(chan kafka.Event)
			p.draining.Go(func() { p.drain(p.channel) })
		}
		if cfg.Transactional {
			ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
			defer cancel()
			err = p.client.InitTransactions(ctx)
		}
		return p, err
	}
}

func (p *producer) drain(events <-chan kafka.Event) {
	for event := range events {
		if m, ok := event.(*kafka.Message); ok {
			p.report(m, m.TopicPartition.Error)
		}
	}
}

func (p *producer) report(m *kafka.Message, err error) {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	p.cfg.Report(m.Opaque.(int), int64(m.TopicPartition.Offset), err)
}

func (p *producer) Send(outputs ...suite.Output) {
	for _, o := range outputs {
		m := &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: &o.Topic, Partition: o.Partition},
			Key:            []byte("k"), Value: o.Value, Headers: suite.HeadersOf[kafka.Header](o), Opaque: o.Tag,
		}
		m = suite.MessageFor(o, m)
		client := p.client
		if wrapped, ok := client.(*otelconfluent.Producer); ok && (o.Parent.IsValid() || o.In != nil) {
			client = inContext{wrapped, o.Context()}
		}
		if err := ProduceWhenRoom(client, m, p.channel); err != nil {
			p.report(m, err)
		}
	}
}

type inContext struct {
	*otelconfluent.Producer
	ctx context.Context
}

func (p inContext) Produce(m *kafka.Message, deliveryChan chan kafka.Event) error {
	return p.ProduceContext(p.ctx, m, deliveryChan)
}

// ProduceWhenRoom tries again for as long as the client's queue is full.
func ProduceWhenRoom(client ProducingClient, m *kafka.Message, deliveryChan chan kafka.Event) error {
	for {
		err := client.Produce(m, deliveryChan)
		if refusal, _ := errors.AsType[kafka.Error](err); refusal.Code() != kafka.ErrQueueFull {
			return err
		}
		time.Sleep(200 * time.Microsecond)
	}
}

func (p *producer) Begin() error { return p.client.BeginTransaction() }

func (p *producer) End(ctx context.Context, commit bool) error {
	if commit {
		return p.client.CommitTransaction(ctx)
	}
	p.client.Flush(int(testkit.Patience.Milliseconds())) // The abort would purge what is unsent.
	return p.client.AbortTransaction(ctx)
}

func (p *producer) AddOffset(ctx context.Context, c suite.Consumer, _ string, tp fetch.TopicPartition, offset int64) error {
	group, err := c.(*consumer).handle.GetConsumerGroupMetadata()
	if err != nil {
		return err
	}
	return p.client.SendOffsetsToTransaction(ctx, []kafka.TopicPartition{{Topic: &tp.Topic, Partition: tp.Partition, Offset: kafka.Offset(offset)}}, group)
}

func (p *producer) Drop() {
	p.dropped = true
	p.client.Close()
}

func (p *producer) Close() string {
	var left int
	if !p.dropped {
		left = p.client.Flush(int(testkit.Patience.Milliseconds()))
	}
	if p.channel != nil {
		close(p.channel) // A report that came after Flush would panic.
	}
	p.client.Close()
	p.draining.Wait()
	return fmt.Sprint(left)
}
