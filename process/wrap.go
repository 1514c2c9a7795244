package process

import (
	"context"
	"errors"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Handler works on records. T is the application's own type for a record.
type Handler[T any] interface {
	// Handle works on one record.
	Handle(ctx context.Context, record T) error

	// Describe says where a record is from. It is called before Handle.
	Describe(record T) Record
}

// Wrapper is a [Handler] that measures another, from any number of goroutines.
// Errors and panics pass through unchanged. Closing it does not close the
// handler, and records still reach it.
type Wrapper[T any] struct {
	*Tracker
	handler Handler[T]
}

// Wrap returns a Handler that calls h, and reports as [NewTracker] does. It opens no connection.
func Wrap[T any](h Handler[T], opts ...otelkafka.Option) (*Wrapper[T], error) {
	if config.IsNil(h) {
		return nil, errors.New("process: the handler is nil")
	}
	tracker, err := NewTracker(opts...)
	if err != nil {
		return nil, err
	}
	return &Wrapper[T]{tracker, h}, nil
}

// Handle calls and measures the handler's Handle.
func (w *Wrapper[T]) Handle(ctx context.Context, record T) error {
	var described Record
	if err := report.Guard(func() error { described = w.handler.Describe(record); return nil }); err != nil {
		w.set.Report.Error("describe a record", err)
		return w.handler.Handle(ctx, record)
	}
	return w.Do(ctx, described, func(ctx context.Context) error { return w.handler.Handle(ctx, record) })
}

// Describe calls the handler's Describe.
func (w *Wrapper[T]) Describe(record T) Record { return w.handler.Describe(record) }

// Unwrap returns the handler, for the methods it has beyond [Handler].
func (w *Wrapper[T]) Unwrap() Handler[T] { return w.handler }
