//go:build integration

package integration

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	quotaBytes = 1 << 20 // a second

	backlogPartitions, backlogBatches = 16, 3
	batchRecords, recordBytes         = 10, 95_000
	backlogBytes                      = backlogPartitions * backlogBatches * batchRecords * recordBytes

	// A throttled client gets its records in bursts, up to quotaCycle apart. How
	// much its first has is down to chance, and so is whether it needs one more than another.
	quotaCycle = 20 * time.Second
)

func TestQuota(t *testing.T) {
	brokers := realKafka(t).Brokers
	var asking sync.Mutex
	bytesSent := func(t *testing.T, d *drain) float64 {
		asking.Lock()
		defer asking.Unlock()
		return suite.Value(t, shared.nodes[0].metrics(t).Find("BytesOutPerSec", semconv.Topic(d.topic)))
	}
	var together sync.WaitGroup
	for _, adapter := range adapters() {
		together.Go(func() {
			t.Run(adapter.Name, func(t *testing.T) {
				s := suite.NewScene(t, adapter, suite.Connect(t, brokers))
				s.Faulty() // The broker holds a throttled look-up back, which can make it late.
				bareBacklog, wrappedBacklog := largeBacklog(s), largeBacklog(s)
				bare, wrapped := startDrain(s, bareBacklog, true), startDrain(s, wrappedBacklog, false)
				bare.await(10 * quotaCycle)
				require.EqualValues(t, backlogBytes, bare.bytes.Load())
				wrapped.await(quotaCycle)
				assert.EqualValues(t, backlogBytes, wrapped.bytes.Load(), "within a burst of the bare client")

				// The quota counts every byte that the broker sends, so this is the share of the throughput that is left.
				share := bytesSent(t, bare) / bytesSent(t, wrapped)
				t.Logf("%.1f%% of bare", 100*share)
				assert.GreaterOrEqual(t, share, 0.97)
				assert.Len(t, s.Reader.Collect().Find(semconv.RecordsLead), backlogPartitions, "look-ups have run")
			})
		})
	}
	together.Wait()
}

func largeBacklog(s *suite.Scene) []fetch.TopicPartition {
	partitions := s.CreateTopic(suite.UniqueName(), nil, make([]int, backlogPartitions)...)
	producer := s.NewClient(kgo.ManualFlushing())
	for _, tp := range partitions {
		for range backlogBatches {
			for _, r := range suite.Incompressible(tp, batchRecords, recordBytes) {
				producer.Produce(s.T.Context(), r, func(_ *kgo.Record, err error) { assert.NoError(s.T, err) })
			}
			require.NoError(s.T, producer.Flush(s.Context()))
		}
	}
	return partitions
}

// drain is an application that reads a topic as fast as a quota of its own allows.
type drain struct {
	topic string
	bytes atomic.Int64
	done  chan struct{}
}

func startDrain(s *suite.Scene, backlog []fetch.TopicPartition, bare bool) *drain {
	cfg := s.Config(backlog...)
	cfg.Plain, cfg.Unhurried, cfg.ClientID, cfg.Options = bare, true, suite.UniqueName(), []otelkafka.Option{s.Reader.Option()}
	if bare {
		cfg.Group = suite.UniqueName()
	}
	setQuota(s, cfg.ClientID)
	c, d := s.Open(cfg), &drain{topic: backlog[0].Topic, done: make(chan struct{})}
	go func() {
		defer close(d.done)
		for ctx := s.T.Context(); ctx.Err() == nil && d.bytes.Load() < backlogBytes; {
			d.bytes.Add(int64(len(c.Poll(ctx, 1000))) * recordBytes)
		}
	}()
	s.T.Cleanup(func() { <-d.done })
	return d
}

func (d *drain) await(atMost time.Duration) {
	select {
	case <-d.done:
	case <-time.After(atMost):
	}
}

func setQuota(s *suite.Scene, clientID string) {
	altered := testkit.Must(s.Admin.AlterClientQuotas(s.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &clientID}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: quotaBytes}},
	}}))(s.T)
	require.NoError(s.T, altered[0].Err)
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		quotas, err := s.Admin.DescribeClientQuotas(s.Context(), true, []kadm.DescribeClientQuotaComponent{{Type: "client-id", MatchName: &clientID}})
		require.NoError(t, err)
		assert.Len(t, quotas, 1)
	})
}
