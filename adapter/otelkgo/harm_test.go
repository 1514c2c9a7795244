package otelkgo_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAKIP848GroupThatMayNotBeDescribed(t *testing.T) {
	s := newScene(t)
	reported := s.Faulty()
	denials := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ConsumerGroupDescribe}, Count: -1, Err: kerr.TopicAuthorizationFailed})
	partitions := s.CreateTopic(suite.UniqueName(), nil, 10, 20, 0, 0)
	cfg := s.Config(partitions...)
	cfg.Protocol = suite.KIP848
	began := time.Now()
	s.Open(cfg)
	s.Soon(suite.Assigned(4), suite.Lag(10, 20, 0, 0))
	s.Watches(2*time.Second, suite.Assigned(4))
	assert.LessOrEqual(t, denials.Hits(), suite.TriesSince(began), "of at least 20 refreshes")
	assert.Len(t, reported.Containing("the right Describe on a topic that a member of group"), 1)

	// Nothing shows which of the unread partitions it loses.
	cfg.Plain = true
	s.Open(cfg)
	s.Soon(suite.Assigned(), suite.Lag())
}

func TestTheApplicationsOnOffsetsFetchedIsKept(t *testing.T) {
	s := newScene(t)
	var calls atomic.Int32
	s.Take(kgodriver.Drive(newClient(s, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Log(1).Topic),
		kgo.OnOffsetsFetched(func(context.Context, *kgo.Client, *kmsg.OffsetFetchResponse) error {
			calls.Add(1)
			return nil
		}))), 1)
	assert.EqualValues(t, 1, calls.Load())
}

func TestLookUpsLogInWithTheClientsContext(t *testing.T) {
	t.Parallel()
	type passwordKey struct{}
	s := suite.NewScene(t, kgodriver.Adapter(), suite.StartFake(t, suite.Setup{Secure: true}))
	tp := s.Log(10)
	cl := testkit.Must(otelkgo.NewClient([]kgo.Opt{
		kgo.SeedBrokers(s.Brokers...), kgo.DialTLSConfig(s.Security.Certificate.Client), kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(tp.Topic),
		kgo.WithContext(context.WithValue(context.Background(), passwordKey{}, s.Security.Password)),
		kgo.SASL(scram.Sha256(func(ctx context.Context) (scram.Auth, error) {
			password, ok := ctx.Value(passwordKey{}).(string)
			if !ok {
				return scram.Auth{}, errors.New("no password")
			}
			return scram.Auth{User: s.Security.User, Pass: password}, nil
		})),
	}, s.Options()...))(t)
	defer cl.Close()
	s.Soon(suite.Lag(10))
}

type countingDecompressor struct{ calls atomic.Int32 }

func (d *countingDecompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	d.calls.Add(1)
	return kgo.DefaultDecompressor().Decompress(src, codec)
}

// pausedOn returns a client that owns the topic and fetches nothing itself.
func pausedOn(s *suite.Scene, topic string, kopts ...kgo.Opt) {
	cl := newClient(s, append(kopts, kgo.ConsumerGroup(s.Group))...)
	cl.PauseFetchTopics(topic)
	cl.AddConsumeTopics(topic)
}

func TestPeeksUseTheClientsDecompressor(t *testing.T) {
	s := newScene(t)
	var decompressor countingDecompressor
	pausedOn(s, s.Log(1000).Topic, kgo.WithDecompressor(&decompressor))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Len(t, points.Find(semconv.RecordsLagTime), 1)
	})
	assert.Positive(t, decompressor.calls.Load())
}

func TestPeeksKeepToTheClientsReadLimit(t *testing.T) {
	s := newScene(t)
	reported, tp := s.Faulty(), s.Log(0)
	s.Send(s.Client, suite.Incompressible(tp, 1, 200_000))
	pausedOn(s, tp.Topic, kgo.BrokerMaxReadBytes(100_000), kgo.FetchMaxBytes(50_000))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		require.NotEmpty(t, reported.Containing("BrokerMaxReadBytes"))
		suite.Check(t, points, suite.Lag(1))
	})
}
