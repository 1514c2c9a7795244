package otelkafkago_test

import (
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTheApplicationNeverSeesATicket(t *testing.T) {
	s, transport := newScene(t), new(kafka.Transport)
	defer transport.CloseIdleConnections()
	var seen []int64
	w := testkit.Must(otelkafkago.WrapWriter(&kafka.Writer{
		Addr: kafka.TCP(s.Brokers...), Topic: s.Log(0).Topic, Transport: transport, BatchSize: 1, BatchBytes: 100,
		Balancer:   kafka.BalancerFunc(func(m kafka.Message, _ ...int) int { seen = append(seen, m.HighWaterMark); return 0 }),
		Completion: func(messages []kafka.Message, _ error) { seen = append(seen, messages[0].HighWaterMark) },
	}, s.Options()...))(t)
	defer w.Close()
	messages := []kafka.Message{{HighWaterMark: 7}, {HighWaterMark: 8, Value: make([]byte, 101)}}
	require.NoError(t, w.WriteMessages(s.Context(), messages[0]))
	assert.Equal(t, []int64{7, 7}, seen)
	assert.Equal(t, kafka.MessageTooLargeError{Message: messages[1], Remaining: messages[:1]}, w.WriteMessages(s.Context(), messages...))
	assert.EqualValues(t, 7, messages[0].HighWaterMark)

	messages[1].HighWaterMark = 7 // The two now share a ticket.
	assert.Equal(t, kafka.MessageTooLargeError{Message: messages[1], Remaining: messages[:1]}, w.WriteMessages(s.Context(), messages...))
}

func TestACompletionThatIsSetLaterLeavesNoRecordPendingForEver(t *testing.T) {
	s, transport := newScene(t), new(kafka.Transport)
	defer transport.CloseIdleConnections()
	reported := testkit.ExpectErrors(t, s.Group)
	plain := &kafka.Writer{Addr: kafka.TCP(s.Brokers...), Topic: s.Log(0).Topic, Transport: transport, BatchSize: 1}
	w := testkit.Must(otelkafkago.WrapWriter(plain, s.Options(otelkafka.WithClientID(s.Group))...))(t)
	defer w.Close()
	w.Completion = func([]kafka.Message, error) {}
	require.NoError(t, w.WriteMessages(s.Context(), kafka.Message{}))
	s.Now(suite.Of(semconv.RecordsPending), suite.Of(semconv.RecordPendingTime))
	assert.Len(t, reported.Containing("Completion was changed"), 1)
}
