package otelsarama

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

var errPanicked = errors.New("the producer did not return")

// NewSyncProducer is [sarama.NewSyncProducer] with metrics, which end when the producer is closed.
func NewSyncProducer(addrs []string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.SyncProducer, error) {
	return buildSyncProducer(cfg, opts, func() (sarama.SyncProducer, error) { return sarama.NewSyncProducer(addrs, cfg) })
}

// NewSyncProducerFromClient is [sarama.NewSyncProducerFromClient] with metrics.
func NewSyncProducerFromClient(client sarama.Client, opts ...otelkafka.Option) (sarama.SyncProducer, error) {
	if config.IsNil(client) {
		return nil, errors.New("otelsarama: the client is nil")
	}
	return buildSyncProducer(client.Config(), opts, func() (sarama.SyncProducer, error) { return sarama.NewSyncProducerFromClient(client) })
}

// WrapSyncProducer adds metrics to a producer that is already built. cfg only gives the client id, and may be nil.
func WrapSyncProducer(p sarama.SyncProducer, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.SyncProducer, error) {
	if config.IsNil(p) {
		return nil, errors.New("otelsarama: the producer is nil")
	}
	return buildSyncProducer(cfg, opts, func() (sarama.SyncProducer, error) { return p, nil })
}

func buildSyncProducer(cfg *sarama.Config, opts []otelkafka.Option, build func() (sarama.SyncProducer, error)) (sarama.SyncProducer, error) {
	if cfg == nil {
		cfg = sarama.NewConfig()
	}
	in, err := producer.Open(cfg.ClientID, opts)
	if err != nil {
		return nil, fmt.Errorf("otelsarama: %w", err)
	}
	inner, err := build()
	if err != nil {
		in.Close()
		return nil, err
	}
	p := &syncProducer{inner, in}
	if cancellable, ok := inner.(contextSender); ok {
		return &contextProducer{p, cancellable}, nil
	}
	return p, nil
}

type syncProducer struct {
	sarama.SyncProducer
	instruments producer.Instruments
}

func outputOf(m *sarama.ProducerMessage) produce.Record {
	r := produce.Record{Topic: m.Topic}
	for _, part := range [...]sarama.Encoder{m.Key, m.Value} {
		if part != nil {
			r.Bytes += part.Length()
		}
	}
	for i := range m.Headers {
		r.Bytes += len(m.Headers[i].Key) + len(m.Headers[i].Value)
	}
	return r
}

func (p *syncProducer) SendMessage(m *sarama.ProducerMessage) (partition int32, offset int64, err error) {
	return p.sendOne(context.Background(), m, func() (int32, int64, error) { return p.SyncProducer.SendMessage(m) })
}

func (p *syncProducer) sendOne(ctx context.Context, m *sarama.ProducerMessage, send func() (int32, int64, error)) (partition int32, offset int64, _ error) {
	_, pending := p.instruments.Begin(ctx, outputOf(m))
	err := errPanicked
	defer func() { pending.End(err) }()
	partition, offset, err = send()
	return partition, offset, err
}

func (p *syncProducer) SendMessages(messages []*sarama.ProducerMessage) error {
	return p.sendAll(context.Background(), messages, func() error { return p.SyncProducer.SendMessages(messages) })
}

func (p *syncProducer) sendAll(ctx context.Context, messages []*sarama.ProducerMessage, send func() error) error {
	pending := make([]produce.Send, len(messages))
	for i, m := range messages {
		_, pending[i] = p.instruments.Begin(ctx, outputOf(m))
	}
	err := errPanicked
	defer func() {
		listed, byMessage := errors.AsType[sarama.ProducerErrors](err)
		failures := make(map[*sarama.ProducerMessage]error, len(listed))
		for _, failure := range listed {
			failures[failure.Msg] = failure
		}
		for i, m := range messages {
			if byMessage {
				pending[i].End(failures[m])
			} else {
				pending[i].End(err)
			}
		}
	}()
	err = send()
	return err
}

func (p *syncProducer) BeginTxn() error { return p.instruments.Began(p.SyncProducer.BeginTxn()) }
func (p *syncProducer) CommitTxn() error {
	return p.instruments.Ended(true, p.SyncProducer.CommitTxn())
}
func (p *syncProducer) AbortTxn() error { return p.instruments.Ended(false, p.SyncProducer.AbortTxn()) }

func (p *syncProducer) Close() error {
	defer p.instruments.Close()
	return p.SyncProducer.Close()
}

// contextSender is what sarama.SyncProducerContext adds, which older versions of sarama lack.
type contextSender interface {
	SendMessageContext(ctx context.Context, m *sarama.ProducerMessage) (partition int32, offset int64, err error)
	SendMessagesContext(ctx context.Context, messages []*sarama.ProducerMessage) error
}

type contextProducer struct {
	*syncProducer
	inner contextSender
}

func (p *contextProducer) SendMessageContext(ctx context.Context, m *sarama.ProducerMessage) (partition int32, offset int64, err error) {
	return p.sendOne(ctx, m, func() (int32, int64, error) { return p.inner.SendMessageContext(ctx, m) })
}

func (p *contextProducer) SendMessagesContext(ctx context.Context, messages []*sarama.ProducerMessage) error {
	return p.sendAll(ctx, messages, func() error { return p.inner.SendMessagesContext(ctx, messages) })
}
