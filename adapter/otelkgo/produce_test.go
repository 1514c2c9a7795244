package otelkgo_test

import (
	"bytes"
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAProducerBecomesAConsumerWithItsFirstTopic(t *testing.T) {
	s := newScene(t)
	tp, cl := s.Log(0), newClient(s)
	assert.Equal(t, "status-level{client-id=kgo} 0", s.Reader.Collect().String())
	require.NoError(t, cl.ProduceSync(s.Context(), suite.Records(tp, 3)...).FirstErr())
	s.Now(suite.Of(semconv.RecordSendTotal, 3), suite.Assigned())
	cl.AddConsumeTopics(tp.Topic)
	s.Soon(suite.Assigned(1), suite.Lag(3))
	assert.Len(t, s.Reader.Collect().With(semconv.ClientID("kgo")), len(s.Reader.Collect()))
}

func TestBatchesAreMeasuredAsTheLogHasThem(t *testing.T) {
	s := newScene(t)
	tp, cl := s.Log(0), newClient(s)
	require.NoError(t, cl.ProduceSync(s.Context(), &kgo.Record{Topic: tp.Topic, Value: bytes.Repeat([]byte("ab"), 5000)}).FirstErr())
	dirs, err := s.Admin.DescribeBrokerLogDirs(s.Context(), 0, nil)
	require.NoError(t, err)
	s.Soon(suite.Of(semconv.BatchSizeMax, float64(dirs.Size())))
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.InDelta(t, float64(dirs.Size())/10_072, suite.Value(t, points.Find(semconv.CompressionRateAvg)), 1e-9)
	})
}

func TestAProducersThrottleIsNotTheConsumers(t *testing.T) {
	s := newScene(t)
	input, output := s.Log(1), s.Log(0)
	cl := newClient(s, kgo.ConsumeTopics(input.Topic))
	require.Equal(t, 1, cl.PollFetches(s.Context()).NumRecords())
	s.Fake.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		asked := req.(*kmsg.ProduceRequest).Topics[0]
		return &kmsg.ProduceResponse{Version: req.GetVersion(), ThrottleMillis: 40, Topics: []kmsg.ProduceResponseTopic{
			{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()}},
		}}, nil, true
	})
	require.NoError(t, cl.ProduceSync(s.Context(), suite.Records(output, 1)...).FirstErr())
	s.Soon(suite.Of(semconv.ProduceThrottleTimeAvg, 40), suite.Of(semconv.FetchThrottleTimeMax, 0))
}

func TestWithoutAcknowledgementsThereIsNoRequestLatency(t *testing.T) {
	s := newScene(t)
	cl := newClient(s, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	require.NoError(t, cl.ProduceSync(s.Context(), suite.Records(s.Log(0), 3)...).FirstErr())
	s.Now(suite.Of(semconv.RecordSendTotal, 3), suite.Of(semconv.RequestLatency))
}

// The fake clock keeps a busy machine from using up the time for which Close waits.
func TestRecordsThatCloseGivesUpAreCountedWhenItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch := suite.NewWatch(t)
		noNetwork := kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed })
		cl := testkit.Must(otelkgo.NewClient([]kgo.Opt{noNetwork}, watch.Options()...))(t)
		for range 5000 {
			cl.Produce(t.Context(), &kgo.Record{Topic: "t"}, func(*kgo.Record, error) { time.Sleep(50 * time.Microsecond) })
		}
		cl.Close()
		watch.Now(suite.Of(semconv.RecordErrorTotal, 5000), suite.Of(semconv.RecordsPending))
		time.Sleep(time.Minute) // for the client's own goroutines to end
	})
}
