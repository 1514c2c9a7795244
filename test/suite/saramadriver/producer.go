package saramadriver

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

func producerConfig(cfg suite.ProducerConfig) *sarama.Config {
	c := Config(suite.Config{})
	c.Version, c.Net.MaxOpenRequests = sarama.V2_5_0_0, 1
	p := &c.Producer
	p.Partitioner, p.RequiredAcks, p.MaxMessageBytes = sarama.NewManualPartitioner, sarama.WaitForAll, suite.MaxRecordBytes
	p.Retry.Max, p.Retry.Backoff, p.Transaction.Retry.Backoff = 100, backoff/5, backoff/5
	if cfg.SmallBuffers {
		c.ChannelBufferSize, p.Flush.MaxMessages = 1, 10
	}
	if cfg.Impatient {
		p.Retry.Max, c.Metadata.Retry.Max = 1, 0
	}
	if cfg.NoAcks {
		p.RequiredAcks = sarama.NoResponse
	}
	if cfg.Transactional {
		p.Idempotent, p.Transaction.ID = true, suite.UniqueName()
	}
	return c
}

// metadata is a context, which makes its span the parent of the message's.
type metadata struct {
	context.Context
	tag int
}

func messageOf(o suite.Output) *sarama.ProducerMessage {
	m := &sarama.ProducerMessage{
		Topic: o.Topic, Partition: o.Partition, Key: sarama.StringEncoder("k"), Value: sarama.ByteEncoder(o.Value),
	}
	for _, h := range suite.HeadersOf[suite.Header](o) {
		m.Headers = append(m.Headers, sarama.RecordHeader{Key: []byte(h.Key), Value: h.Value})
	}
	m = suite.MessageFor(o, m)
	m.Metadata = metadata{o.Context(), o.Tag}
	return m
}

// transactions is what both producers have in common.
type transactions struct {
	client interface {
		BeginTxn() error
		CommitTxn() error
		AbortTxn() error
		AddOffsetsToTxn(offsets map[string][]*sarama.PartitionOffsetMetadata, group string) error
	}
}

func (t transactions) Begin() error { return t.client.BeginTxn() }

func (t transactions) End(_ context.Context, commit bool) error {
	if commit {
		return t.client.CommitTxn()
	}
	return t.client.AbortTxn()
}

func (t transactions) AddOffset(_ context.Context, _ suite.Consumer, group string, tp fetch.TopicPartition, offset int64) error {
	return t.client.AddOffsetsToTxn(map[string][]*sarama.PartitionOffsetMetadata{tp.Topic: {{Partition: tp.Partition, Offset: offset}}}, group)
}

type syncProducer struct {
	transactions
	inner sarama.SyncProducer
	cfg   suite.ProducerConfig
}

func openSync(cfg suite.ProducerConfig) (_ suite.Producer, err error) {
	c, p := producerConfig(cfg), syncProducer{cfg: cfg}
	c.Producer.Return.Successes = true
	if cfg.Plain {
		p.inner, err = sarama.NewSyncProducer(cfg.Brokers, c)
	} else {
		p.inner, err = otelsarama.NewSyncProducer(cfg.Brokers, c, cfg.Options...)
	}
	p.client = p.inner
	return p, err
}

func (p syncProducer) Send(outputs ...suite.Output) {
	messages := make([]*sarama.ProducerMessage, len(outputs))
	for i, o := range outputs {
		messages[i] = messageOf(o)
	}
	if len(messages) == 1 {
		_, offset, err := p.inner.SendMessage(messages[0])
		p.cfg.Report(messages[0].Metadata.(metadata).tag, offset, err)
		return
	}
	failures, _ := errors.AsType[sarama.ProducerErrors](p.inner.SendMessages(messages))
	errs := map[*sarama.ProducerMessage]error{}
	for _, failure := range failures {
		errs[failure.Msg] = failure.Err
	}
	for _, m := range messages {
		p.cfg.Report(m.Metadata.(metadata).tag, m.Offset, errs[m])
	}
}

func (p syncProducer) Close() string { return fmt.Sprint(p.inner.Close()) }

type asyncProducer struct {
	transactions
	inner   sarama.AsyncProducer
	drained chan struct{} // nil if nobody reads
}

func openAsync(cfg suite.ProducerConfig) (_ suite.Producer, err error) {
	c, p := producerConfig(cfg), asyncProducer{}
	c.Producer.Return.Successes = cfg.OnResult != nil // Errors are on by default, and Close returns those that are unread.
	if cfg.Plain {
		p.inner, err = sarama.NewAsyncProducer(cfg.Brokers, c)
	} else {
		p.inner, err = otelsarama.NewAsyncProducer(cfg.Brokers, c, cfg.Options...)
	}
	if p.client = p.inner; err == nil && cfg.OnResult != nil {
		p.drained = make(chan struct{})
		go p.drain(cfg)
	}
	return p, err
}

func (p asyncProducer) drain(cfg suite.ProducerConfig) {
	defer close(p.drained)
	for successes, failures := p.inner.Successes(), p.inner.Errors(); successes != nil || failures != nil; {
		select {
		case m, open := <-successes:
			if !open {
				successes = nil
				continue
			}
			cfg.Report(m.Metadata.(metadata).tag, m.Offset, nil)
		case failure, open := <-failures:
			if !open {
				failures = nil
				continue
			}
			cfg.Report(failure.Msg.Metadata.(metadata).tag, 0, failure.Err)
		}
	}
}

func (p asyncProducer) Send(outputs ...suite.Output) {
	for _, o := range outputs {
		p.inner.Input() <- messageOf(o)
	}
}

func (p asyncProducer) Close() string {
	if p.drained == nil {
		return fmt.Sprint(p.inner.Close())
	}
	p.inner.AsyncClose()
	<-p.drained
	return ""
}
