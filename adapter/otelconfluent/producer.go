//go:build cgo

package otelconfluent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// client is embedded under a name that is not exported. The relay reads its
// Events, and an application that could do so too would lose reports.
type client = kafka.Producer

// Producer has the methods of a [kafka.Producer], and reports metrics until it is closed.
type Producer struct {
	*client
	instruments producer.Instruments
	relay       *relay

	wantsReports bool // go.delivery.reports
	reportsSize  bool // a report has the key and the value
}

// NewProducer is [kafka.NewProducer], and reports the records that are sent, failed or pending, and
// transactions. It opens no connection of its own, and does not change cfg.
func NewProducer(cfg *kafka.ConfigMap, opts ...otelkafka.Option) (*Producer, error) {
	if cfg == nil {
		return nil, errors.New("otelconfluent: cfg is nil")
	}
	in, err := producer.Open(readSettings(*cfg).clientID, errorCode, opts)
	if err != nil {
		return nil, fmt.Errorf("otelconfluent: %w", err)
	}
	own := maps.Clone(*cfg)
	events := splitEvents(own)
	inner, err := kafka.NewProducer(&own)
	if err != nil {
		in.Close()
		return nil, err
	}
	fields, _ := own["go.delivery.report.fields"].(string)
	return &Producer{
		client: inner, instruments: in, relay: startRelay(in, inner.Events(), events),
		wantsReports: own["go.delivery.reports"] != false, reportsSize: own["go.delivery.report.fields"] == nil || fields == "all" || fields == "key,value",
	}, nil
}

// splitEvents shares the room in Events between the client's channel and the one that the
// application reads, and returns that of the second. Reports in the first have left the client's
// queue, and so lengthen it for an application whose own channel is full. It gets a hundredth of that.
func splitEvents(cfg kafka.ConfigMap) (size int) {
	const key, usualSize, usualQueue = "go.events.channel.size", 1_000_000, 100_000
	size, isSet := cfg[key].(int)
	switch {
	case cfg == nil || !isSet && cfg[key] != nil:
		return 0 // The client has the error for that.
	case !isSet:
		size = usualSize
	}
	queue, err := strconv.Atoi(fmt.Sprint(cfg["queue.buffering.max.messages"]))
	if err != nil || queue == 0 { // It is not set, or has no limit.
		queue = usualQueue
	}
	first := min(queue, size, usualQueue) / 100
	cfg[key] = first
	return size - first
}

// NewAdminClient is [kafka.NewAdminClientFromProducer].
func (p *Producer) NewAdminClient() (*kafka.AdminClient, error) {
	return kafka.NewAdminClientFromProducer(p.client)
}

// Events is [kafka.Producer.Events].
func (p *Producer) Events() chan kafka.Event {
	p.relay.reader.Note(0)
	return p.relay.events
}

// Produce is [kafka.Producer.Produce]. ErrQueueFull is not counted as a failure,
// since it asks the application to try again.
func (p *Producer) Produce(m *kafka.Message, deliveryChan chan kafka.Event) error {
	return p.ProduceContext(context.Background(), m, deliveryChan)
}

// ProduceContext is Produce with the parent of the message's span in ctx. Ending ctx does not cancel the send.
func (p *Producer) ProduceContext(ctx context.Context, m *kafka.Message, deliveryChan chan kafka.Event) error {
	if m == nil {
		return p.client.Produce(m, deliveryChan)
	}
	var e *envelope
	ours, to := *m, chan kafka.Event(nil)
	var send messaging.Operation
	if p.instruments.Messaging != nil {
		ours.Headers, send = p.beginSend(ctx, m)
	}
	if deliveryChan != nil || !p.wantsReports || !p.reportsSize || len(ours.Headers) > 0 || send.Pending() || p.relay.wantsSample() {
		if !p.wantsReports {
			to = p.relay.from // The client reports to a channel that it is given, whatever its settings.
		} else if deliveryChan == nil {
			deliveryChan = p.relay.events
		}
		e = &envelope{sizeOf(&ours), m.Opaque, deliveryChan}
		ours.Opaque = e
		p.relay.sends.Keep(e, send)
	}
	p.relay.sending(e)
	err := p.client.Produce(&ours, to)
	if err == nil {
		return nil
	}
	p.relay.returned(e)
	send = p.relay.sends.Take(e)
	if refusal, _ := errors.AsType[kafka.Error](err); refusal.Code() == kafka.ErrQueueFull {
		send.Abandon(err)
		p.instruments.Withdrawn(producer.ID(e))
	} else {
		send.End(err)
		p.instruments.Finished(producer.ID(e), nameOf(m.TopicPartition).Topic, 0, err)
	}
	return err
}

// Len is [kafka.Producer.Len].
func (p *Producer) Len() int { return p.relay.len(p.client.Len) }

// Flush is [kafka.Producer.Flush].
func (p *Producer) Flush(timeoutMs int) int {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(timeoutMs)*time.Millisecond)
	defer cancel()
	if p.client.Flush(timeoutMs) == 0 && p.relay.drain(ctx) {
		// The client waits for the application to empty Events too.
		for len(p.relay.events) > 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if len(p.relay.events) == 0 {
			return 0
		}
	}
	return p.Len()
}

// InitTransactions is [kafka.Producer.InitTransactions].
func (p *Producer) InitTransactions(ctx context.Context) error {
	return p.instruments.Signs.Transactions.Do(func() error { return p.client.InitTransactions(ctx) })
}

// BeginTransaction is [kafka.Producer.BeginTransaction].
func (p *Producer) BeginTransaction() error {
	return p.instruments.BeginTransaction(p.client.BeginTransaction)
}

// SendOffsetsToTransaction is [kafka.Producer.SendOffsetsToTransaction].
func (p *Producer) SendOffsetsToTransaction(ctx context.Context, offsets []kafka.TopicPartition, consumerMetadata *kafka.ConsumerGroupMetadata) error {
	return p.instruments.Signs.Transactions.Do(func() error { return p.client.SendOffsetsToTransaction(ctx, offsets, consumerMetadata) })
}

// CommitTransaction is [kafka.Producer.CommitTransaction], and counts the transaction.
func (p *Producer) CommitTransaction(ctx context.Context) error {
	return p.end(ctx, true, p.client.CommitTransaction)
}

// AbortTransaction is [kafka.Producer.AbortTransaction], and counts the transaction.
func (p *Producer) AbortTransaction(ctx context.Context) error {
	return p.end(ctx, false, p.client.AbortTransaction)
}

// end waits, as the client does, until the transaction's reports are in their channels.
func (p *Producer) end(ctx context.Context, commit bool, end func(ctx context.Context) error) error {
	return p.instruments.EndTransaction(commit, func() error {
		err := end(ctx)
		if err == nil {
			limit, cancel := deadlineOf(ctx)
			defer cancel()
			p.relay.drain(limit)
		}
		return err
	})
}

// deadlineOf returns ctx as the client reads it: nil has no limit, and cancelling does nothing.
func deadlineOf(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx != nil {
		if deadline, ok := ctx.Deadline(); ok {
			return context.WithDeadline(context.Background(), deadline)
		}
	}
	return context.Background(), func() {}
}

// Close closes the producer, and then its metrics.
func (p *Producer) Close() {
	defer p.instruments.Close()
	p.relay.stop()
	p.client.Close()
	<-p.relay.stopped
	p.relay.sends.Abandon(context.Canceled)
}
