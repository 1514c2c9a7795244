package kgodriver

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

type producingClient interface {
	Produce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error))
	Flush(ctx context.Context) error
	BeginTransaction() error
	EndTransaction(ctx context.Context, commit kgo.TransactionEndTry) error
	Close()
}

type producer struct {
	client producingClient
	cfg    suite.ProducerConfig
}

type tagKey struct{}

func openProducer(cfg suite.ProducerConfig) (_ suite.Producer, err error) {
	opts := append(suite.ConnectionOptionsFrom(cfg.Host, cfg.Brokers, nil),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(suite.MaxRecordBytes))
	if !testkit.OnFakeClock() {
		opts = append(opts, kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))
	}
	if cfg.SmallBuffers {
		opts = append(opts, kgo.MaxBufferedRecords(10))
	}
	if cfg.Impatient {
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.RecordDeliveryTimeout(time.Second))
	}
	if cfg.NoAcks {
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))
	}
	if cfg.Transactional {
		opts = append(opts, kgo.TransactionalID(suite.UniqueName()))
	}
	p := producer{cfg: cfg}
	if cfg.Plain {
		p.client, err = kgo.NewClient(opts...)
	} else {
		p.client, err = otelkgo.NewClient(opts, cfg.Options...)
	}
	return p, err
}

func (p producer) Send(outputs ...suite.Output) {
	promise := func(r *kgo.Record, err error) { p.cfg.Report(r.Context.Value(tagKey{}).(int), r.Offset, err) }
	if p.cfg.OnResult == nil {
		promise = nil
	}
	for _, o := range outputs {
		r := &kgo.Record{Topic: o.Topic, Partition: o.Partition, Key: []byte("k"), Value: o.Value, Headers: suite.HeadersOf[kgo.RecordHeader](o)}
		p.client.Produce(context.WithValue(o.Context(), tagKey{}, o.Tag), suite.MessageFor(o, r), promise)
	}
}

func (p producer) Begin() error { return p.client.BeginTransaction() }

func (p producer) End(ctx context.Context, commit bool) error {
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
}

func (p producer) Drop() { p.client.Close() }

func (p producer) Close() string {
	defer p.client.Close()
	return fmt.Sprint(p.client.Flush(context.Background()))
}
