//go:build unix && cgo

package bench

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kotel"
	"github.com/twmb/franz-go/plugin/kprom"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// client is a group consumer that does nothing with its records.
type client struct {
	take  func(n int)
	close func()
}

type opener = func(b *testing.B, address, topic string) client

type variant struct {
	name string
	open opener
}

// reporting gives a client a provider of its own, whose memory is part of its cost. The short window lets
// that go soon after the client: a heap that grew with each round would hide the cost of collecting garbage.
func reporting() otelkafka.Option {
	provider := testkit.NewCollector().Provider
	return config.OptionFunc(func(c *config.Config) { c.Provider, c.Window = provider, time.Millisecond })
}

func openKgo(wrapped bool, hook func() kgo.Hook) opener {
	return func(b *testing.B, address, topic string) client {
		opts := []kgo.Opt{
			kgo.SeedBrokers(address), kgo.ConsumerGroup(suite.UniqueName()), kgo.ConsumeTopics(topic),
			kgo.FetchMaxPartitionBytes(64 << 10), kgo.DisableClientMetrics(),
		}
		if hook != nil {
			opts = append(opts, kgo.WithHooks(hook()))
		}
		var cl kgodriver.Client
		if wrapped {
			cl = testkit.Must(otelkgo.NewClient(opts, reporting()))(b)
		} else {
			cl = testkit.Must(kgo.NewClient(opts...))(b)
		}
		return client{func(n int) {
			for n > 0 {
				n -= cl.PollRecords(b.Context(), n).NumRecords()
			}
		}, cl.Close}
	}
}

type newGroup = func(addrs []string, group string, cfg *sarama.Config) (sarama.ConsumerGroup, error)

func intercepted(addrs []string, group string, cfg *sarama.Config) (sarama.ConsumerGroup, error) {
	return otelsarama.NewConsumerGroup(addrs, group, cfg, reporting())
}

func relayed(addrs []string, group string, cfg *sarama.Config) (sarama.ConsumerGroup, error) {
	inner, err := sarama.NewConsumerGroup(addrs, group, cfg)
	if err != nil {
		return nil, err
	}
	return otelsarama.WrapConsumerGroup(inner, addrs, group, cfg, reporting())
}

// openSarama passes each message through a second channel of that room, if there is any.
func openSarama(build newGroup, room int) opener {
	return func(b *testing.B, address, topic string) client {
		cfg := sarama.NewConfig()
		cfg.Consumer.Offsets.Initial, cfg.Consumer.MaxWaitTime, cfg.Consumer.Fetch.Default = sarama.OffsetOldest, 100*time.Millisecond, 64<<10
		group := testkit.Must(build([]string{address}, suite.UniqueName(), cfg))(b)
		// The claims are read concurrently, so they cannot stop at a count.
		var owed atomic.Int64
		paid := make(chan struct{}, 1)
		handler := saramadriver.Handler{OnClaim: func(_ sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
			messages := claim.Messages()
			if room > 0 {
				messages = forward(messages, room)
			}
			for range messages {
				if owed.Add(-1) == 0 {
					paid <- struct{}{}
				}
			}
			return nil
		}}
		go func() { _ = group.Consume(context.Background(), []string{topic}, handler) }() // Close ends it.
		return client{func(n int) {
			if owed.Add(int64(n)) > 0 {
				<-paid
			}
		}, func() { _ = group.Close() }}
	}
}

func openKafkaGo(wrapped bool) opener {
	return func(b *testing.B, address, topic string) client {
		cfg := kafkago.ReaderConfig{Brokers: []string{address}, GroupID: suite.UniqueName(), Topic: topic, MaxBytes: 64 << 10, MaxWait: 300 * time.Millisecond}
		var next func(ctx context.Context) (kafkago.Message, error)
		var closeReader func() error
		if wrapped {
			r := testkit.Must(otelkafkago.NewReader(cfg, reporting()))(b)
			next, closeReader = r.FetchMessage, r.Close
		} else {
			r := kafkago.NewReader(cfg)
			next, closeReader = r.FetchMessage, r.Close
		}
		return client{func(n int) {
			for ctx := b.Context(); n > 0; {
				if _, err := next(ctx); err == nil {
					n--
				}
			}
		}, func() { _ = closeReader() }}
	}
}

