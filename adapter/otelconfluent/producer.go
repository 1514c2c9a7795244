//go:build cgo

package otelconfluent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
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
	settling    sync.Once

	wantsReports bool // go.delivery.reports
	reportsBytes bool // a report has the key and the value
	reportsAll   bool // it has the headers too
}

// NewProducer is [kafka.NewProducer], and reports the records that are sent, failed or pending, and
// transactions. It opens no connection of its own, and does not change cfg.
func NewProducer(cfg *kafka.ConfigMap, opts ...otelkafka.Option) (*Producer, error) {
	if cfg == nil {
		return nil, errors.New("otelconfluent: cfg is nil")
	}
	table := pending.NewTable[awaited]()
	in, err := producer.Open(readSettings(*cfg).clientID, errorCode, table, opts)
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
		client: inner, instruments: in, relay: startRelay(in, table, settingOf(*cfg, "acks", "request.required.acks") == "0", inner.Events(), events),
		wantsReports: own["go.delivery.reports"] != false, reportsBytes: own["go.delivery.report.fields"] == nil || fields == "all" || fields == "key,value",
		reportsAll: fields == "all",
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

// ProduceContext is Produce with the parent of the message's span in ctx, and the first timestamp that it
// carries on with [otelkafka.WithPipelineLatency]. Ending ctx does not cancel the send.
func (p *Producer) ProduceContext(ctx context.Context, m *kafka.Message, deliveryChan chan kafka.Event) error {
	if m == nil {
		return p.client.Produce(m, deliveryChan)
	}
	ours, to := *m, chan kafka.Event(nil)
	var send messaging.Operation
	if p.instruments.Messaging != nil {
		ours.Headers, send = p.beginSend(ctx, m)
	}
	if p.instruments.CarriesOn {
		ours.Headers = headers.CarryOn[headerFormat](pipeline.HopOf(ctx), ours.Headers)
	}
	changed := len(ours.Headers) > 0 && (len(m.Headers) == 0 || &ours.Headers[0] != &m.Headers[0])
	r, topic := p.relay, nameOf(m.TopicPartition).Topic
	note, now := awaited{r.topics.number(topic), int32(sizeOf(&ours))}, r.pending.Now()
	r.awaited.Add(1)
	var e *envelope
	id, plain := uint64(0), deliveryChan == nil && p.needsNoEnvelope(changed)
	if plain {
		id = r.contentID(m)
	}
	if !plain || !r.pending.AddNew(id, now, note) {
		if !p.wantsReports {
			to = r.from // The client reports to a channel that it is given, whatever its settings.
		} else if deliveryChan == nil {
			deliveryChan = r.events
		}
		if e = newEnvelope(m.Opaque, deliveryChan); changed {
			e.headers = ours.Headers
		}
		id, ours.Opaque = producer.ID(e), e
		r.sends.Keep(id, send)
		r.pending.Add(id, now, note)
	}
	err := p.client.Produce(&ours, to)
	if err != nil {
		p.refused(id, topic, err)
		e.release()
	}
	return err
}

// needsNoEnvelope reports whether a message's report on Events can be known by its content, and passed on as it is.
// A header of ours that comes back in a report has to get its mark back from the envelope.
func (p *Producer) needsNoEnvelope(changedHeaders bool) bool {
	return p.wantsReports && p.reportsBytes && p.instruments.Messaging == nil && (!changedHeaders || !p.reportsAll)
}

// refused is for a message that the client has not taken.
func (p *Producer) refused(id uint64, topic string, err error) {
	send := p.relay.sends.Take(id)
	_, wasPending := p.relay.returned(id) // If not, Close has counted it meanwhile.
	if codeOf(err) == kafka.ErrQueueFull {
		if send.Abandon(err); wasPending {
			p.instruments.Withdrawn()
		}
	} else if send.End(err); wasPending {
		p.instruments.Finished(config.Outcome{Topic: topic, Err: err, WasPending: true, Unacknowledged: p.relay.unacknowledged, Unsent: true})
	}
}

// ProduceChannel is [kafka.Producer.ProduceChannel]. Its messages are seen only in their reports, so
// records-pending and record-pending-time are absent from its first call on.
//
// Deprecated: Use [Producer.Produce], as the client says.
func (p *Producer) ProduceChannel() chan *kafka.Message {
	p.relay.pending.MarkIncomplete()
	return p.client.ProduceChannel()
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

// Close closes the producer, and then its metrics. As in the client, messages that have not been
// delivered within a tenth of a second are dropped without a report. They count as failed.
func (p *Producer) Close() {
	defer p.instruments.Close()
	p.relay.stop()
	p.settling.Do(p.settle)
	p.client.Close()
	<-p.relay.stopped
	p.relay.failRest()
}

// settle gets an outcome for each message. The client's Close goes on writing until its current poll ends, but drops
// the reports, so we could not tell written from lost. We give it that time first, and then have it fail what is left.
func (p *Producer) settle() {
	const pollTime, purgeTime = 100 * time.Millisecond, time.Second
	unseen := !p.relay.pending.Complete() // Even Len misses a message that has just left the ProduceChannel.
	began := time.Now()
	for (unseen || p.relay.awaited.Load() > 0) && time.Since(began) < pollTime {
		time.Sleep(time.Millisecond)
	}
	left := func() bool { return p.relay.awaited.Load() > 0 || unseen && p.client.Len() > 0 }
	for began = time.Now(); left() && time.Since(began) < purgeTime; time.Sleep(5 * time.Millisecond) {
		p.relay.purged.Store(true)
		if p.Purge(kafka.PurgeQueue|kafka.PurgeInFlight|kafka.PurgeNonBlocking) != nil {
			return
		}
	}
}
