// Package kafkagodriver plugs kafka-go into the suite.
package kafkagodriver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Adapter describes kafka-go and otelkafkago.
func Adapter() suite.Adapter {
	return suite.Adapter{
		Name: "kafka-go", ClientID: kafka.DefaultClientID, Protocols: []suite.Protocol{suite.Eager}, FakeClock: true,
		Lacks: []suite.Feature{suite.Pause, suite.Seek, suite.Callbacks, suite.ResetToEnd, suite.SkipsAborted}, DeliversMarkers: true,
		Open:      open,
		Producers: []suite.ProducerKind{{Name: "sync", Waits: true, Open: openWriter(false)}, {Name: "async", Open: openWriter(true)}},
	}
}

// MaxWait has a Fetch wait 200 ms at the broker, and leaves a second for the answer to come.
// Of a MaxWait under a second kafka-go leaves only a quarter, and it reconnects when an answer is later.
const MaxWait = 1200 * time.Millisecond

// Config translates cfg.
func Config(cfg suite.Config) kafka.ReaderConfig {
	c := kafka.ReaderConfig{Brokers: cfg.Brokers, GroupID: cfg.Group, GroupTopics: cfg.Topics}
	switch {
	case testkit.OnFakeClock():
	case cfg.Unhurried:
		c.SessionTimeout = suite.LongSession
	default:
		c.MaxWait, c.HeartbeatInterval, c.JoinGroupBackoff = MaxWait, 100*time.Millisecond, 50*time.Millisecond
		c.SessionTimeout, c.RebalanceTimeout = cfg.SessionTimeout(), suite.SessionTimeout/2
		c.ReadBackoffMin, c.ReadBackoffMax, c.ReadLagInterval = 10*time.Millisecond, 100*time.Millisecond, -1
	}
	if cfg.ReadCommitted {
		c.IsolationLevel = kafka.ReadCommitted
	}
	if cfg.AtEnd {
		c.StartOffset = kafka.LastOffset
	}
	if cfg.AutoCommit {
		c.CommitInterval = cfg.CommitInterval()
	}
	if s := cfg.Security; s != nil {
		mechanism, _ := scram.Mechanism(scram.SHA256, s.User, s.Password) // Without it the case fails.
		c.Dialer = &kafka.Dialer{TLS: s.Certificate.Client, SASLMechanism: mechanism}
	}
	if cfg.Token != nil {
		c.Dialer = &kafka.Dialer{SASLMechanism: bearer(cfg.Token)}
	}
	if cfg.ClientID != "" {
		c.Dialer = cmp.Or(c.Dialer, new(kafka.Dialer))
		c.Dialer.ClientID = cfg.ClientID
	}
	if cfg.Host != nil {
		c.Dialer = cmp.Or(c.Dialer, new(kafka.Dialer))
		c.Dialer.Timeout, c.Dialer.DialFunc = kafka.DefaultDialer.Timeout, dialInTurns(cfg.Host)
	}
	return c
}

// bearer is OAUTHBEARER, which kafka-go leaves to the application.
type bearer func() string

func (bearer) Name() string { return "OAUTHBEARER" }

func (b bearer) Start(context.Context) (sasl.StateMachine, []byte, error) {
	return b, []byte("n,,\x01auth=Bearer " + b() + "\x01\x01"), nil
}

func (bearer) Next(context.Context, []byte) (done bool, response []byte, err error) {
	return true, nil, nil
}

// Reader is what the plain and the wrapped reader have in common.
type Reader interface {
	FetchMessage(ctx context.Context) (kafka.Message, error)
	ReadMessage(ctx context.Context) (kafka.Message, error)
	CommitMessages(ctx context.Context, messages ...kafka.Message) error
	Close() error
}

type consumer struct {
	reader Reader
	next   func(ctx context.Context) (kafka.Message, error)
	last   map[fetch.TopicPartition]kafka.Message
}

// Drive makes a suite consumer of reader.
func Drive(reader Reader, autoCommit bool) suite.Consumer {
	c := consumer{reader, reader.FetchMessage, map[fetch.TopicPartition]kafka.Message{}}
	if autoCommit {
		c.next = reader.ReadMessage
	}
	return c
}

func open(cfg suite.Config) (suite.Consumer, error) {
	if cfg.Plain {
		return Drive(kafka.NewReader(Config(cfg)), cfg.AutoCommit), nil
	}
	reader, err := otelkafkago.NewReader(Config(cfg), cfg.Options...)
	return Drive(reader, cfg.AutoCommit), err
}

func (c consumer) Poll(ctx context.Context, _ int) []suite.Record {
	m, err := c.next(ctx)
	if err != nil {
		return nil
	}
	tp := fetch.TopicPartition{Topic: m.Topic, Partition: int32(m.Partition)}
	c.last[tp] = m
	return []suite.Record{{TopicPartition: tp, Offset: m.Offset, Timestamp: m.Time, Headers: suite.HeadersAs[suite.Header](m.Headers)}}
}

func (c consumer) Process(ctx context.Context, records []suite.Record, handle func() error) error {
	return c.ProcessIn(ctx, records, suite.WithoutContext(handle))
}

func (c consumer) ProcessIn(ctx context.Context, records []suite.Record, handle func(context.Context) error) error {
	return suite.ProcessAs(ctx, c.reader.(*otelkafkago.Reader), records, handle, func(r suite.Record) kafka.Message {
		return kafka.Message{
			Topic: r.Topic, Partition: int(r.Partition), Offset: r.Offset, Time: r.Timestamp, Headers: suite.HeadersAs[kafka.Header](r.Headers),
		}
	})
}

func (consumer) Attend() {}

func (c consumer) Commit(ctx context.Context) error {
	defer clear(c.last) // kafka-go would commit an old message over the next owner's commit.
	return c.reader.CommitMessages(ctx, slices.Collect(maps.Values(c.last))...)
}

func (c consumer) CommitAt(ctx context.Context, tp fetch.TopicPartition, offset int64) error {
	return c.reader.CommitMessages(ctx, kafka.Message{Topic: tp.Topic, Partition: int(tp.Partition), Offset: offset - 1})
}

func (consumer) Pause(fetch.TopicPartition)       { panic("kafka-go cannot pause") }
func (consumer) Seek(fetch.TopicPartition, int64) { panic("kafka-go cannot seek in a group") }

func (c consumer) Close() { _ = c.reader.Close() } // It is always nil.
