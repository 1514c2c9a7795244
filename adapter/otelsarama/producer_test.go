package otelsarama_test

import (
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func message(topic string) *sarama.ProducerMessage {
	return &sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder("12345")}
}

func TestProducersWithDefaults(t *testing.T) {
	s := newScene(t)
	tp := s.Log(0)
	waiting := testkit.Must(otelsarama.NewSyncProducer(s.Brokers, nil, s.Options()...))(t)
	async := testkit.Must(otelsarama.NewAsyncProducer(s.Brokers, nil, s.Options()...))(t)
	require.NoError(t, waiting.SendMessages([]*sarama.ProducerMessage{message(tp.Topic), {Topic: tp.Topic}}))
	async.Input() <- nil // Sarama ignores it.
	async.Input() <- message(tp.Topic)
	require.NoError(t, async.Close())
	require.NoError(t, waiting.Close())
	s.Now(suite.Of(semconv.RecordSendTotal, 2).With(semconv.ClientID("sarama")), suite.Of(semconv.RecordSendTotal, 1).With(semconv.ClientID("sarama-2")),
		suite.Of(semconv.BytesProducedTotal, 5, 5))
}

func TestProducersFromAClientLeaveItAsItWas(t *testing.T) {
	s := newScene(t)
	tp, cfg := s.Log(0), sarama.NewConfig()
	client := testkit.Must(sarama.NewClient(s.Brokers, cfg))(t)
	defer client.Close()
	async := testkit.Must(otelsarama.NewAsyncProducerFromClient(client, s.Options()...))(t)
	async.Input() <- message(tp.Topic)
	require.NoError(t, async.Close())
	s.Now(suite.Of(semconv.RecordSendTotal, 1))
	assert.False(t, client.Closed() || cfg.Producer.Return.Successes || len(cfg.Producer.Interceptors) > 0)

	_, want := sarama.NewSyncProducerFromClient(client)
	_, err := otelsarama.NewSyncProducerFromClient(client, s.Options()...)
	require.Error(t, want, "successes are off")
	assert.Equal(t, want, err)
	s.Now(suite.Of(semconv.RecordsPending))
}

func transactional() *sarama.Config {
	cfg := sarama.NewConfig()
	cfg.Version, cfg.Net.MaxOpenRequests = sarama.V2_5_0_0, 1
	cfg.Producer.Idempotent, cfg.Producer.RequiredAcks, cfg.Producer.Transaction.ID = true, sarama.WaitForAll, suite.UniqueName()
	return cfg
}

// An application may count on that, and stop reading results or judge them as soon as the call returns.
func TestATransactionEndsOnlyAfterItsResultsAreTaken(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(sarama.AsyncProducer) error
		value sarama.ByteEncoder
	}{
		"a commit after a success": {sarama.AsyncProducer.CommitTxn, make([]byte, 1)},
		"an abort after a failure": {sarama.AsyncProducer.AbortTxn, make([]byte, 1000)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			topic, plain, wrapped := s.Log(0).Topic, transactional(), transactional()
			for _, cfg := range []*sarama.Config{plain, wrapped} {
				cfg.Producer.Return.Successes, cfg.Producer.MaxMessageBytes = true, 500
			}
			for _, p := range []sarama.AsyncProducer{
				testkit.Must(sarama.NewAsyncProducer(s.Brokers, plain))(t), testkit.Must(otelsarama.NewAsyncProducer(s.Brokers, wrapped, s.Options()...))(t),
			} {
				require.NoError(t, p.BeginTxn())
				p.Input() <- &sarama.ProducerMessage{Topic: topic, Value: c.value}
				ended := make(chan error, 1)
				go func() { ended <- c.end(p) }()
				assert.Never(t, func() bool { return len(ended) > 0 }, 500*time.Millisecond, 10*time.Millisecond)
				select {
				case <-p.Successes():
					assert.Len(t, c.value, 1)
				case err := <-p.Errors():
					assert.Len(t, c.value, 1000, "only the large message may fail: %v", err)
				}
				require.NoError(t, <-ended)
				require.NoError(t, p.Close())
			}
		})
	}
}

func TestAMessageOutsideATransactionIsNotLeftPending(t *testing.T) {
	s := newScene(t)
	tp := s.Log(0)
	p := testkit.Must(otelsarama.NewAsyncProducer(s.Brokers, transactional(), s.Options()...))(t)
	defer p.Close()
	p.Input() <- message(tp.Topic)
	require.ErrorIs(t, <-p.Errors(), sarama.ErrTransactionNotReady)
	s.Now(suite.Of(semconv.RecordErrorTotal, 1), suite.Of(semconv.RecordsPending, 0))
}

func TestErrorsThatAreTurnedOffAreCountedAndNotReturned(t *testing.T) {
	s := newScene(t)
	cfg := sarama.NewConfig()
	cfg.Producer.Return.Errors, cfg.Producer.MaxMessageBytes = false, 1
	p := testkit.Must(otelsarama.NewAsyncProducer(s.Brokers, cfg, s.Options()...))(t)
	for range 10 {
		p.Input() <- message("t")
	}
	require.NoError(t, p.Close())
	s.Now(suite.Of(semconv.RecordErrorTotal, 10))
}

func TestGokasBuildersKeepTheConfig(t *testing.T) {
	s := newScene(t)
	tp, cfg := s.Log(10), sarama.NewConfig()
	tables := testkit.Must(otelsarama.GokaTableBuilder(cfg, s.Options()...)(s.Brokers, "tables"))(t)
	defer tables.Close()
	table := testkit.Must(tables.ConsumePartition(tp.Topic, 0, sarama.OffsetOldest))(t)
	defer table.Close()
	<-table.Messages()
	s.Soon(suite.Of(semconv.RestoreRemainingRecordsTotal, 9).With(semconv.ClientID("tables")).Via(10), suite.Uncommitted())
	assert.Equal(t, "sarama", cfg.ClientID)

	cfg.Consumer.Group.Session.Timeout = 0
	_, err := otelsarama.GokaGroupBuilder(cfg)(s.Brokers, s.Group, "goka")
	require.ErrorContains(t, err, "Consumer.Group.Session.Timeout")
	_, err = otelsarama.GokaGroupBuilder(nil)(s.Brokers, s.Group, "goka")
	require.ErrorContains(t, err, "goka.DefaultConfig()")
}
