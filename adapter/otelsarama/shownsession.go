package otelsarama

import (
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// timedSession times manual commits. Sarama sends nothing for one with no new
// mark, which cannot be told if it also commits by itself.
type timedSession struct {
	sarama.ConsumerGroupSession
	instruments *consumer.Instruments
	marked      *atomic.Bool
}

// show returns the session that the application gets.
func (m *Monitor) show(inner sarama.ConsumerGroupSession, s *session) sarama.ConsumerGroupSession {
	if m.cfg.Consumer.Offsets.AutoCommit.Enable {
		return inner
	}
	return timedSession{inner, m.instruments, &s.marked}
}

func (s timedSession) mark() {
	if !s.marked.Load() {
		s.marked.Store(true)
	}
}

func (s timedSession) MarkMessage(message *sarama.ConsumerMessage, metadata string) {
	s.ConsumerGroupSession.MarkMessage(message, metadata)
	s.mark()
}

func (s timedSession) MarkOffset(topic string, partition int32, offset int64, metadata string) {
	s.ConsumerGroupSession.MarkOffset(topic, partition, offset, metadata)
	s.mark()
}

func (s timedSession) ResetOffset(topic string, partition int32, offset int64, metadata string) {
	s.ConsumerGroupSession.ResetOffset(topic, partition, offset, metadata)
	s.mark()
}

func (s timedSession) Commit() {
	marked, began := s.marked.Swap(false), time.Now()
	_ = s.instruments.Signs.Commits.Do(func() error { s.ConsumerGroupSession.Commit(); return nil }) // It is always nil.
	if marked {
		s.instruments.Rebalance.Committed(s.Context(), time.Since(began))
	}
}
