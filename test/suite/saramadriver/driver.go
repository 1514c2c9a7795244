// Package saramadriver plugs sarama into the suite.
package saramadriver

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

type builder func(cfg suite.Config) (sarama.ConsumerGroup, error)

// Adapter describes sarama and otelsarama.NewConsumerGroup.
func Adapter() suite.Adapter {
	a := adapter("sarama", func(cfg suite.Config) (sarama.ConsumerGroup, error) {
		return otelsarama.NewConsumerGroup(cfg.Brokers, cfg.Group, Config(cfg), cfg.Options...)
	})
	a.Producers = []suite.ProducerKind{
		{Name: "sync", Waits: true, HidesReader: true, Reorders: true, Transactions: true, CommitsOffsets: true, Open: openSync},
		{Name: "async", Reorders: true, Transactions: true, CommitsOffsets: true, Open: openAsync},
	}
	return a
}

// Relayed describes otelsarama.WrapConsumerGroup.
func Relayed() suite.Adapter {
	return adapter("sarama relayed", func(cfg suite.Config) (sarama.ConsumerGroup, error) {
		group, err := plain(cfg)
		if err != nil {
			return nil, err
		}
		return otelsarama.WrapConsumerGroup(group, cfg.Brokers, cfg.Group, Config(cfg), cfg.Options...)
	})
}

func plain(cfg suite.Config) (sarama.ConsumerGroup, error) {
	return sarama.NewConsumerGroup(cfg.Brokers, cfg.Group, Config(cfg))
}

func adapter(name string, build builder) suite.Adapter {
	protocols, lacks := []suite.Protocol{suite.Eager}, []suite.Feature{suite.LostCallback}
	if Newest {
		protocols, lacks = append(protocols, suite.Cooperative), nil
	}
	return suite.Adapter{
		Name: name, ClientID: "sarama", Protocols: protocols, Lacks: append(slices.Clip(lacks), suite.Polls, suite.CommitErrors),
		Open: func(cfg suite.Config) (suite.Consumer, error) {
			if cfg.Plain {
				return open(plain, cfg)
			}
			return open(build, cfg)
		},
		RunCallback: func(cfg suite.Config, body func() error) error {
			cfg.Protocol = unassigned
			group, err := build(cfg)
			if err != nil {
				return err
			}
			defer group.Close()
			return group.Consume(context.Background(), cfg.Topics, Handler{OnSetup: func(sarama.ConsumerGroupSession) error { return body() }})
		},
	}
}

// Handler is a handler made of functions, any of which may be nil.
type Handler struct {
	OnSetup, OnCleanup func(sarama.ConsumerGroupSession) error
	OnClaim            func(sarama.ConsumerGroupSession, sarama.ConsumerGroupClaim) error
}

func callIfSet(f func(sarama.ConsumerGroupSession) error, s sarama.ConsumerGroupSession) error {
	if f == nil {
		return nil
	}
	return f(s)
}

// Setup calls OnSetup.
func (h Handler) Setup(s sarama.ConsumerGroupSession) error { return callIfSet(h.OnSetup, s) }

// Cleanup calls OnCleanup.
func (h Handler) Cleanup(s sarama.ConsumerGroupSession) error { return callIfSet(h.OnCleanup, s) }

// ConsumeClaim calls OnClaim, or else takes no message until the session ends.
func (h Handler) ConsumeClaim(s sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	if h.OnClaim == nil {
		<-s.Context().Done()
		return nil
	}
	return h.OnClaim(s, claim)
}

type consumer struct {
	group   sarama.ConsumerGroup
	cfg     suite.Config
	stopped chan struct{}

	mu      sync.Mutex
	session sarama.ConsumerGroupSession
	claims  map[sarama.ConsumerGroupClaim]bool
	restart context.CancelFunc
	seeks   map[fetch.TopicPartition]int64
}

func open(build builder, cfg suite.Config) (suite.Consumer, error) {
	group, err := build(cfg)
	if err != nil {
		return nil, err
	}
	c := &consumer{
		group: group, cfg: cfg, stopped: make(chan struct{}),
		claims: map[sarama.ConsumerGroupClaim]bool{}, seeks: map[fetch.TopicPartition]int64{},
	}
	go c.run()
	return c, nil
}

