package produce

import (
	"context"
	"errors"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Producer writes records. T is the application's own type for a record. For one
// that gives its outcomes later, use [Tracker.Begin].
type Producer[T any] interface {
	// Produce returns when the record has been written, or has failed for good.
	Produce(ctx context.Context, record T) error

	// Describe says where a record goes. It is called before Produce.
	Describe(record T) Record
}

// Wrapper is a [Producer] that measures another, from any number of goroutines.
// Errors and panics pass through unchanged. Closing it does not close the
// producer, and records still reach it.
type Wrapper[T any] struct {
	*Tracker
	producer Producer[T]
}

// Wrap returns a Producer that calls p, and reports as [NewTracker] does. It opens no connection.
func Wrap[T any](p Producer[T], opts ...otelkafka.Option) (*Wrapper[T], error) {
	if config.IsNil(p) {
		return nil, errors.New("produce: the producer is nil")
	}
	tracker, err := NewTracker(opts...)
	if err != nil {
		return nil, err
	}
	return &Wrapper[T]{tracker, p}, nil
}

// Produce calls and measures the producer's Produce.
func (w *Wrapper[T]) Produce(ctx context.Context, record T) error {
	var described Record
	if err := report.Guard(func() error { described = w.producer.Describe(record); return nil }); err != nil {
		w.set.Report.Error("describe a record", err)
		return w.producer.Produce(ctx, record)
	}
	ctx, send := w.Begin(ctx, described)
	err := report.ErrPanic
	defer func() { send.End(err) }()
	err = w.producer.Produce(ctx, record)
	return err
}

// Describe calls the producer's Describe.
func (w *Wrapper[T]) Describe(record T) Record { return w.producer.Describe(record) }

// Unwrap returns the producer, for the methods it has beyond [Producer].
func (w *Wrapper[T]) Unwrap() Producer[T] { return w.producer }
