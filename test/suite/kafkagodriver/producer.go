package kafkagodriver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/otelkafkago"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

type writer struct {
	inner interface {
		WriteMessages(ctx context.Context, messages ...kafka.Message) error
		Close() error
	}
	transport *kafka.Transport
	cfg       suite.ProducerConfig
	reporting sync.Mutex // Each partition has a goroutine of its own.
}

func openWriter(async bool) func(cfg suite.ProducerConfig) (suite.Producer, error) {
	return func(cfg suite.ProducerConfig) (_ suite.Producer, err error) {
		w := &writer{transport: new(kafka.Transport), cfg: cfg}
		plain := &kafka.Writer{
			Addr: kafka.TCP(cfg.Brokers...), Transport: w.transport, Async: async, RequiredAcks: kafka.RequireAll,
			BatchBytes: suite.MaxRecordBytes,
			Balancer:   kafka.BalancerFunc(func(m kafka.Message, _ ...int) int { return int(m.WriterData.(suite.Output).Partition) }),
		}
		if cfg.Host != nil {
			w.transport.Dial = cfg.Host.Dial
		} else {
			plain.BatchTimeout, plain.WriteBackoffMin, plain.WriteBackoffMax = time.Millisecond, time.Millisecond, 10*time.Millisecond
		}
		if cfg.OnResult != nil {
			plain.Completion = w.report
		}
		if cfg.NoAcks {
			plain.RequiredAcks = kafka.RequireNone
		}
		if cfg.SmallBuffers {
			plain.BatchSize = 10
		}
		if w.inner = plain; !cfg.Plain {
			w.inner, err = otelkafkago.WrapWriter(plain, cfg.Options...)
		}
		return w, err
	}
}

func (w *writer) report(messages []kafka.Message, err error) {
	w.reporting.Lock()
	defer w.reporting.Unlock()
	for _, m := range messages {
		o := m.WriterData.(suite.Output)
		if o.Message != nil { // The writer's copy is the one with a trace header.
			*suite.MessageFor(o, &m) = m
		}
		w.cfg.Report(o.Tag, m.Offset, err)
	}
}

func (w *writer) Send(outputs ...suite.Output) {
	messages := make([]kafka.Message, len(outputs))
	for i, o := range outputs {
		messages[i] = kafka.Message{Topic: o.Topic, Key: []byte("k"), Value: o.Value, Headers: suite.HeadersOf[kafka.Header](o), WriterData: o}
		messages[i] = *suite.MessageFor(o, &messages[i])
	}
	err := w.inner.WriteMessages(outputs[0].Context(), messages...)
	if _, completed := errors.AsType[kafka.WriteErrors](err); err != nil && !completed {
		w.report(messages, err)
	}
}

func (w *writer) Close() string {
	defer w.transport.CloseIdleConnections()
	return fmt.Sprint(w.inner.Close())
}