func (c *consumer) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *consumer) run() {
	defer close(c.stopped)
	for topics := c.cfg.Topics; ; {
		ctx, cancel := context.WithCancel(context.Background())
		c.locked(func() { c.restart = cancel })
		err := c.group.Consume(ctx, topics, Handler{OnSetup: c.setup, OnCleanup: c.report("revoked"), OnClaim: c.hold})
		if c.cfg.AfterConsume != nil {
			c.cfg.AfterConsume()
		}
		cancel()
		switch {
		case errors.Is(err, sarama.ErrClosedConsumerGroup):
			return
		case errors.Is(err, sarama.ErrUnknownTopicOrPartition) && len(topics) > 1:
			topics = topics[1:] // The suite deletes the first, and sarama cannot join with one that is missing.
		case err != nil:
			time.Sleep(backoff)
		}
	}
}

func (c *consumer) report(kind string) func(sarama.ConsumerGroupSession) error {
	return func(s sarama.ConsumerGroupSession) error {
		n := 0
		for _, partitions := range s.Claims() {
			n += len(partitions)
		}
		if c.cfg.OnCallback != nil {
			c.cfg.OnCallback(kind, n)
		}
		return nil
	}
}

func (c *consumer) setup(s sarama.ConsumerGroupSession) error {
	c.locked(func() {
		c.session = s
		for tp, offset := range c.seeks {
			moveMark(s, tp, offset)
		}
		clear(c.seeks)
	})
	return c.report("assigned")(s)
}

// hold lends a claim to Poll for as long as it lasts.
func (c *consumer) hold(s sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	c.locked(func() { c.claims[claim] = true })
	defer c.locked(func() { delete(c.claims, claim) })
	var closing <-chan *sarama.ConsumerError // along with the messages
	if source, ok := claim.(sarama.PartitionConsumer); ok {
		closing = source.Errors()
	}
	select {
	case <-s.Context().Done():
	case <-closing: //nolint:errcheck // It only ever closes.
	}
	return nil
}

// Poll waits briefly, since claims come and go meanwhile.
func (c *consumer) Poll(context.Context, int) []suite.Record {
	c.mu.Lock()
	session, channels := c.session, []reflect.SelectCase{receiving(time.After(5 * time.Millisecond))}
	for claim := range c.claims {
		channels = append(channels, receiving(claim.Messages()))
	}
	c.mu.Unlock()
	_, received, _ := reflect.Select(channels)
	m, _ := reflect.TypeAssert[*sarama.ConsumerMessage](received)
	if m == nil || session.Context().Err() != nil {
		return nil
	}
	if !c.cfg.OnlyCommitAt {
		session.MarkMessage(m, "")
	}
	r := suite.Record{TopicPartition: fetch.TopicPartition{Topic: m.Topic, Partition: m.Partition}, Offset: m.Offset, Timestamp: m.Timestamp}
	for _, h := range m.Headers {
		r.Headers = append(r.Headers, suite.Header{Key: string(h.Key), Value: h.Value})
	}
	return []suite.Record{r}
}

func receiving[T any](channel <-chan T) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(channel)}
}

func (c *consumer) Process(ctx context.Context, records []suite.Record, handle func() error) error {
	return c.ProcessIn(ctx, records, suite.WithoutContext(handle))
}

func (c *consumer) ProcessIn(ctx context.Context, records []suite.Record, handle func(context.Context) error) error {
	return suite.ProcessAs(ctx, c.group.(otelsarama.Processor), records, handle, func(r suite.Record) *sarama.ConsumerMessage {
		m := &sarama.ConsumerMessage{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Value: []byte("value")}
		for _, h := range r.Headers {
			m.Headers = append(m.Headers, &sarama.RecordHeader{Key: []byte(h.Key), Value: h.Value})
		}
		return m
	})
}

func (*consumer) Attend() {}

func (c *consumer) Commit(context.Context) error {
	c.locked(func() { c.session.Commit() })
	return nil
}

func (c *consumer) CommitAt(ctx context.Context, tp fetch.TopicPartition, offset int64) error {
	c.locked(func() { moveMark(c.session, tp, offset) })
	return c.Commit(ctx)
}

// moveMark needs both calls, since each moves the mark only one way.
func moveMark(s sarama.ConsumerGroupSession, tp fetch.TopicPartition, offset int64) {
	s.MarkOffset(tp.Topic, tp.Partition, offset, "")
	s.ResetOffset(tp.Topic, tp.Partition, offset, "")
}

func (c *consumer) Pause(tp fetch.TopicPartition) {
	c.group.Pause(map[string][]int32{tp.Topic: {tp.Partition}})
}

// Seek starts a new session, since a claim cannot move once it has begun.
func (c *consumer) Seek(tp fetch.TopicPartition, offset int64) {
	c.locked(func() {
		c.seeks[tp] = offset
		c.restart()
	})
}

func (c *consumer) Close() {
	_ = c.group.Close() // It gives the last error of the group's life, which some cases cause.
	<-c.stopped
}
