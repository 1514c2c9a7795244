// Package producer holds what the adapters of Kafka producers share.
package producer

import (
	"cmp"
	"unsafe"

	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

// ID returns a record's id for a table of pending records: its address, which is only
// ever compared. A record that a client holds is on the heap, and does not move.
func ID[T any](record *T) uint64 { return uint64(uintptr(unsafe.Pointer(record))) }

// Instruments are the metrics of one producer.
type Instruments struct {
	*produce.Tracker
	config.Outcomes
	Messaging *messaging.Client // for the spans, which Outcomes does not make
	Report    *report.Reporter
	Signs     *signs.Signs

	// CarriesOn says that records are to get the pipeline header, which is the adapter's job.
	CarriesOn bool
}

// Open starts the metrics of a producer. clientID is the client's own, which an option overrides.
// errorCode and pending are as in [config.Config].
func Open(clientID string, errorCode func(error) int16, pending config.Pending, opts []otelkafka.Option) (Instruments, error) {
	cfg, err := config.New(opts)
	if err != nil {
		return Instruments{}, err
	}
	cfg.ClientID, cfg.ErrorCode, cfg.Pending = cmp.Or(cfg.ClientID, clientID), errorCode, pending
	cfg, release := instrument.Reserve(cfg, identity.Produce) // Spans have the id with its suffix too.
	defer release()
	return New(cfg)
}

// New is Open for a client whose id has been reserved.
func New(cfg config.Config) (in Instruments, err error) {
	in.Report, in.CarriesOn = report.New(cfg.ClientID, cfg.GroupID), cfg.PipelineLatency
	if in.Messaging, err = messaging.New(cfg); err != nil {
		return Instruments{}, err
	}
	var outcomes config.Outcomes
	cfg.TakeOutcomes = func(calls config.Outcomes) { outcomes = calls }
	if in.Tracker, err = produce.NewTracker(cfg); err != nil {
		return Instruments{}, err
	}
	in.Outcomes = outcomes
	if in.Signs, err = signs.Open(cfg); err != nil {
		in.Close()
		return Instruments{}, err
	}
	return in, nil
}

// Close ends the metrics. It is idempotent.
func (in Instruments) Close() {
	defer in.Signs.Close()
	if err := in.Tracker.Close(); err != nil {
		in.Report.Error("close", err)
	}
}

// BeginTransaction makes the call that begins a transaction, and returns its error.
func (in Instruments) BeginTransaction(begin func() error) error {
	err := in.Signs.Transactions.Do(begin)
	if err == nil {
		in.TransactionBegan()
	}
	return err
}

// EndTransaction makes the call that commits or aborts a transaction, and returns its error.
func (in Instruments) EndTransaction(commit bool, end func() error) error {
	err := in.Signs.Transactions.Do(end)
	if err == nil {
		in.TransactionEnded(commit)
	}
	return err
}
