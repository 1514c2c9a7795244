// Package rebalance reports how long a rebalance listener's callbacks take
// (KIP-1216), for how long one has been running, and how long whole rebalances
// and commits take.
//
// [Wrap] goes around an application's own listener. [Tracker] is the same
// measurement for callbacks of any other shape, and is what the adapters use.
package rebalance

import (
	"context"
	"errors"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Listener is told when tasks change hands. T is the application's own type
// for a set of tasks or partitions.
type Listener[T any] interface {
	OnTasksAssigned(ctx context.Context, tasks T) error
	OnTasksRevoked(ctx context.Context, tasks T) error
	OnTasksLost(ctx context.Context, tasks T) error
}

// Wrapper is a [Listener] that times another. Arguments, errors and panics
// pass through unchanged, except that the context gains the callback's span if there
// are spans. Closing it does not close the listener, and callbacks still reach it.
type Wrapper[T any] struct {
	*Tracker
	listener Listener[T]
}

// Wrap returns a Listener that calls l, and reports as [NewTracker] does. It opens no connection.
func Wrap[T any](l Listener[T], opts ...otelkafka.Option) (*Wrapper[T], error) {
	if config.IsNil(l) {
		return nil, errors.New("rebalance: the listener is nil")
	}
	tracker, err := NewTracker(opts...)
	if err != nil {
		return nil, err
	}
	return &Wrapper[T]{tracker, l}, nil
}

// OnTasksAssigned calls and times the listener's OnTasksAssigned.
func (w *Wrapper[T]) OnTasksAssigned(ctx context.Context, tasks T) error {
	return w.Do(ctx, Assigned, func(ctx context.Context) error { return w.listener.OnTasksAssigned(ctx, tasks) })
}

// OnTasksRevoked calls and times the listener's OnTasksRevoked.
func (w *Wrapper[T]) OnTasksRevoked(ctx context.Context, tasks T) error {
	return w.Do(ctx, Revoked, func(ctx context.Context) error { return w.listener.OnTasksRevoked(ctx, tasks) })
}

// OnTasksLost calls and times the listener's OnTasksLost.
func (w *Wrapper[T]) OnTasksLost(ctx context.Context, tasks T) error {
	return w.Do(ctx, Lost, func(ctx context.Context) error { return w.listener.OnTasksLost(ctx, tasks) })
}

// Unwrap returns the listener, for the methods it has beyond [Listener].
func (w *Wrapper[T]) Unwrap() Listener[T] { return w.listener }
