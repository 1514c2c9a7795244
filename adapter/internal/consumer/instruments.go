// Package consumer holds what the adapters of Kafka consumers share.
package consumer

import (
	"cmp"
	"errors"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// Instruments are all the metrics of one consumer, under one client id.
type Instruments struct {
	Fetch     *fetch.Tracker
	Rebalance *rebalance.Tracker
	Report    *report.Reporter

	release func()
}

// Open starts the metrics of a consumer. The ids are the client's own, which
// options override.
func Open(cfg config.Config, clientID, groupID string, source fetch.Source) (*Instruments, error) {
	cfg.ClientID, cfg.GroupID = cmp.Or(cfg.ClientID, clientID), cmp.Or(cfg.GroupID, groupID)
	cfg, release := identity.Reserve(cfg, identity.Fetch, identity.Rebalance)
	recorder, err := rebalance.NewTracker(cfg)
	if err != nil {
		release()
		return nil, err
	}
	tracker, err := fetch.NewTracker(source, cfg)
	if err != nil {
		defer release()
		return nil, errors.Join(err, recorder.Close())
	}
	return &Instruments{tracker, recorder, report.New(cfg.ClientID, cfg.GroupID), release}, nil
}

// Close ends the metrics. It is idempotent and waits for no broker.
func (in *Instruments) Close() {
	defer in.release()
	if err := errors.Join(in.Fetch.Close(), in.Rebalance.Close()); err != nil {
		in.Report.Error("close", err)
	}
}
