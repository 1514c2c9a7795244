package otelsarama

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// shownSession is the session that the application gets. Its context leads to the Monitor, also
// through another library's wrapper of the session, and also once the session has ended.
// It is a value, so that each callback of one session gets an equal one, as from sarama.
type shownSession struct {
	sarama.ConsumerGroupSession
	ctx context.Context
}

func (s shownSession) Context() context.Context { return s.ctx }

// monitorContext is like the result of [context.WithValue], but two with the same parent are equal.
type monitorContext struct {
	context.Context
	monitor *Monitor
}

type monitorKey struct{}

func (c monitorContext) Value(key any) any {
	if key == (monitorKey{}) {
		return c.monitor
	}
	return c.Context.Value(key)
}

// show returns the session that the application gets.
func (m *Monitor) show(inner sarama.ConsumerGroupSession, s *session) sarama.ConsumerGroupSession {
	shown := shownSession{inner, monitorContext{inner.Context(), m}}
	if m.cfg.Consumer.Offsets.AutoCommit.Enable {
		return shown
	}
	return timedSession{shown, m.instruments, &s.marked}
}

// timedSession times manual commits. Sarama sends nothing for one with no new
// mark, which cannot be told if it also commits by itself.
type timedSession struct {
	shownSession
	instruments *consumer.Instruments
	marked      *atomic.Bool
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