func openConfluent(wrapped bool) opener {
	return func(b *testing.B, address, topic string) client {
		cfg := &kafka.ConfigMap{
			"bootstrap.servers": address, "group.id": suite.UniqueName(), "auto.offset.reset": "earliest",
			"max.partition.fetch.bytes": 64 << 10, "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100, "enable.metrics.push": false,
		}
		var c confluentdriver.Client
		if wrapped {
			c = testkit.Must(otelconfluent.NewConsumer(cfg, reporting()))(b)
		} else {
			c = testkit.Must(kafka.NewConsumer(cfg))(b)
		}
		if err := c.SubscribeTopics([]string{topic}, nil); err != nil {
			b.Fatal(err)
		}
		return client{func(n int) {
			for n > 0 {
				if _, ok := c.Poll(100).(*kafka.Message); ok {
					n--
				}
			}
		}, func() { _ = c.Close() }}
	}
}

// holding has the process keep that much memory too, without pointers, while the client is open.
func holding(bytes int, open opener) opener {
	return func(b *testing.B, address, topic string) client {
		held, c := make([]byte, bytes), open(b, address, topic)
		return client{c.take, func() { c.close(); runtime.KeepAlive(held) }}
	}
}

type library struct {
	name   string
	bare   opener
	others []variant
}

func libraries() []library {
	const service, likeOurs, relayRoom = 32 << 20, 240 << 10, 32
	bare, ours := openKgo(false, nil), openKgo(true, nil)
	return []library{
		{"franz-go", bare, []variant{{"ours", ours}, {"ballast", holding(likeOurs, bare)}}},
		{"franz-go-32MB", holding(service, bare), []variant{{"ours", holding(service, ours)}}},
		{"peers", bare, []variant{
			{"kotel", openKgo(false, func() kgo.Hook { return kotel.NewMeter(kotel.MeterProvider(testkit.NewCollector().Provider)) })},
			{"kprom", openKgo(false, func() kgo.Hook { return kprom.NewMetrics("bench") })},
		}},
		{"sarama", openSarama(sarama.NewConsumerGroup, 0), []variant{
			{"ours", openSarama(intercepted, 0)}, {"relayed", openSarama(relayed, 0)}, {"forwarded", openSarama(sarama.NewConsumerGroup, relayRoom)},
		}},
		{"kafka-go", openKafkaGo(false), []variant{{"ours", openKafkaGo(true)}}},
		{"confluent", openConfluent(false), []variant{{"ours", openConfluent(true)}}},
	}
}

// eachLibrary compares the variants of each library, at each batch size. The figures are per record.
func eachLibrary(b *testing.B, prepare func(b *testing.B, k broker, size int) func(v variant) contender) {
	for _, size := range []int{1, 500} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			enter := prepare(b, startBroker(b), size)
			for _, library := range libraries() {
				b.Run(library.name, func(b *testing.B) {
					contenders := []contender{enter(variant{"noise", library.bare})} // The bare client runs twice.
					for _, v := range library.others {
						contenders = append(contenders, enter(v))
					}
					compare(b, enter(variant{"bare", library.bare}), contenders...)
				})
			}
		})
	}
}

// BenchmarkBacklog counts a consumer's way through a topic, once it has joined
// and made its connections.
func BenchmarkBacklog(b *testing.B) {
	const start, records = 40_000, 200_000
	eachLibrary(b, func(b *testing.B, k broker, size int) func(v variant) contender {
		k.write(b, topic, size, (start+records)/size, 0)()
		return func(v variant) contender {
			return contender{v.name, records, func() cost {
				c := v.open(b, k.address, topic)
				defer c.close()
				c.take(start)
				return measure(func() { c.take(records) })
			}}
		}
	})
}

// BenchmarkTailing counts a consumer that is caught up while batches are written one by one.
func BenchmarkTailing(b *testing.B) {
	const pace = time.Millisecond // Faster, and how many batches share a fetch is left to chance.
	const warmUp = 400            // Meanwhile every connection is made, and the first look-ups end.
	eachLibrary(b, func(b *testing.B, k broker, size int) func(v variant) contender {
		batches := map[int]int{1: 200, 500: 100}[size]
		return func(v variant) contender {
			return contender{v.name, size * batches, func() cost {
				name := suite.UniqueName()
				k.write(b, name, 1, topicWidth, 0)()
				c := v.open(b, k.address, name)
				defer c.close()
				c.take(topicWidth)
				wait := k.write(b, name, 1, warmUp, pace)
				c.take(warmUp)
				wait()
				return measure(func() {
					defer k.write(b, name, size, batches, pace)()
					c.take(size * batches)
				})
			}}
		}
	})
}

// forward is the least that a relay can do, and so the least that one can cost.
func forward[T comparable](from <-chan T, room int) <-chan T {
	to := make(chan T, room)
	go func() {
		defer close(to)
		for value := range from {
			to <- value
		}
	}()
	return to
}
