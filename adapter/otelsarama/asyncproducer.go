package otelsarama

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// NewAsyncProducer is [sarama.NewAsyncProducer], and reports the records that are sent, failed or
// pending, and transactions, until it has closed. It opens no connection of its own. It does not
// change cfg, and returns only the results that cfg asks for.
//
// If the Metadata of a message is a [context.Context], it has the parent of that message's span, and
// the first timestamp that it carries on with [otelkafka.WithPipelineLatency].
func NewAsyncProducer(addrs []string, cfg *sarama.Config, opts ...otelkafka.Option) (sarama.AsyncProducer, error) {
	if cfg == nil {
		cfg = sarama.NewConfig()
	}
	return buildAsyncProducer(*cfg, opts, func(own *sarama.Config) (sarama.AsyncProducer, error) { return sarama.NewAsyncProducer(addrs, own) })
}

// NewAsyncProducerFromClient is [sarama.NewAsyncProducerFromClient], and reports as
// [NewAsyncProducer] does. It opens no connection of its own.
func NewAsyncProducerFromClient(client sarama.Client, opts ...otelkafka.Option) (sarama.AsyncProducer, error) {
	if config.IsNil(client) {
		return nil, errors.New("otelsarama: the client is nil")
	}
	return buildAsyncProducer(*client.Config(), opts, func(own *sarama.Config) (sarama.AsyncProducer, error) {
		return sarama.NewAsyncProducerFromClient(reconfigured{client, own})
	})
}

// reconfigured gives a producer other settings than its client has.
type reconfigured struct {
	sarama.Client
	cfg *sarama.Config
}

func (c reconfigured) Config() *sarama.Config { return c.cfg }

// asyncProducer leaves the input to sarama, so that a message is in the transaction,
// or ahead of the close, that follows it. Its results pass through unbuffered channels, as sarama's do.
type asyncProducer struct {
	sarama.AsyncProducer
	instruments producer.Instruments
	sends       *sends

	wantsSuccesses, wantsErrors bool
	successes                   chan *sarama.ProducerMessage
	errors                      chan *sarama.ProducerError
	successOffer, errorOffer    signs.Handover
	successReader, errorReader  stack.Caller

	// A receive from one of these waits until that relay holds no result. They are nil without transactions.
	successesIdle, errorsIdle chan struct{}
}

func buildAsyncProducer(cfg sarama.Config, opts []otelkafka.Option, build func(*sarama.Config) (sarama.AsyncProducer, error)) (sarama.AsyncProducer, error) {
	sends, err := openSends(&cfg, opts)
	if err != nil {
		return nil, fmt.Errorf("otelsarama: %w", err)
	}
	in, first := sends.instruments, newFirstSends(sends)
	p := &asyncProducer{
		instruments: in, sends: sends, wantsSuccesses: cfg.Producer.Return.Successes, wantsErrors: cfg.Producer.Return.Errors,
		successes: make(chan *sarama.ProducerMessage), errors: make(chan *sarama.ProducerError),
	}
	if cfg.Producer.Transaction.ID != "" {
		p.successesIdle, p.errorsIdle = make(chan struct{}), make(chan struct{})
	}
	cfg.Producer.Return.Successes, cfg.Producer.Return.Errors = true, true
	cfg.Producer.Interceptors = slices.Concat([]sarama.ProducerInterceptor{first}, cfg.Producer.Interceptors)
	if sends.usesContext() {
		cfg.Producer.Interceptors = append(cfg.Producer.Interceptors, sendBeginner{first})
	}
	if p.AsyncProducer, err = build(&cfg); err != nil {
		in.Close()
		return nil, err
	}
	in.Signs.Add(func(c *verdict.Client, now time.Time) {
		signs.NoteUnread(c, verdict.Earliest(p.successOffer.Since(now), p.errorOffer.Since(now)))
	})
	in.Signs.Explain(p.explain)
	go p.relayResults()
	return p, nil
}

// relayResults closes the channels when sarama does: after the application has taken the last result of both.
func (p *asyncProducer) relayResults() {
	defer close(p.successes)
	defer close(p.errors)
	defer p.instruments.Close()
	var failures sync.WaitGroup
	defer failures.Wait()
	failures.Go(p.relayErrors)
	for m := range results(p.AsyncProducer.Successes(), p.successesIdle) {
		p.sends.finished(m, nil)
		if p.wantsSuccesses {
			p.successOffer.Begin()
			p.successes <- m
			p.successOffer.End()
		}
	}
}

func (p *asyncProducer) relayErrors() {
	for failure := range results(p.AsyncProducer.Errors(), p.errorsIdle) {
		p.sends.finished(failure.Msg, failure.Err)
		if p.wantsErrors {
			p.errorOffer.Begin()
			p.errors <- failure
			p.errorOffer.End()
		} else {
			sarama.Logger.Println(failure) // as sarama would have
		}
	}
}

// results yields what comes from one of sarama's channels. If idle is not nil, it
// offers a send on that between two results, and closes it after the last.
func results[T *sarama.ProducerMessage | *sarama.ProducerError](from <-chan T, idle chan<- struct{}) iter.Seq[T] {
	return func(yield func(T) bool) {
		if idle == nil { // A plain receive costs less than a select.
			for result := range from {
				if !yield(result) {
					return
				}
			}
			return
		}
		defer close(idle)
		for {
			select {
			case result, open := <-from:
				if !open || !yield(result) {
					return
				}
			case idle <- struct{}{}:
			}
		}
	}
}

func (p *asyncProducer) Successes() <-chan *sarama.ProducerMessage {
	p.successReader.Note(0)
	return p.successes
}

func (p *asyncProducer) Errors() <-chan *sarama.ProducerError {
	p.errorReader.Note(0)
	return p.errors
}

// explain adds how to find the code that has stopped taking results.
func (p *asyncProducer) explain(problem *verdict.Problem, leads *journal.Leads) {
	switch {
	case !problem.HoldsProducer:
	case p.successOffer.Holding():
		leads.Clue = p.successReader.Reading("that called Successes")
	default:
		leads.Clue = p.errorReader.Reading("that called Errors")
	}
}

func (p *asyncProducer) BeginTxn() error {
	return p.instruments.BeginTransaction(p.AsyncProducer.BeginTxn)
}
func (p *asyncProducer) CommitTxn() error { return p.end(true, p.AsyncProducer.CommitTxn) }
func (p *asyncProducer) AbortTxn() error  { return p.end(false, p.AsyncProducer.AbortTxn) }

// end waits, as sarama does whatever the outcome, until the application has taken the transaction's results.
func (p *asyncProducer) end(commit bool, end func() error) error {
	err := p.instruments.EndTransaction(commit, end)
	if p.successesIdle != nil {
		<-p.successesIdle
		<-p.errorsIdle
	}
	return err
}

// Close takes the results from our channels, where sarama's own would compete with the relay.
func (p *asyncProducer) Close() error {
	p.AsyncClose()
	var failures sarama.ProducerErrors
	for {
		select {
		case <-p.successes:
		case failure, open := <-p.errors:
			switch {
			case open:
				failures = append(failures, failure)
			case len(failures) > 0:
				return failures
			default:
				return nil
			}
		}
	}
}
