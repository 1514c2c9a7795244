package oteletcdraft

import (
	"context"
	"sync"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/raftctl"
)

// Loop measures a Ready loop. It is safe for concurrent use.
type Loop struct {
	loop *raftctl.Loop

	mu     sync.Mutex
	status raftctl.Status
	leader uint64 // now, or raft.None

	// counted is the last leader that was counted, with its term. A follower
	// that loses touch has no leader for a while, and then the same one again.
	counted struct{ leader, term uint64 }
}

// NewLoop returns a Loop that reports how busy it is, its events' times, and the node's role, term
// and indexes. It opens no connection. Close it when the node stops, or it goes on reporting the
// node's last role.
func NewLoop(opts ...otelkafka.Option) (*Loop, error) {
	loop, err := raftctl.NewLoop(opts...)
	if err != nil {
		return nil, err
	}
	l := &Loop{loop: loop}
	loop.Follow(func() raftctl.Status {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.status
	})
	return l, nil
}

// BeginReady marks the start of handling ready, and reads the node's role,
// term and commit index from it. End the event after Advance.
func (l *Loop) BeginReady(ctx context.Context, ready raft.Ready) raftctl.Event {
	event := l.loop.Begin(ctx, time.Time{}) // A Ready does not say how long it has waited.
	l.mu.Lock()
	defer l.mu.Unlock()
	if soft := ready.SoftState; soft != nil {
		l.leader, l.status.Active = soft.Lead, soft.RaftState == raft.StateLeader
	}
	if hard := ready.HardState; !raft.IsEmptyHardState(hard) {
		l.status.Epoch, l.status.Committed = number(hard.Term), number(hard.Commit)
	}
	if l.leader != raft.None && (l.leader != l.counted.leader || l.status.Epoch != l.counted.term) {
		l.counted.leader, l.counted.term = l.leader, l.status.Epoch
		l.loop.LeaderChanged()
	}
	return event
}

// number reads a field of a raft message, which is a pointer since raft 3.7.
func number[F uint64 | *uint64](field F) uint64 {
	if pointer, _ := any(field).(*uint64); pointer != nil {
		return *pointer
	}
	n, _ := any(field).(uint64)
	return n
}

// Begin marks the start of any other work on the loop, such as a tick or a
// proposal. Pass the zero time if it is not known when the work was enqueued.
func (l *Loop) Begin(ctx context.Context, enqueued time.Time) raftctl.Event {
	return l.loop.Begin(ctx, enqueued)
}

// Applied records the index of the last entry or snapshot that the
// application has applied, on whichever goroutine.
func (l *Loop) Applied(index uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Applied = index
}

// Close ends the gauges. It may be called more than once, from any goroutine.
func (l *Loop) Close() error { return l.loop.Close() }
