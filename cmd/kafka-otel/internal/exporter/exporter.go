// Package exporter gives kafka_exporter's metrics, under its names and labels and with its meanings.
//
// That program asks the brokers during each scrape, and leaves out what they do not answer. Here a scrape has the
// answers of the latest round, and leaves out those that have grown old. docs/exporter.md lists what else differs.
//
// To each round of the lag watcher it adds one Metadata request for all topics, and two ListOffsets to each broker.
// kafka_consumergroup_lag is the plain difference of two offsets, as in kafka_exporter: it counts transaction markers
// and deleted records, and is negative for a commit past the end.
package exporter

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/scrape"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

const (
	// An answer is old after this many rounds, and no sooner than a slow broker may take for a few.
	oldRounds    = 3
	shortestLife = 30 * time.Second

	// startPatience is for how long after the start a scrape waits for the first round. Half of that would show as a dip in every sum.
	startPatience = 5 * time.Second
)

// Exporter takes the groups from a lag watcher, and asks about the topics itself, since that knows only those that groups read.
type Exporter struct {
	config       config.Config
	maxAge       time.Duration
	onlyAssigned bool
	topics       *topics
	started      <-chan struct{}
	stop         context.CancelFunc
}

// Start takes the options with which lag was made. onlyAssigned leaves out the commits of partitions that no member has.
func Start(client *kgo.Client, lag *grouplag.Watcher, onlyAssigned bool, opts []otelkafka.Option) (*Exporter, error) {
	cfg, err := config.New(opts)
	if err != nil {
		return nil, err
	}
	filter, err := cfg.Topics.Compile("topics")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	starting, started := context.WithTimeout(ctx, startPatience)
	e := &Exporter{
		config: cfg, maxAge: max(oldRounds*cfg.RefreshInterval, shortestLife), onlyAssigned: onlyAssigned,
		topics: newTopics(ctx, client, filter, cfg.RefreshInterval), started: starting.Done(), stop: stop,
	}
	go func() {
		defer started()
		e.topics.round()
		_ = lag.Wait(starting) // The watcher reports its own errors.
	}()
	go e.topics.repeat(ctx, cfg.RefreshInterval)
	return e, nil
}

// Close ends the rounds.
func (e *Exporter) Close() { e.stop() }

// AddTo adds the metrics to a page.
func (e *Exporter) AddTo(page *scrape.Page) {
	<-e.started
	p := labelled{page, e.config.Attributes}
	e.topics.addTo(p, time.Now().Add(-e.maxAge))
	e.addGroups(p)
}

// labelled is a page, and the user's labels for every series.
type labelled struct {
	*scrape.Page
	own []attribute.KeyValue
}

func (p labelled) labels(tags ...attribute.KeyValue) *scrape.Labels {
	return p.Labels(slices.Concat(p.own, tags)...)
}
