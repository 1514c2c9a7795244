package otelkafkago

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	produceapi "github.com/segmentio/kafka-go/protocol/produce"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

var errCompletionChanged = errors.New("the writer's Completion was changed after WrapWriter, so its records cannot be counted: set it before")

// Writer is a kafka-go writer that reports metrics until it is closed. Write
// through it, not through the embedded writer.
type Writer struct {
	*kafka.Writer
	instruments producer.Instruments
	sends       producer.Sends
	pending     *pending.Table[highWaterMark]
	tickets     atomic.Int64 // how many have been given out
	completion  uintptr      // the code of ours
}

// WrapWriter reports the records that are sent, failed or pending, and the Produce requests, of a
// writer that has not written yet. It opens no connection of its own. It sets w's Transport, Completion
// and a Balancer of your own to ones that call those it had, so change none of them afterwards.
func WrapWriter(w *kafka.Writer, opts ...otelkafka.Option) (*Writer, error) {
	if w == nil {
		return nil, errors.New("otelkafkago: the writer is nil")
	}
	next, clientID := w.Transport, ""
	if next == nil {
		next = kafka.DefaultTransport
	}
	switch theirs := next.(type) {
	case *watchedTransport:
		return nil, errors.New("otelkafkago: the writer is already wrapped")
	case *kafka.Transport:
		clientID = theirs.ClientID
	}
	table := pending.NewTable[highWaterMark]()
	in, err := producer.Open(clientID, errorCode, table, opts)
	if err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	wrapped, completion := &Writer{Writer: w, instruments: in, pending: table}, w.Completion
	w.Balancer = wrapped.hideTickets(w.Balancer)
	w.Transport = &watchedTransport{next, in.Tracker}
	w.Completion = func(messages []kafka.Message, err error) {
		wrapped.finished(messages, err, false)
		if completion != nil {
			in.Signs.Results.Callback(func() { completion(messages, err) })
		}
	}
	wrapped.completion = codeOf(w.Completion)
	return wrapped, nil
}

func codeOf(completion func([]kafka.Message, error)) uintptr {
	return reflect.ValueOf(completion).Pointer()
}

// call is the context of one WriteMessages, on whose goroutine the writer looks topics up.
type call struct {
	context.Context
	lookUpFailed bool
}

// WriteMessages is [kafka.Writer.WriteMessages].
func (w *Writer) WriteMessages(ctx context.Context, messages ...kafka.Message) (err error) {
	if codeOf(w.Completion) != w.completion { // Each record would be pending for ever.
		w.pending.MarkIncomplete()
		w.instruments.Report.Error("follow sends", errCompletionChanged)
		return w.Writer.WriteMessages(ctx, messages...)
	}
	copies := w.accept(ctx, messages)
	defer copies.release()
	c := &call{Context: ctx}
	err = report.ErrPanic
	// The writer puts all of the messages into batches, or none. Those in a batch have
	// their outcome in Completion, also if the call has given up waiting for it.
	defer func() {
		if err == nil {
			return
		}
		_, perMessage := errors.AsType[kafka.WriteErrors](err)
		if gaveUp := !c.lookUpFailed && errors.Is(err, ctx.Err()); !perMessage && !gaveUp {
			err = withOriginals(err, copies.messages, messages)
			w.finished(copies.messages, err, true)
		}
	}()
	return w.Writer.WriteMessages(c, copies.messages...)
}

// Close closes the writer, and then its metrics.
func (w *Writer) Close() error {
	defer w.instruments.Close()
	return w.Writer.Close()
}

// watchedTransport times Produce requests. It must not read their records, which can be read only once.
type watchedTransport struct {
	next    kafka.RoundTripper
	tracker *produce.Tracker
}

func (t *watchedTransport) RoundTrip(ctx context.Context, addr net.Addr, req protocol.Message) (protocol.Message, error) {
	if c, ok := ctx.(*call); ok {
		resp, err := t.next.RoundTrip(c.Context, addr, req)
		c.lookUpFailed = c.lookUpFailed || err != nil
		return resp, err
	}
	began := time.Now()
	resp, err := t.next.RoundTrip(ctx, addr, req)
	if produced, ok := resp.(*produceapi.Response); ok && produced != nil && err == nil {
		t.tracker.Requested(ctx, time.Since(began))
		t.tracker.Throttled(time.Duration(produced.ThrottleTimeMs) * time.Millisecond)
	}
	return resp, err
}
