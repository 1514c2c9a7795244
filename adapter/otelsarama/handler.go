package otelsarama

import (
	"context"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// WrapHandler returns a handler that calls h, which it relays messages to.
// Errors and panics pass through unchanged.
func (m *Monitor) WrapHandler(h sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler {
	if h == nil {
		return nil
	}
	return &handler{h, m}
}

type handler struct {
	inner   sarama.ConsumerGroupHandler
	monitor *Monitor
}

func (h *handler) Setup(inner sarama.ConsumerGroupSession) error {
	m := h.monitor
	m.instruments.Fetch.Revoked(m.streams.dropEnded()...) // Their positions are of an earlier session.
	m.instruments.Rebalance.RebalanceEnded(inner.Context())
	m.wantCommits(false)
	s := m.session(inner)
	s.settingUp.Store(true)
	defer s.settingUp.Store(false)
	m.instruments.Fetch.Refresh()
	return m.instruments.Rebalance.Do(inner.Context(), rebalance.Assigned, func(context.Context) error { return h.inner.Setup(m.show(inner, s)) })
}

func (h *handler) Cleanup(inner sarama.ConsumerGroupSession) (err error) {
	m := h.monitor
	s := m.session(inner)
	s.end()
	defer m.endSession(s)
	m.calls.Do(fetch.TopicPartition{}, func() { err = h.inner.Cleanup(m.show(inner, s)) })
	return err
}

func (h *handler) ConsumeClaim(inner sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) (err error) {
	m := h.monitor
	session := m.session(inner)
	s := m.streams.open(fetch.TopicPartition{Topic: claim.Topic(), Partition: claim.Partition()})
	returned := make(chan struct{})
	defer close(returned)
	defer s.end()
	defer m.countLast(s)
	if claim.InitialOffset() < 0 && m.cooperative() {
		m.wantCommits(true)
	}
	defer m.timeDrain(session, claim, returned)()

	if messages := m.follow(s, claim, claim.InitialOffset(), returned); messages != claim.Messages() {
		claim = withMessages(claim, messages)
	}
	m.calls.Do(s.TopicPartition, func() { err = h.inner.ConsumeClaim(m.show(inner, session), claim) })
	return err
}

func (m *Monitor) cooperative() bool {
	rebalancing := m.cfg.Consumer.Group.Rebalance
	return slices.ContainsFunc(append([]sarama.BalanceStrategy{rebalancing.Strategy}, rebalancing.GroupStrategies...),
		func(s sarama.BalanceStrategy) bool {
			return s != nil && s.Name() == "cooperative-sticky" // Older versions of sarama lack the constant.
		})
}

// timeDrain times a cooperative revoke of claim, which has no callback: the
// claim's channels just close. That can be seen only by receiving, which is
// harmless on the channel of errors while sarama sends none on it.
func (m *Monitor) timeDrain(s *session, claim sarama.ConsumerGroupClaim, returned <-chan struct{}) (done func()) {
	source, ok := claim.(sarama.PartitionConsumer)
	if !ok || !m.cooperative() || m.cfg.Consumer.Return.Errors {
		return func() {}
	}
	ctx, closing := s.ctx, source.Errors()
	revoked := sync.OnceValue(func() bool {
		select {
		case <-closing: //nolint:errcheck // It only ever closes.
		default:
			return false
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() != nil {
			return false // The whole session is ending, which is timed already.
		}
		s.draining++
		if s.draining == 1 {
			s.drain = m.instruments.Rebalance.Begin(ctx, rebalance.Revoked)
		}
		return true
	})
	go func() {
		select {
		case <-closing: //nolint:errcheck // It only ever closes.
			revoked()
		case <-returned:
		}
	}()
	return func() {
		if revoked() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.draining--
			if s.draining == 0 {
				s.drain.End()
			}
		}
	}
}
