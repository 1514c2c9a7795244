//go:build cgo

package confluentdriver

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// Adapter describes confluent-kafka-go and otelconfluent.
func Adapter() suite.Adapter {
	a := suite.Adapter{
		Name: "confluent", ClientID: "rdkafka",
		Protocols:    []suite.Protocol{suite.Eager, suite.Cooperative, suite.KIP848},
		HidesBatches: true, AsksController: true,
		// Close can hang then, wrapped or not: https://github.com/confluentinc/librdkafka/issues/4884
		Lacks:       []suite.Feature{suite.CloseUnpolled},
		Open:        open,
		RunCallback: runCallback,
		Producers: []suite.ProducerKind{
			{Name: "events", Reorders: true, Transactions: true, CommitsOffsets: true, Open: openProducer(false)},
			{Name: "a channel", HidesReader: true, Reorders: true, Open: openProducer(true)},
		},
	}
	// KIP-848 came with librdkafka 2.12. Before 2.10, a topic's new id corrupts its memory and ends the process.
	if version, _ := kafka.LibraryVersion(); version < 0x020c0000 {
		a.Protocols, a.Lacks = a.Protocols[:2], append(a.Lacks, suite.NewTopicID)
	}
	return a
}

// Config translates cfg.
func Config(cfg suite.Config) *kafka.ConfigMap {
	c := kafka.ConfigMap{
		"bootstrap.servers": strings.Join(cfg.Brokers, ","), "group.id": cfg.Group, "log_level": 0,
		"auto.offset.reset": "earliest", "isolation.level": "read_uncommitted", "enable.metrics.push": false,
		"enable.auto.commit": cfg.AutoCommit, "auto.commit.interval.ms": int(cfg.CommitInterval().Milliseconds()),
	}
	if !cfg.Unhurried {
		c["fetch.wait.max.ms"], c["fetch.error.backoff.ms"], c["reconnect.backoff.max.ms"] = 100, 50, 200
	}
	if cfg.Unhurried && cfg.Protocol != suite.KIP848 {
		c["session.timeout.ms"] = int(suite.LongSession.Milliseconds())
	} else if cfg.Protocol != suite.KIP848 {
		c["heartbeat.interval.ms"], c["session.timeout.ms"] = 100, int(cfg.SessionTimeout().Milliseconds())
	}
	if cfg.ClientID != "" {
		c["client.id"] = cfg.ClientID
	}
	if cfg.SmallFetches {
		c["max.partition.fetch.bytes"], c["queued.min.messages"], c["fetch.queue.backoff.ms"] = 1000, 1, 10
	}
	if cfg.Attentive {
		c["max.poll.interval.ms"] = int(suite.SessionTimeout.Milliseconds()) // It is also the rebalance timeout.
	}
	if cfg.MaxPollInterval > 0 {
		c["max.poll.interval.ms"] = int(cfg.MaxPollInterval.Milliseconds())
	}
	switch cfg.Protocol {
	case suite.KIP848:
		c["group.protocol"] = "consumer"
	case suite.Cooperative:
		c["partition.assignment.strategy"] = "cooperative-sticky"
	case suite.Eager:
	}
	if cfg.AtEnd {
		delete(c, "auto.offset.reset") // It is the default.
	}
	if cfg.ReadCommitted {
		delete(c, "isolation.level") // It is the default.
	}
	if s := cfg.Security; s != nil {
		c["security.protocol"], c["ssl.ca.location"] = "sasl_ssl", s.Certificate.File
		c["sasl.mechanism"], c["sasl.username"], c["sasl.password"] = "SCRAM-SHA-256", s.User, s.Password
	}
	if cfg.Token != nil {
		c["security.protocol"], c["sasl.mechanism"] = "sasl_plaintext", "OAUTHBEARER"
	}
	return &c
}

// Client is what the plain and the wrapped consumer have in common.
type Client interface {
	SubscribeTopics(topics []string, callback kafka.RebalanceCb) error
	Poll(timeoutMs int) kafka.Event
	Commit() ([]kafka.TopicPartition, error)
	CommitOffsets(offsets []kafka.TopicPartition) ([]kafka.TopicPartition, error)
	Pause(partitions []kafka.TopicPartition) error
	Seek(partition kafka.TopicPartition, ignoredTimeoutMs int) error
	SetOAuthBearerToken(token kafka.OAuthBearerToken) error
	Close() error
}

type consumer struct {
	client Client
	handle *kafka.Consumer
	held   []kafka.TopicPartition // that Attend has ever paused, unknown to the adapter
	paused []fetch.TopicPartition

	token     func() string // nil without OAuth
	lastToken string
}

// Drive makes a suite consumer of a wrapped one.
func Drive(c *otelconfluent.Consumer) suite.Consumer { return &consumer{client: c, handle: c.Consumer} }

func build(cfg suite.Config) (*consumer, error) {
	if cfg.Plain {
		handle, err := kafka.NewConsumer(Config(cfg))
		return &consumer{client: handle, handle: handle}, err
	}
	wrapped, err := otelconfluent.NewConsumer(Config(cfg), cfg.Options...)
	if err != nil {
		return nil, err
	}
	return &consumer{client: wrapped, handle: wrapped.Consumer}, nil
}

