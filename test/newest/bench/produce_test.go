//go:build unix && cgo

package bench

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelconfluent"
	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// A sender writes the values with its client's default settings, and returns when all are acknowledged.
type sender func(values [][]byte)

// role is what stands between a producer and the benchmark.
type role int

const (
	plain role = iota
	wrapped
	forwarded // Its results pass one more goroutine, as they must for any wrapper that is to see them.
)

func kgoSender(b *testing.B, address string, as role) sender {
	opts := []kgo.Opt{kgo.SeedBrokers(address), kgo.DisableClientMetrics()}
	var cl *kgo.Client
	if as == wrapped {
		cl = testkit.Must(otelkgo.NewClient(opts, reporting()))(b).Client
	} else {
		cl = testkit.Must(kgo.NewClient(opts...))(b)
	}
	b.Cleanup(cl.Close)
	return func(values [][]byte) {
		ctx := b.Context()
		for _, value := range values {
			cl.Produce(ctx, &kgo.Record{Topic: topic, Value: value}, nil)
		}
		require.NoError(b, cl.Flush(ctx))
	}
}

func saramaSyncSender(b *testing.B, address string, as role) sender {
	p := testkit.Must(sarama.NewSyncProducer([]string{address}, nil))(b)
	if as == wrapped {
		p = testkit.Must(otelsarama.WrapSyncProducer(p, nil, reporting()))(b)
	}
	b.Cleanup(func() { assert.NoError(b, p.Close()) })
	return func(values [][]byte) {
		for chunk := range slices.Chunk(values, 1000) {
			messages := make([]*sarama.ProducerMessage, len(chunk))
			for i, value := range chunk {
				messages[i] = &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(value)}
			}
			require.NoError(b, p.SendMessages(messages))
		}
	}
}

// saramaAsyncSender has a producer for each round, since only Close waits for one whose successes are off.
func saramaAsyncSender(successes bool) func(b *testing.B, address string, as role) sender {
	return func(b *testing.B, address string, as role) sender {
		option := reporting()
		return func(values [][]byte) {
			cfg := sarama.NewConfig()
			cfg.Producer.Return.Successes = successes || as == forwarded
			var p sarama.AsyncProducer
			if as == wrapped {
				p = testkit.Must(otelsarama.NewAsyncProducer([]string{address}, cfg, option))(b)
			} else {
				p = testkit.Must(sarama.NewAsyncProducer([]string{address}, cfg))(b)
			}
			var reading sync.WaitGroup
			if cfg.Producer.Return.Successes {
				results := p.Successes()
				if successes && as == forwarded {
					results = forward(results, 0)
				}
				reading.Go(func() {
					for range values {
						<-results
					}
				})
			}
			for _, value := range values {
				p.Input() <- &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(value)}
			}
			reading.Wait()
			require.NoError(b, p.Close())
		}
	}
}

func kafkaGoSender(b *testing.B, address string, as role) sender {
	transport := new(kafkago.Transport)
	w := &kafkago.Writer{Addr: kafkago.TCP(address), Topic: topic, Transport: transport, RequiredAcks: kafkago.RequireAll, BatchTimeout: 10 * time.Millisecond}
	write, closeWriter := w.WriteMessages, w.Close
	if as == wrapped {
		ours := testkit.Must(otelkafkago.WrapWriter(w, reporting()))(b)
		write, closeWriter = ours.WriteMessages, ours.Close
	}
	b.Cleanup(func() {
		assert.NoError(b, closeWriter())
		transport.CloseIdleConnections()
	})
	return func(values [][]byte) {
		for chunk := range slices.Chunk(values, 100*topicWidth) { // It fills a batch of each partition.
			messages := make([]kafkago.Message, len(chunk))
			for i, value := range chunk {
				messages[i].Value = value
			}
			require.NoError(b, write(b.Context(), messages...))
		}
	}
}

func confluentSender(ownChannel bool) func(b *testing.B, address string, as role) sender {
	return func(b *testing.B, address string, as role) sender {
		cfg := &kafka.ConfigMap{"bootstrap.servers": address, "enable.metrics.push": false, "go.produce.channel.size": 1, "log_level": 0}
		var p confluentdriver.ProducingClient
		if as == wrapped {
			p = testkit.Must(otelconfluent.NewProducer(cfg, reporting()))(b)
		} else {
			p = testkit.Must(kafka.NewProducer(cfg))(b)
		}
		var reports <-chan kafka.Event = p.Events()
		var deliveryChan chan kafka.Event
		if ownChannel {
			deliveryChan = make(chan kafka.Event, 10_000)
			reports = deliveryChan
			b.Cleanup(func() { close(deliveryChan) })
		}
		b.Cleanup(p.Close)
		if as == forwarded {
			reports = forward(reports, 10_000)
		}
		return func(values [][]byte) {
			var reading sync.WaitGroup
			reading.Go(func() {
				for range values {
					<-reports
				}
			})
			to := kafka.TopicPartition{Topic: new(topic), Partition: kafka.PartitionAny}
			for _, value := range values {
				if err := confluentdriver.ProduceWhenRoom(p, &kafka.Message{TopicPartition: to, Value: value}, deliveryChan); err != nil {
					b.Fatal(err)
				}
			}
			reading.Wait()
		}
	}
}

// BenchmarkProduce is per record. The bare client runs twice, to show the noise.
func BenchmarkProduce(b *testing.B) {
	values, random := make([][]byte, 48_000), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] = make([]byte, 100)
		for j := range values[i] {
			values[i][j] = "0123456789abcdef"[random.IntN(16)]
		}
	}
	for _, library := range []struct {
		name   string
		open   func(b *testing.B, address string, as role) sender
		relays bool // Its results come on a channel.
	}{
		{"franz-go", kgoSender, false}, {"kafka-go", kafkaGoSender, false}, {"sarama-sync", saramaSyncSender, false},
		{"sarama-async", saramaAsyncSender(false), true}, {"sarama-async-successes", saramaAsyncSender(true), true},
		{"confluent", confluentSender(false), true}, {"confluent-channel", confluentSender(true), true},
	} {
		b.Run(library.name, func(b *testing.B) {
			k := startBroker(b)
			k.write(b, topic, 1, 1, 0)()
			enter := func(name string, as role) contender {
				send := library.open(b, k.address, as)
				return repeating(name, 1, len(values), func() { send(values) })
			}
			others := []contender{enter("noise", plain), enter("ours", wrapped)}
			if library.relays {
				others = append(others, enter("forwarded", forwarded))
			}
			compare(b, enter("bare", plain), others...)
		})
	}
}
