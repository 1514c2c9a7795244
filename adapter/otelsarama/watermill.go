package otelsarama

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// SaramaTracer has the methods of the interface of that name in watermill-kafka.
type SaramaTracer interface {
	WrapConsumer(c sarama.Consumer) sarama.Consumer
	WrapPartitionConsumer(p sarama.PartitionConsumer) sarama.PartitionConsumer
	WrapConsumerGroupHandler(h sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler
	WrapSyncProducer(cfg *sarama.Config, p sarama.SyncProducer) sarama.SyncProducer
}

// WatermillConfig repeats the settings of a Watermill subscriber. A publisher needs only Tracer.
type WatermillConfig struct {
	Brokers       []string
	ConsumerGroup string

	// OverwriteSaramaConfig is nil for Watermill's default.
	OverwriteSaramaConfig *sarama.Config

	// Tracer is the one that ours takes the place of, and passes every call on to. Watermill
	// ignores OTELEnabled once it has a tracer, so for that give kafka.NewOTELSaramaTracer().
	Tracer SaramaTracer
}

// WatermillTracer is the Tracer for one Watermill subscriber, and for any number of
// publishers. It relays messages. A publisher's metrics end when it is closed. The
// subscriber's begin when it subscribes, and end when the tracer is closed.
type WatermillTracer struct {
	cfg  WatermillConfig
	opts []otelkafka.Option

	opening sync.Once
	monitor atomic.Pointer[Monitor] // nil for publishers, which have no consumer series
}

// NewWatermillTracer returns a tracer for the Tracer field of a subscriber's or publisher's config.
// For a subscriber it reports and connects as [NewMonitor] does, and for a publisher it reports as
// [WrapSyncProducer] does.
func NewWatermillTracer(cfg WatermillConfig, opts ...otelkafka.Option) (*WatermillTracer, error) {
	if _, err := config.New(opts); err != nil {
		return nil, fmt.Errorf("otelsarama: %w", err)
	}
	if cfg.OverwriteSaramaConfig == nil {
		defaults := sarama.NewConfig()
		defaults.ClientID, defaults.Version, defaults.Consumer.Return.Errors = "watermill", sarama.V1_0_0_0, true
		cfg.OverwriteSaramaConfig = defaults
	}
	if err := cfg.OverwriteSaramaConfig.Validate(); err != nil {
		return nil, fmt.Errorf("otelsarama: OverwriteSaramaConfig: %w", err)
	}
	if config.IsNil(cfg.Tracer) {
		cfg.Tracer = noTracer{}
	}
	cfg.Brokers = slices.Clone(cfg.Brokers)
	return &WatermillTracer{cfg: cfg, opts: slices.Clone(opts)}, nil
}

// subscriber returns one monitor for all of the subscriber's topics and reconnects, or nil if there can be none.
func (t *WatermillTracer) subscriber(grouped bool) *Monitor {
	t.opening.Do(func() {
		m, err := newRelayMonitor(t.cfg.Brokers, t.cfg.ConsumerGroup, grouped, t.cfg.OverwriteSaramaConfig, t.opts)
		if err != nil {
			otel.Handle(fmt.Errorf("kafka-otel: the Watermill subscriber has no metrics: %w", err))
		}
		t.monitor.Store(m)
	})
	return t.monitor.Load()
}

// WrapConsumerGroupHandler puts our relay next to h, so that it sees each message as Watermill takes it.
func (t *WatermillTracer) WrapConsumerGroupHandler(h sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler {
	if m := t.subscriber(true); m != nil {
		h = m.WrapHandler(h)
	}
	return t.cfg.Tracer.WrapConsumerGroupHandler(h)
}

// WrapConsumer is for a subscriber without a group.
func (t *WatermillTracer) WrapConsumer(c sarama.Consumer) sarama.Consumer {
	c = t.cfg.Tracer.WrapConsumer(c)
	if m := t.subscriber(false); m != nil {
		return &directConsumer{c, m, m}
	}
	return c
}

// WrapPartitionConsumer only passes the call on, since WrapConsumer has seen to p.
func (t *WatermillTracer) WrapPartitionConsumer(p sarama.PartitionConsumer) sarama.PartitionConsumer {
	return t.cfg.Tracer.WrapPartitionConsumer(p)
}

// WrapSyncProducer is for a publisher.
func (t *WatermillTracer) WrapSyncProducer(cfg *sarama.Config, p sarama.SyncProducer) sarama.SyncProducer {
	p = t.cfg.Tracer.WrapSyncProducer(cfg, p)
	wrapped, err := WrapSyncProducer(p, cfg, t.opts...)
	if err != nil {
		otel.Handle(fmt.Errorf("kafka-otel: the Watermill publisher has no metrics: %w", err))
		return p
	}
	return wrapped
}

// Close ends the subscriber's gauges. It may be called more than once, from any goroutine.
func (t *WatermillTracer) Close() error {
	t.opening.Do(func() {})
	if m := t.monitor.Load(); m != nil {
		return m.Close()
	}
	return nil
}

type noTracer struct{}

func (noTracer) WrapConsumer(c sarama.Consumer) sarama.Consumer { return c }

func (noTracer) WrapPartitionConsumer(p sarama.PartitionConsumer) sarama.PartitionConsumer { return p }

func (noTracer) WrapConsumerGroupHandler(h sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler {
	return h
}

func (noTracer) WrapSyncProducer(_ *sarama.Config, p sarama.SyncProducer) sarama.SyncProducer {
	return p
}
