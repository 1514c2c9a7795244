package otelkafkago

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Reader is a kafka-go reader that reports metrics until it is closed. In a
// group, read through it, not the embedded reader, which does not expose its positions.
type Reader struct {
	*kafka.Reader
	instruments *consumer.Instruments
	cluster     *cluster
	log         *logWatcher
	cfg         kafka.ReaderConfig

	// queue is the embedded reader's channel of fetched messages, of which only the length is read.
	// It is private, so a version of kafka-go may lack it. Every poll is then timed.
	queue reflect.Value

	// built says that the embedded reader is there. A collection can come before it.
	built atomic.Bool

	// soughtTo is the offset of the last seek through us, without a group, until the reader moves on.
	soughtTo atomic.Int64
}

// NewReader is [kafka.NewReader], and reports lag and lead, polls, commits, rebalances and what
// goes through [Reader.Process]. It returns an error where that panics.
//
// Its background look-ups have connections of their own, with the dialer's credentials: one to each
// broker that leads an owned partition, and at most two more, for metadata and the coordinator.
func NewReader(cfg kafka.ReaderConfig, opts ...otelkafka.Option) (*Reader, error) {
	options, err := config.New(opts)
	if err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	if err := cfg.Validate(); err != nil {
		return nil, fmt.Errorf("otelkafkago: cfg: %w", err)
	}
	options.ErrorCode, options.Brokers = errorCode, slices.Clone(cfg.Brokers)
	r := &Reader{cfg: cfg, cluster: newCluster(cfg), log: newLogWatcher()}
	r.soughtTo.Store(kafka.FirstOffset)
	topics := slices.Clone(cfg.GroupTopics)
	if len(topics) == 0 {
		topics = []string{cfg.Topic}
	}
	source := fetch.Source{
		Claims: r.claims, Topics: r.cluster.topics, Offsets: r.cluster.offsets, Peek: r.cluster.peek, Configs: r.cluster.configs,
		Timeout: r.cluster.brokers.Timeout(), ProducerTimestamps: true, PassesMarkers: true, ClusterID: r.cluster.id.Get,
		Subscription: func() ([]string, bool) { return topics, true },
	}
	if cfg.GroupID != "" {
		source.Commits = r.cluster.commits
	}
	if r.instruments, err = consumer.Open(options, r.cluster.clientID, cfg.GroupID, source); err != nil {
		return nil, fmt.Errorf("otelkafkago: %w", err)
	}
	r.instruments.Signs.Add(func(c *verdict.Client, _ time.Time) { c.Consumer.Polls = true })
	r.log.instruments, r.log.commitsLater = r.instruments, cfg.CommitInterval != 0
	if err := report.Guard(func() error { r.Reader = kafka.NewReader(r.log.listenTo(cfg)); return nil }); err != nil {
		r.closeMetrics()
		return nil, fmt.Errorf("otelkafkago: cfg: %w", err)
	}
	if queue := reflect.ValueOf(r.Reader).Elem().FieldByName("msgs"); queue.Kind() == reflect.Chan {
		r.queue = queue
	}
	r.built.Store(true)
	r.instruments.Fetch.Refresh()
	return r, nil
}

func (r *Reader) claims(claims []fetch.Claim) ([]fetch.Claim, bool) {
	if r.cfg.GroupID != "" {
		return r.log.claims(claims)
	}
	return append(claims, r.singleClaim()), true
}

// Config is [kafka.Reader.Config], with the application's own loggers.
func (r *Reader) Config() kafka.ReaderConfig {
	cfg := r.Reader.Config()
	cfg.Logger, cfg.ErrorLogger = r.cfg.Logger, r.cfg.ErrorLogger
	return cfg
}

// FetchMessage is [kafka.Reader.FetchMessage], and samples lag and lead.
func (r *Reader) FetchMessage(ctx context.Context) (message kafka.Message, err error) {
	var poll fetch.Poll
	if r.queue.IsValid() && r.queue.Len() > 0 {
		poll = r.instruments.Fetch.BeginBufferedPoll()
	} else {
		poll = r.instruments.Fetch.BeginPoll()
	}
	if message, err = r.Reader.FetchMessage(ctx); err != nil {
		poll.Fail(unlessClosed(err))
	} else {
		r.endPoll(poll, &message)
	}
	return message, err
}

func (r *Reader) endPoll(poll fetch.Poll, message *kafka.Message) {
	var one [1]fetch.Progress // It is filled in place, since a copy shows in each record's cost.
	progress := &one[0]
	progress.Topic, progress.Partition, progress.Records, progress.Bytes = message.Topic, int32(message.Partition), 1, sizeOf(message)
	if r.cfg.GroupID == "" || r.log.delivered(progress.TopicPartition, message.Offset+1) {
		progress.First, progress.Position, progress.Timestamp = fetch.At(message.Offset), fetch.At(message.Offset+1), message.Time
		// Under read_committed the end is the last stable offset, which kafka-go does not show.
		if r.cfg.IsolationLevel != kafka.ReadCommitted {
			progress.End = fetch.At(message.HighWaterMark)
		}
	}
	poll.End(one[:]...)
}

// unlessClosed returns nil for the error with which a reader says that it has been closed.
func unlessClosed(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func sizeOf(m *kafka.Message) int {
	bytes := len(m.Key) + len(m.Value)
	for i := range m.Headers {
		bytes += len(m.Headers[i].Key) + len(m.Headers[i].Value)
	}
	return bytes
}

// CommitMessages is [kafka.Reader.CommitMessages], and times a commit that it waits for.
func (r *Reader) CommitMessages(ctx context.Context, messages ...kafka.Message) error {
	if r.cfg.CommitInterval != 0 || len(messages) == 0 || r.cfg.GroupID == "" {
		return r.Reader.CommitMessages(ctx, messages...)
	}
	operation, began := r.instruments.Messaging.Commit(ctx), time.Now()
	err := r.instruments.Signs.Commits.Do(func() error { return r.Reader.CommitMessages(ctx, messages...) })
	operation.End(err)
	if err == nil { // A failure includes the pauses between retries.
		r.instruments.Rebalance.Committed(ctx, time.Since(began))
		r.instruments.Rebalance.CommitEnded(nil)
	} else if !errors.Is(err, ctx.Err()) && !errors.Is(err, io.ErrClosedPipe) { // Those two leave the outcome open.
		r.instruments.Rebalance.CommitEnded(err)
	}
	return err
}

// ReadMessage is [kafka.Reader.ReadMessage], and samples lag and lead.
func (r *Reader) ReadMessage(ctx context.Context) (kafka.Message, error) {
	// The embedded ReadMessage would hide a message whose commit fails.
	message, err := r.FetchMessage(ctx)
	if err != nil {
		return kafka.Message{}, fmt.Errorf("fetching message: %w", err)
	}
	if r.cfg.GroupID == "" {
		return message, nil
	}
	if err := r.CommitMessages(ctx, message); err != nil {
		return kafka.Message{}, fmt.Errorf("committing message: %w", err)
	}
	return message, nil
}

// Close closes the reader, and then its metrics.
func (r *Reader) Close() error {
	r.instruments.Fetch.Settle()
	defer r.closeMetrics()
	return r.Reader.Close()
}

func (r *Reader) closeMetrics() {
	r.instruments.Close()
	r.cluster.brokers.Close()
}
