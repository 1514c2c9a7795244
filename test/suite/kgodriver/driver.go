// Package kgodriver plugs franz-go into the suite.
package kgodriver

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Adapter describes franz-go and otelkgo.
func Adapter() suite.Adapter {
	return suite.Adapter{
		Name: "franz-go", ClientID: "kgo", FakeClock: true,
		Protocols:   []suite.Protocol{suite.Eager, suite.Cooperative, suite.KIP848},
		Open:        open,
		RunCallback: runCallback,
		Producers:   []suite.ProducerKind{{Name: "client", Transactions: true, Open: openProducer}},
	}
}

const smallFetchBytes = 1000

type callback = func(context.Context, *kgo.Client, map[string][]int32)

// Options translates cfg.
func Options(cfg suite.Config) []kgo.Opt {
	opts := append(suite.ConnectionOptionsFrom(cfg.Host, cfg.Brokers, cfg.Security), kgo.ConsumerGroup(cfg.Group), kgo.ConsumeTopics(cfg.Topics...))
	switch {
	case testkit.OnFakeClock():
	case cfg.Unhurried:
		opts = append(opts, kgo.SessionTimeout(suite.LongSession))
	default:
		opts = append(opts, kgo.SessionTimeout(cfg.SessionTimeout()), kgo.RebalanceTimeout(suite.SessionTimeout),
			kgo.HeartbeatInterval(100*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))
	}
	switch cfg.Protocol {
	case suite.Eager:
		opts = append(opts, kgo.Balancers(kgo.RangeBalancer()))
	case suite.KIP848:
		opts = append(opts, kgo.ServerSideBalancer())
	case suite.Cooperative:
	}
	if cfg.ClientID != "" {
		opts = append(opts, kgo.ClientID(cfg.ClientID))
	}
	if cfg.Token != nil {
		opts = append(opts, kgo.SASL(oauth.Oauth(func(context.Context) (oauth.Auth, error) { return oauth.Auth{Token: cfg.Token()}, nil })))
	}
	if cfg.SmallFetches {
		opts = append(opts, kgo.FetchMaxPartitionBytes(smallFetchBytes))
	}
	if cfg.ReadCommitted {
		opts = append(opts, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if cfg.AtEnd {
		opts = append(opts, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	}
	if cfg.AutoCommit {
		opts = append(opts, kgo.AutoCommitInterval(cfg.CommitInterval()))
	} else {
		opts = append(opts, kgo.DisableAutoCommit())
	}
	if cfg.OnCallback == nil {
		return opts
	}
	assigned, revoked, lost := otelkgo.OnPartitionsAssigned, otelkgo.OnPartitionsRevoked, otelkgo.OnPartitionsLost
	if cfg.Plain {
		assigned, revoked, lost = kgo.OnPartitionsAssigned, kgo.OnPartitionsRevoked, kgo.OnPartitionsLost
	}
	report := func(kind string) callback {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			n := 0
			for _, partitions := range topics {
				n += len(partitions)
			}
			cfg.OnCallback(kind, n)
		}
	}
	return append(opts, assigned(report("assigned")), revoked(report("revoked")), lost(report("lost")))
}

// Client is what the plain and the wrapped client have in common.
type Client interface {
	PollRecords(ctx context.Context, limit int) kgo.Fetches
	CommitUncommittedOffsets(ctx context.Context) error
	CommitRecords(ctx context.Context, records ...*kgo.Record) error
	PauseFetchPartitions(partitions map[string][]int32) map[string][]int32
	SetOffsets(offsets map[string]map[int32]kgo.EpochOffset)
	Close()
}

type consumer struct {
	client Client
	close  func()
}

// Drive makes a suite consumer of cl.
func Drive(cl Client) suite.Consumer { return consumer{cl, sync.OnceFunc(cl.Close)} }

func open(cfg suite.Config) (suite.Consumer, error) {
	if cfg.Plain {
		cl, err := kgo.NewClient(Options(cfg)...)
		return Drive(cl), err
	}
	cl, err := otelkgo.NewClient(Options(cfg), cfg.Options...)
	return Drive(cl), err
}

func (c consumer) Poll(ctx context.Context, limit int) (records []suite.Record) {
	for r := range c.client.PollRecords(ctx, limit).RecordsAll() {
		records = append(records, suite.Record{
			TopicPartition: fetch.TopicPartition{Topic: r.Topic, Partition: r.Partition},
			Offset:         r.Offset, Timestamp: r.Timestamp, Headers: suite.HeadersAs[suite.Header](r.Headers),
		})
	}
	return records
}

func (c consumer) Process(ctx context.Context, records []suite.Record, handle func() error) error {
	return c.ProcessIn(ctx, records, suite.WithoutContext(handle))
}

func (c consumer) ProcessIn(ctx context.Context, records []suite.Record, handle func(context.Context) error) error {
	return suite.ProcessAs(ctx, c.client.(*otelkgo.Client), records, handle, func(r suite.Record) *kgo.Record {
		return &kgo.Record{
			Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp,
			Value: []byte("value"), Headers: suite.HeadersAs[kgo.RecordHeader](r.Headers),
		}
	})
}

func (consumer) Attend() {}

func (c consumer) Commit(ctx context.Context) error { return c.client.CommitUncommittedOffsets(ctx) }

func (c consumer) CommitAt(ctx context.Context, tp fetch.TopicPartition, offset int64) error {
	return c.client.CommitRecords(ctx, &kgo.Record{Topic: tp.Topic, Partition: tp.Partition, Offset: offset - 1})
}

func (c consumer) Pause(tp fetch.TopicPartition) {
	c.client.PauseFetchPartitions(map[string][]int32{tp.Topic: {tp.Partition}})
}

func (c consumer) Seek(tp fetch.TopicPartition, offset int64) {
	c.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{tp.Topic: {tp.Partition: {Epoch: -1, Offset: offset}}})
}

func (c consumer) Close() { c.close() }

// runCallback makes the call itself, on a client that has no topic and so
// never joins. On the client's own goroutine a panic would end the process.
func runCallback(cfg suite.Config, body func() error) (failure error) {
	cfg.Topics = nil
	cfg.OnCallback = func(kind string, _ int) {
		if kind == "assigned" {
			failure = body()
		}
	}
	cl, err := otelkgo.NewClient(Options(cfg), cfg.Options...)
	if err != nil {
		return err
	}
	defer cl.Close()
	assigned, _ := cl.OptValue(kgo.OnPartitionsAssigned).(callback)
	assigned(context.Background(), cl.Client, nil)
	return failure
}