func open(cfg suite.Config) (suite.Consumer, error) {
	c, err := build(cfg)
	if err != nil {
		return nil, err
	}
	c.token = cfg.Token
	var callback kafka.RebalanceCb
	if cfg.OnCallback != nil {
		callback = func(handle *kafka.Consumer, event kafka.Event) error {
			switch event := event.(type) {
			case kafka.AssignedPartitions:
				cfg.OnCallback("assigned", len(event.Partitions))
			case kafka.RevokedPartitions:
				cfg.OnCallback(map[bool]string{true: "lost", false: "revoked"}[handle.AssignmentLost()], len(event.Partitions))
			}
			return nil
		}
	}
	return c, c.client.SubscribeTopics(cfg.Topics, callback)
}

func name(p kafka.TopicPartition) fetch.TopicPartition {
	return fetch.TopicPartition{Topic: *p.Topic, Partition: p.Partition}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (c *consumer) Poll(context.Context, int) []suite.Record {
	// librdkafka drops a resume that crosses its own start of the partition, so each poll repeats it. That does nothing to a partition which runs.
	if c.held = slices.DeleteFunc(c.held, func(p kafka.TopicPartition) bool { return slices.Contains(c.paused, name(p)) }); len(c.held) > 0 {
		must(c.handle.Resume(c.held))
	}
	if m, ok := c.client.Poll(20).(*kafka.Message); ok {
		return []suite.Record{{
			TopicPartition: name(m.TopicPartition), Offset: int64(m.TopicPartition.Offset), Timestamp: m.Timestamp, Headers: suite.HeadersAs[suite.Header](m.Headers),
		}}
	}
	return nil
}

func (c *consumer) Process(ctx context.Context, records []suite.Record, handle func() error) error {
	return c.ProcessIn(ctx, records, suite.WithoutContext(handle))
}

func (c *consumer) ProcessIn(ctx context.Context, records []suite.Record, handle func(context.Context) error) error {
	return suite.ProcessAs(ctx, c.client.(*otelconfluent.Consumer), records, handle, func(r suite.Record) *kafka.Message {
		return &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: &r.Topic, Partition: r.Partition, Offset: kafka.Offset(r.Offset)},
			Timestamp:      r.Timestamp, Value: []byte("value"), Headers: suite.HeadersAs[kafka.Header](r.Headers),
		}
	})
}

// Attend polls with every partition paused, since only a poll serves a rebalance.
func (c *consumer) Attend() {
	c.renewToken()
	owned, err := c.handle.Assignment()
	must(err)
	must(c.handle.Pause(owned))
	for _, p := range owned {
		if !slices.ContainsFunc(c.held, func(held kafka.TopicPartition) bool { return name(held) == name(p) }) {
			c.held = append(c.held, p)
		}
	}
	if _, ok := c.client.Poll(1).(*kafka.Message); ok {
		panic("a paused partition gave a record")
	}
}

func (c *consumer) renewToken() {
	if c.token != nil && c.token() != c.lastToken {
		c.lastToken = c.token()
		must(c.client.SetOAuthBearerToken(kafka.OAuthBearerToken{TokenValue: c.lastToken, Principal: "app", Expiration: time.Now().Add(time.Hour)}))
	}
}

func (c *consumer) Commit(context.Context) error {
	_, err := c.client.Commit()
	return err
}

func (c *consumer) CommitAt(_ context.Context, tp fetch.TopicPartition, offset int64) error {
	_, err := c.client.CommitOffsets([]kafka.TopicPartition{{Topic: &tp.Topic, Partition: tp.Partition, Offset: kafka.Offset(offset)}})
	return err
}

func (c *consumer) Pause(tp fetch.TopicPartition) {
	c.paused = append(c.paused, tp)
	must(c.client.Pause([]kafka.TopicPartition{{Topic: &tp.Topic, Partition: tp.Partition}}))
}

func (c *consumer) Seek(tp fetch.TopicPartition, offset int64) {
	must(c.client.Seek(kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition, Offset: kafka.Offset(offset)}, 0))
}

func (c *consumer) Close() {
	c.serveRebalance()
	_ = c.client.Close() // It fails only if it is closed already.
}

// serveRebalance answers a rebalance that has come since the last poll, as when another member has just closed.
// Close would answer it too, but can then hang: see [Adapter].
func (c *consumer) serveRebalance() {
	owned, err := c.handle.Assignment()
	if err != nil {
		return // It is closed already.
	}
	must(c.handle.Pause(owned)) // A record that is handed over would be committed.
	// Poll returns nil for an empty queue, and for a rebalance, of which only one waits at a time.
	for event := c.handle.Poll(0); event != nil; {
		event = c.handle.Poll(0)
	}
}

func runCallback(cfg suite.Config, body func() error) (failure error) {
	c, err := build(cfg)
	if err != nil {
		return err
	}
	called := false
	defer func() {
		// A panic leaves the rebalance unanswered, and Close would wait for it.
		must(c.handle.Unassign())
		c.Close()
	}()
	must(c.client.SubscribeTopics(cfg.Topics, func(*kafka.Consumer, kafka.Event) error {
		if !called {
			called = true
			failure = body()
		}
		return failure
	}))
	for !called {
		c.client.Poll(20)
	}
	return failure
}
