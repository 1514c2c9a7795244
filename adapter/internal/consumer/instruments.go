// Package consumer holds what the adapters of Kafka consumers share.
package consumer

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// Instruments are all the metrics of one consumer, under one client id.
type Instruments struct {
	Fetch     *fetch.Tracker
	Rebalance *rebalance.Tracker
	Process   *process.Tracker
	Produce   producer.Instruments // empty unless they are from OpenWithProducer
	Messaging *messaging.Client    // for what no tracker sees from beginning to end
	Report    *report.Reporter
	Signs     *signs.Signs
	Wanted    WantedHeaders

	opened  []io.Closer
	release func()
}

// Open starts the metrics of a consumer. The ids are the client's own, which
// options override.
func Open(cfg config.Config, clientID, groupID string, source fetch.Source) (*Instruments, error) {
	return open(cfg, clientID, groupID, source, false)
}

// OpenWithProducer is Open for a client that can produce too.
func OpenWithProducer(cfg config.Config, clientID, groupID string, source fetch.Source) (*Instruments, error) {
	return open(cfg, clientID, groupID, source, true)
}

func open(cfg config.Config, clientID, groupID string, source fetch.Source, produces bool) (_ *Instruments, err error) {
	cfg.ClientID, cfg.GroupID, cfg.MayBeUnused = cmp.Or(cfg.ClientID, clientID), cmp.Or(cfg.GroupID, groupID), true
	// Process is not reserved. An application that has made its own tracker for this
	// consumer needs the consumer to keep its id, and has no use for ours.
	scopes := []identity.Scope{identity.Fetch, identity.Rebalance}
	if produces {
		scopes = append(scopes, identity.Produce)
	}
	cfg, release := instrument.Reserve(cfg, scopes...)
	in := &Instruments{Report: report.New(cfg.ClientID, cfg.GroupID), Wanted: wantedBy(&cfg), release: release}
	if in.Messaging, err = messaging.New(cfg); err != nil {
		in.Close()
		return nil, err
	}
	ok := func(tracker io.Closer) bool {
		if err != nil {
			in.Close()
			return false
		}
		in.opened = append(in.opened, tracker)
		return true
	}
	if in.Rebalance, err = rebalance.NewTracker(cfg); !ok(in.Rebalance) {
		return nil, err
	}
	if in.Process, err = process.NewTracker(cfg); !ok(in.Process) {
		return nil, err
	}
	if produces {
		if in.Produce, err = producer.New(cfg); !ok(in.Produce.Tracker) {
			return nil, err
		}
		in.Signs = in.Produce.Signs
	} else if in.Signs, err = signs.Open(cfg); err != nil {
		in.Close()
		return nil, err
	}
	if in.Fetch, err = fetch.NewTracker(source, cfg); !ok(in.Fetch) {
		return nil, err
	}
	return in, nil
}

// Close ends the metrics. It is idempotent and waits for no broker.
func (in *Instruments) Close() {
	defer in.release()
	var err error
	for _, tracker := range slices.Backward(in.opened) {
		err = errors.Join(err, tracker.Close())
	}
	if in.Signs != nil {
		in.Signs.Close()
	}
	if err != nil {
		in.Report.Error("close", err)
	}
}
