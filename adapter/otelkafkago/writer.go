package otelkafkago

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	produceapi "github.com/segmentio/kafka-go/protocol/produce"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

// Writer is a kafka-go writer that reports metrics until it is closed. Write
// through it, not through the embedded writer.
type Writer struct {
	*kafka.Writer
	instruments producer.Instruments
	sends       producer.Sends[kafka.Header]
}

// WrapWriter reports the records that are sent, failed or pending, and the Produce requests, of a
// writer that has not written yet. It opens no connection of its own. It sets w's Transport and
// Completion to ones that call those it had, so change neither afterwards.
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
	in, err := producer.Open(clientID, errorCode, opts)
	if err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	wrapped, completion := &Writer{Writer: w, instruments: in}, w.Completion
	w.Transport = &watchedTransport{next, in.Tracker}
	w.Completion = func(messages []kafka.Message, err error) {
		wrapped.finished(messages, err)
		if completion != nil {
			in.Signs.Results.Callback(func() { completion(messages, err) })
		}
	}
	return wrapped, nil
}

// idOf goes by a message's bytes, which the writer's copy of it shares.
func idOf(m *kafka.Message) (id uintptr) {
	if len(m.Key) > 0 {
		id = producer.ID(&m.Key[0]) << 16
	}
	if len(m.Value) > 0 {
		id ^= producer.ID(&m.Value[0])
	}
	return id
}

func (w *Writer) finished(messages []kafka.Message, err error) {
	for i := range messages {
		m := &messages[i]
		w.endSend(m, err)
		w.instruments.Finished(idOf(m), cmp.Or(m.Topic, w.Topic), sizeOf(m), err)
	}
}

// call is the context of one WriteMessages, on whose goroutine the writer looks topics up.
type call struct {
	context.Context
	lookUpFailed bool
}

// WriteMessages is [kafka.Writer.WriteMessages].
func (w *Writer) WriteMessages(ctx context.Context, messages ...kafka.Message) error {
	if w.instruments.Messaging != nil {
		messages = w.beginSends(ctx, messages)
	}
	for i := range messages {
		w.instruments.Accepted(idOf(&messages[i]))
	}
	c, err := &call{Context: ctx}, report.ErrPanic
	// The writer puts all of the messages into batches, or none. Those in a batch have
	// their outcome in Completion, also if the call has given up waiting for it.
	defer func() {
		if err == nil {
			return
		}
		_, perMessage := errors.AsType[kafka.WriteErrors](err)
		if gaveUp := !c.lookUpFailed && errors.Is(err, ctx.Err()); !perMessage && !gaveUp {
			w.finished(messages, err)
		}
	}()
	err = w.Writer.WriteMessages(c, messages...)
	return err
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
