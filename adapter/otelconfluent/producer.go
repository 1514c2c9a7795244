//go:build cgo

package otelconfluent

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

// Producer is a confluent-kafka-go producer that reports metrics until it is closed.
// Produce, flush, end transactions and close through it, not through the embedded
// producer. Messages sent on the deprecated ProduceChannel are not counted.
type Producer struct {
	*kafka.Producer
	instruments producer.Instruments
	relay       *relay

	// events gets the reports that have no channel of their own. It is nil with go.delivery.reports off.
	events chan kafka.Event
}

// NewProducer is [kafka.NewProducer] with metrics. It does not change cfg.
func NewProducer(cfg *kafka.ConfigMap, opts ...otelkafka.Option) (*Producer, error) {
	if cfg == nil {
		return nil, errors.New("otelconfluent: cfg is nil")
	}
	in, err := producer.Open(readSettings(*cfg).clientID, opts)
	if err != nil {
		return nil, fmt.Errorf("otelconfluent: %w", err)
	}
	inner, err := kafka.NewProducer(cfg)
	if err != nil {
		in.Close()
		return nil, err
	}
	// Reports in the relay have left the client's queue, so they make that queue as much longer.
	const usualQueue, share, most = 100_000, 1000, 100
	queue, err := strconv.Atoi(fmt.Sprint((*cfg)["queue.buffering.max.messages"]))
	if err != nil || queue == 0 { // It is not set, or has no limit.
		queue = usualQueue
	}
	p := &Producer{Producer: inner, instruments: in, relay: startRelay(in, min(queue/share, most))}
	if wanted, set := (*cfg)["go.delivery.reports"].(bool); wanted || !set {
		p.events = inner.Events()
	}
	return p, nil
}

// Produce is [kafka.Producer.Produce]. ErrQueueFull is not counted as a failure,
// since it asks the application to try again.
func (p *Producer) Produce(m *kafka.Message, deliveryChan chan kafka.Event) error {
	if m == nil {
		return p.Producer.Produce(m, deliveryChan)
	}
	if deliveryChan == nil {
		deliveryChan = p.events
	}
	e, _ := envelopes.Get().(*envelope)
	*e = envelope{produce.Record{Topic: nameOf(m.TopicPartition).Topic, Bytes: sizeOf(m)}, m.Opaque, deliveryChan}
	ours := *m
	ours.Opaque = e

	p.instruments.Accepted(producer.ID(e))
	err := p.Producer.Produce(&ours, p.relay.reports)
	if err == nil {
		return nil
	}
	if refusal, _ := errors.AsType[kafka.Error](err); refusal.Code() == kafka.ErrQueueFull {
		p.instruments.Withdrawn(producer.ID(e))
	} else {
		p.instruments.Finished(producer.ID(e), e.record, err)
	}
	e.recycle()
	return err
}

// Len is [kafka.Producer.Len], with the reports that are on their way through the wrapper.
func (p *Producer) Len() int { return p.Producer.Len() + p.relay.len() }

// Flush is [kafka.Producer.Flush], and waits for those reports too.
func (p *Producer) Flush(timeoutMs int) int {
	deadline := time.Now().Add(time.Duration(timeoutMs) * time.Millisecond)
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if p.Producer.Flush(timeoutMs) > 0 || !p.relay.drain(ctx) {
		return p.Len()
	}
	// The relay may have added to Events, which Flush waits to see empty. The
	// embedded one would look again only after 100 ms.
	for p.Producer.Len() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return p.Producer.Len()
}

// BeginTransaction is [kafka.Producer.BeginTransaction].
func (p *Producer) BeginTransaction() error {
	return p.instruments.Began(p.Producer.BeginTransaction())
}

// CommitTransaction is [kafka.Producer.CommitTransaction], and counts the transaction.
func (p *Producer) CommitTransaction(ctx context.Context) error {
	return p.ended(ctx, true, p.Producer.CommitTransaction(ctx))
}

// AbortTransaction is [kafka.Producer.AbortTransaction], and counts the transaction.
func (p *Producer) AbortTransaction(ctx context.Context) error {
	return p.ended(ctx, false, p.Producer.AbortTransaction(ctx))
}

// ended waits, as the client does, until the transaction's reports are in their channels.
func (p *Producer) ended(ctx context.Context, committed bool, err error) error {
	if ctx == nil { // The client takes that for no limit.
		ctx = context.Background()
	}
	if err == nil {
		p.relay.drain(ctx)
	}
	return p.instruments.Ended(committed, err)
}

// Close closes the producer, and then its metrics.
func (p *Producer) Close() {
	defer p.instruments.Close()
	p.relay.stop() // The client closes Events.
	p.Producer.Close()
}
