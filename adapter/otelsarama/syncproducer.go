package otelsarama

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// NewSyncProducer is [sarama.NewSyncProducer], and reports the records that are sent, failed or
// pending, and transactions, until it is closed. It opens no connection of its own.
//
// For a send that takes no context, a message's Metadata has the parent of its span if it is a
// [context.Context], and the first timestamp that it carries on with [otelkafka.WithPipelineLatency].
func NewSyncProducer(addrs []string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.SyncProducer, error) {
	return buildSyncProducer(cfg, opts, func() (sarama.SyncProducer, error) { return sarama.NewSyncProducer(addrs, cfg) })
}

// NewSyncProducerFromClient is [sarama.NewSyncProducerFromClient], and reports as [NewSyncProducer]
// does. It opens no connection of its own.
func NewSyncProducerFromClient(client sarama.Client, opts ...otelkafka.Option) (sarama.SyncProducer, error) {
	if config.IsNil(client) {
		return nil, errors.New("otelsarama: the client is nil")
	}
	return buildSyncProducer(client.Config(), opts, func() (sarama.SyncProducer, error) { return sarama.NewSyncProducerFromClient(client) })
}

// WrapSyncProducer reports as [NewSyncProducer] does, for a producer that is already built. It
// opens no connection of its own. cfg is the one that p was built with, or nil for sarama's
// default. It gives the client id, and the Version, since one below 0.11 has no room for
// headers.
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
	sends, err := openSends(cfg, opts)
	if err != nil {
		return nil, fmt.Errorf("otelsarama: %w", err)
	}
	inner, err := build()
	if err != nil {
		sends.instruments.Close()
		return nil, err
	}
	p := &syncProducer{inner, sends}
	if cancellable, ok := inner.(contextSender); ok {
		return &contextProducer{p, cancellable}, nil
	}
	return p, nil
}

type syncProducer struct {
	sarama.SyncProducer
	*sends
}

// parentFunc returns the context with the parent of a message's span.
type parentFunc = func(m *sarama.ProducerMessage) context.Context

func (p *syncProducer) begin(m *sarama.ProducerMessage, parent parentFunc, now time.Duration) {
	if p.usesContext() {
		p.prepare(parent(m), m)
	}
	p.pending.Add(producer.ID(m), now, struct{}{})
}

func (p *syncProducer) SendMessage(m *sarama.ProducerMessage) (partition int32, offset int64, err error) {
	return p.sendOne(m, parentOf, func() (int32, int64, error) { return p.SyncProducer.SendMessage(m) })
}

func (p *syncProducer) sendOne(m *sarama.ProducerMessage, parent parentFunc, send func() (int32, int64, error)) (partition int32, offset int64, _ error) {
	p.begin(m, parent, p.pending.Now())
	err := report.ErrPanic
	defer func() { p.finished(m, err) }()
	partition, offset, err = send()
	return partition, offset, err
}

func (p *syncProducer) SendMessages(messages []*sarama.ProducerMessage) error {
	return p.sendAll(messages, parentOf, func() error { return p.SyncProducer.SendMessages(messages) })
}

func (p *syncProducer) sendAll(messages []*sarama.ProducerMessage, parent parentFunc, send func() error) error {
	now := p.pending.Now()
	for _, m := range messages {
		p.begin(m, parent, now)
	}
	err := report.ErrPanic
	defer func() {
		listed, byMessage := errors.AsType[sarama.ProducerErrors](err)
		failures := make(map[*sarama.ProducerMessage]error, len(listed))
		for _, failure := range listed {
			failures[failure.Msg] = failure
		}
		for _, m := range messages {
			if byMessage {
				p.finished(m, failures[m])
			} else {
				p.finished(m, err)
			}
		}
	}()
	err = send()
	return err
}

func (p *syncProducer) BeginTxn() error {
	return p.instruments.BeginTransaction(p.SyncProducer.BeginTxn)
}
func (p *syncProducer) CommitTxn() error {
	return p.instruments.EndTransaction(true, p.SyncProducer.CommitTxn)
}
func (p *syncProducer) AbortTxn() error {
	return p.instruments.EndTransaction(false, p.SyncProducer.AbortTxn)
}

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

func always(ctx context.Context) parentFunc {
	return func(*sarama.ProducerMessage) context.Context { return ctx }
}

func (p *contextProducer) SendMessageContext(ctx context.Context, m *sarama.ProducerMessage) (partition int32, offset int64, err error) {
	return p.sendOne(m, always(ctx), func() (int32, int64, error) { return p.inner.SendMessageContext(ctx, m) })
}

func (p *contextProducer) SendMessagesContext(ctx context.Context, messages []*sarama.ProducerMessage) error {
	return p.sendAll(messages, always(ctx), func() error { return p.inner.SendMessagesContext(ctx, messages) })
}
