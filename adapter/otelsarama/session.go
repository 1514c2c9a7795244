package otelsarama

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/rebalance"
)

// session is one generation of one member, from its Setup to its Cleanup.
type session struct {
	inner     sarama.ConsumerGroupSession
	ctx       context.Context
	marked    atomic.Bool // since the last commit
	settingUp atomic.Bool // the application's Setup runs

	// end begins, at its first call, the revoke or loss that Cleanup ends.
	end func() rebalance.Call

	mu       sync.Mutex
	draining int // the claims that a cooperative rebalance waits for
	drain    rebalance.Call
}

// is reports whether other stands for this session. Another wrapper may hand us
// a new value, with a newly derived context, at each call. A member has one
// session at a time.
func (s *session) is(other sarama.ConsumerGroupSession) bool {
	if s.ctx.Done() == other.Context().Done() {
		return true
	}
	member := other.MemberID()
	return member != "" && member == s.inner.MemberID()
}

// session returns the state of inner, and begins it if need be.
func (m *Monitor) session(inner sarama.ConsumerGroupSession) *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.sessions, func(s *session) bool { return s.is(inner) }); i >= 0 {
		return m.sessions[i]
	}
	ctx := inner.Context()
	s := &session{inner: inner, ctx: ctx, end: sync.OnceValue(func() rebalance.Call {
		return m.instruments.Rebalance.Begin(ctx, ending(context.Cause(ctx)))
	})}
	m.sessions = append(m.sessions, s)
	// Cleanup comes only after the claims have drained, which is part of the time.
	context.AfterFunc(ctx, func() { s.end() })
	return s
}

// endSession ends the revoke or loss of a session, and forgets it.
func (m *Monitor) endSession(s *session) {
	s.end().End()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sessions = slices.DeleteFunc(m.sessions, func(other *session) bool { return other == s })
}

// lossTexts begin the errors ErrRebalanceTimedOut and ErrSessionHeartbeatFailed,
// which older versions of sarama lack, so that they cannot be named here.
var lossTexts = []string{"kafka: ConsumeClaim did not exit within", "kafka: heartbeat loop failed"}

// ending tells a loss from a revoke by why the session ended. Older versions
// of sarama give no cause, so there every end is a revoke.
func ending(cause error) rebalance.Callback {
	_, refused := errors.AsType[sarama.KError](cause)
	_, unreachable := errors.AsType[*net.OpError](cause)
	lost := refused || unreachable || errors.Is(cause, sarama.ErrOutOfBrokers) || errors.Is(cause, io.EOF) ||
		cause != nil && slices.ContainsFunc(lossTexts, func(text string) bool { return strings.Contains(cause.Error(), text) })
	if lost && !errors.Is(cause, sarama.ErrRebalanceInProgress) {
		return rebalance.Lost
	}
	return rebalance.Revoked
}
