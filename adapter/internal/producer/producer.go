// Package producer holds what the adapters of Kafka producers share.
package producer

import (
	"cmp"
	"unsafe"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/produce"
)

// ID returns a record's id for [produce.Tracker.Accepted]: its address, which is only
// ever compared. A record that a client holds is on the heap, and does not move.
func ID[T any](record *T) uintptr { return uintptr(unsafe.Pointer(record)) }

// Instruments are the metrics of one producer.
type Instruments struct {
	*produce.Tracker
	Report *report.Reporter
}

// Open starts the metrics of a producer. clientID is the client's own, which an option overrides.
func Open(clientID string, opts []otelkafka.Option) (Instruments, error) {
	cfg, err := config.New(opts)
	if err != nil {
		return Instruments{}, err
	}
	cfg.ClientID = cmp.Or(cfg.ClientID, clientID)
	tracker, err := produce.NewTracker(cfg)
	return Instruments{tracker, report.New(cfg.Client(), cfg.GroupID)}, err
}

// Close ends the metrics. It is idempotent.
func (in Instruments) Close() {
	if err := in.Tracker.Close(); err != nil {
		in.Report.Error("close", err)
	}
}

// Began takes the result of the call that begins a transaction, and returns it.
func (in Instruments) Began(err error) error {
	if err == nil {
		in.TransactionBegan()
	}
	return err
}

// Ended takes the result of the call that commits or aborts a transaction, and returns it.
func (in Instruments) Ended(committed bool, err error) error {
	if err == nil {
		in.TransactionEnded(committed)
	}
	return err
}
