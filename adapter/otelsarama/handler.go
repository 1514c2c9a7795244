package otelsarama

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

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

// session times the giving up of a session's partitions.
type session struct {
	inner  sarama.ConsumerGroupSession
	marked atomic.Bool // since the last commit

	// end begins, at its first call, the revoke or loss that Cleanup ends.
	end func() rebalance.Call

	mu       sync.Mutex
	draining int // the claims that a cooperative rebalance waits for
	drain    rebalance.Call
}

// session returns the state of inner, which lasts until its Cleanup.
func (m *Monitor) session(inner sarama.ConsumerGroupSession) *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx := inner.Context()
	s := m.sessions[ctx]
	if s == nil {
		s = &session{inner: inner, end: sync.OnceValue(func() rebalance.Call {
			return m.instruments.Rebalance.Begin(ctx, ending(context.Cause(ctx)))
		})}
		m.sessions[ctx] = s
		// Cleanup comes only after the claims have drained, which is part of the time.
		context.AfterFunc(ctx, func() { s.end() })
	}
	return s
}

// ending tells a loss from a revoke by why the session ended.
func ending(cause error) rebalance.Callback {
	_, refused := errors.AsType[sarama.KError](cause)
	_, unreachable := errors.AsType[*net.OpError](cause)
	lost := refused || unreachable || slices.ContainsFunc(
		[]error{sarama.ErrRebalanceTimedOut, sarama.ErrSessionHeartbeatFailed, sarama.ErrOutOfBrokers, io.EOF},
		func(err error) bool { return errors.Is(cause, err) })
	if lost && !errors.Is(cause, sarama.ErrRebalanceInProgress) {
		return rebalance.Lost
	}
	return rebalance.Revoked
}

func (h *handler) Setup(inner sarama.ConsumerGroupSession) error {
	m := h.monitor
	m.streams.dropEnded()
	m.instruments.Rebalance.RebalanceEnded(inner.Context())
	m.wantCommits(false)
	shown := m.show(inner)
	defer m.instruments.Rebalance.Begin(inner.Context(), rebalance.Assigned).End()
	return h.inner.Setup(shown)
}

func (h *handler) Cleanup(inner sarama.ConsumerGroupSession) error {
	m := h.monitor
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.sessions, inner.Context())
	}()
	defer m.session(inner).end().End()
	return h.inner.Cleanup(m.show(inner))
}

func (h *handler) ConsumeClaim(inner sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	m := h.monitor
	s := m.streams.open(fetch.TopicPartition{Topic: claim.Topic(), Partition: claim.Partition()})
	returned := make(chan struct{})
	defer close(returned)
	defer s.end()
	defer m.countLast(s)
	if claim.InitialOffset() < 0 && m.cooperative() {
		m.wantCommits(true)
	}
	defer m.timeDrain(inner, claim, returned)()

	if messages := m.follow(s, claim, claim.InitialOffset(), returned); messages != claim.Messages() {
		claim = withMessages(claim, messages)
	}
	return h.inner.ConsumeClaim(m.show(inner), claim)
}

func (m *Monitor) cooperative() bool {
	rebalancing := m.cfg.Consumer.Group.Rebalance
	return slices.ContainsFunc(append([]sarama.BalanceStrategy{rebalancing.Strategy}, rebalancing.GroupStrategies...),
		func(s sarama.BalanceStrategy) bool {
			return s != nil && s.Name() == sarama.CooperativeStickyBalanceStrategyName
		})
}

// timeDrain times a cooperative revoke of claim, which has no callback: the
// claim's channels just close. That can be seen only by receiving, which is
// harmless on the channel of errors while sarama sends none on it.
func (m *Monitor) timeDrain(inner sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim, returned <-chan struct{}) (done func()) {
	source, ok := claim.(sarama.PartitionConsumer)
	if !ok || !m.cooperative() || m.cfg.Consumer.Return.Errors {
		return func() {}
	}
	s, ctx, closing := m.session(inner), inner.Context(), source.Errors()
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
		if s.draining++; s.draining == 1 {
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
			if s.draining--; s.draining == 0 {
				s.drain.End()
			}
		}
	}
}
