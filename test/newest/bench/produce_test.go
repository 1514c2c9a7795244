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

func kgoSender(b *testing.B, address string, wrapped bool) sender {
	opts := []kgo.Opt{kgo.SeedBrokers(address), kgo.DisableClientMetrics()}
	var cl *kgo.Client
	if wrapped {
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

func saramaSyncSender(b *testing.B, address string, wrapped bool) sender {
	p := testkit.Must(sarama.NewSyncProducer([]string{address}, nil))(b)
	if wrapped {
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
func saramaAsyncSender(successes bool) func(b *testing.B, address string, wrapped bool) sender {
	return func(b *testing.B, address string, wrapped bool) sender {
		option := reporting()
		return func(values [][]byte) {
			cfg := sarama.NewConfig()
			cfg.Producer.Return.Successes = successes
			var p sarama.AsyncProducer
			if wrapped {
				p = testkit.Must(otelsarama.NewAsyncProducer([]string{address}, cfg, option))(b)
			} else {
				p = testkit.Must(sarama.NewAsyncProducer([]string{address}, cfg))(b)
			}
			var reading sync.WaitGroup
			if successes {
				reading.Go(func() {
					for range values {
						<-p.Successes()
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

func kafkaGoSender(b *testing.B, address string, wrapped bool) sender {
	transport := new(kafkago.Transport)
	w := &kafkago.Writer{Addr: kafkago.TCP(address), Topic: topic, Transport: transport, RequiredAcks: kafkago.RequireAll, BatchTimeout: 10 * time.Millisecond}
	write, closeWriter := w.WriteMessages, w.Close
	if wrapped {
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

func confluentSender(ownChannel bool) func(b *testing.B, address string, wrapped bool) sender {
	return func(b *testing.B, address string, wrapped bool) sender {
		cfg := &kafka.ConfigMap{"bootstrap.servers": address, "enable.metrics.push": false, "go.produce.channel.size": 1, "log_level": 0}
		var p confluentdriver.ProducingClient
		if wrapped {
			p = testkit.Must(otelconfluent.NewProducer(cfg, reporting()))(b)
		} else {
			p = testkit.Must(kafka.NewProducer(cfg))(b)
		}
		b.Cleanup(p.Close)
		reports, deliveryChan := p.Events(), chan kafka.Event(nil)
		if ownChannel {
			deliveryChan = make(chan kafka.Event, 10_000)
			reports = deliveryChan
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
		name string
		open func(b *testing.B, address string, wrapped bool) sender
	}{
		{"franz-go", kgoSender}, {"sarama-sync", saramaSyncSender}, {"sarama-async", saramaAsyncSender(false)},
		{"sarama-async-successes", saramaAsyncSender(true)}, {"kafka-go", kafkaGoSender},
		{"confluent", confluentSender(false)}, {"confluent-channel", confluentSender(true)},
	} {
		b.Run(library.name, func(b *testing.B) {
			k := startBroker(b)
			k.write(b, topic, 1, 1, 0)()
			enter := func(name string, wrapped bool) contender {
				send := library.open(b, k.address, wrapped)
				return repeating(name, 1, len(values), func() { send(values) })
			}
			compare(b, enter("bare", false), enter("noise", false), enter("ours", true))
		})
	}
}
