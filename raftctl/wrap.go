package raftctl

import (
	"context"
	"errors"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Handler handles a controller's events, one at a time. T is the application's
// own type for an event.
type Handler[T any] interface {
	Handle(ctx context.Context, event T) error

	// Enqueued returns when event was put on the queue, or the zero time.
	Enqueued(event T) time.Time
}

// Wrapper is a [Handler] that times another. Events, errors and panics pass
// through unchanged. Closing it does not close the handler.
type Wrapper[T any] struct {
	*Loop
	handler Handler[T]
}

// Wrap returns a Handler that calls h, and reports as [NewLoop] does. It opens no connection.
func Wrap[T any](h Handler[T], opts ...otelkafka.Option) (*Wrapper[T], error) {
	if config.IsNil(h) {
		return nil, errors.New("raftctl: the handler is nil")
	}
	loop, err := NewLoop(opts...)
	if err != nil {
		return nil, err
	}
	return &Wrapper[T]{loop, h}, nil
}

// Handle calls and times the handler's Handle.
func (w *Wrapper[T]) Handle(ctx context.Context, event T) error {
	defer w.Begin(ctx, w.handler.Enqueued(event)).End()
	return w.handler.Handle(ctx, event)
}

// Enqueued calls the handler's Enqueued.
func (w *Wrapper[T]) Enqueued(event T) time.Time { return w.handler.Enqueued(event) }

// Unwrap returns the handler, for the methods it has beyond [Handler].
func (w *Wrapper[T]) Unwrap() Handler[T] { return w.handler }
