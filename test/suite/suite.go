// Package suite is the one set of cases that every Kafka adapter must pass,
// on kfake and on a real broker. An adapter plugs in as an [Adapter].
//
// The producers' cases named "same behaviour" run with a plain and a wrapped client, and compare the two.
package suite

import (
	"cmp"
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/simnet"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Protocol is a way to rebalance.
type Protocol string

// The protocols.
const (
	Eager       Protocol = "eager"
	Cooperative Protocol = "cooperative"
	KIP848      Protocol = "KIP-848"
)

// Feature is something that not every client has.
type Feature string

// The features.
const (
	Pause         Feature = "pause"
	Seek          Feature = "seek"
	Callbacks     Feature = "callbacks"
	ResetToEnd    Feature = "a reset to the end"
	SkipsAborted  Feature = "skipping aborted records"
	LostCallback  Feature = "telling a loss from a revoke"
	NewTopicID    Feature = "surviving a topic that is made again"
	Polls         Feature = "a loop that polls"
	CommitErrors  Feature = "telling why a commit has failed"
	CloseUnpolled Feature = "closing with an assignment that no poll has served"
)

// Config describes a group consumer.
type Config struct {
	Brokers       []string
	Host          *simnet.Host // nil for the real network
	Security      *Security
	ClientID      string // the default if empty
	Group         string
	Topics        []string
	Protocol      Protocol
	ReadCommitted bool

	// AtEnd makes it start at, and reset to, the log's end instead of its start.
	AtEnd bool

	// Token, if set, gives the OAuth token that is valid now.
	Token func() string

	// AutoCommit turns automatic commits on, at an interval that no test reaches.
	AutoCommit bool

	// CommitOften makes that interval one refresh.
	CommitOften bool

	// OnCallback, if set, is called from each of the client's rebalance
	// callbacks, with "assigned", "revoked" or "lost".
	OnCallback func(kind string, partitions int)

	// AfterConsume, if set, is called each time that sarama's Consume has returned, before it is called again.
	AfterConsume func()

	// Attentive says that the application never stalls, so the group need not
	// wait for a member longer than [SessionTimeout].
	Attentive bool

	// Session and MaxPollInterval, if set, replace the suite's own timeouts. Only confluent has the second.
	Session, MaxPollInterval time.Duration

	// SmallFetches has franz-go and confluent fetch a kilobyte of each partition at a time, so that the partitions take turns.
	SmallFetches bool

	// OnlyCommitAt says that handing a record over must not mark it for the next commit.
	OnlyCommitAt bool

	// Unhurried keeps the client's own intervals and timeouts, which the suite otherwise
	// shortens, and gives the session [LongSession]. The fake clock needs neither.
	Unhurried bool

	// Plain asks for the client without the adapter.
	Plain   bool
	Options []otelkafka.Option
}

// CommitInterval is the time between automatic commits.
func (c Config) CommitInterval() time.Duration {
	if c.CommitOften {
		return Refresh()
	}
	return time.Hour
}

// SessionTimeout is that of a consumer that is not unhurried.
func (c Config) SessionTimeout() time.Duration { return cmp.Or(c.Session, SessionTimeout) }

// Security is TLS, and SCRAM-SHA-256 credentials.
type Security struct {
	Certificate    testkit.Certificate
	User, Password string
}

// Record is a record that the application was handed.
type Record struct {
	fetch.TopicPartition
	Offset    int64
	Timestamp time.Time
	Headers   []Header
}

// Consumer is an application that does only what it is told.
type Consumer interface {
	// Poll hands over up to limit records. It may return none.
	Poll(ctx context.Context, limit int) []Record

	// Attend lets the client take part in a rebalance without handing over records.
	Attend()

	// Commit commits what was handed over since the last Commit.
	Commit(ctx context.Context) error

	// CommitAt commits one offset, whatever was handed over.
	CommitAt(ctx context.Context, tp fetch.TopicPartition, offset int64) error

	// Process calls the adapter's Process for one record, and its ProcessBatch for any other number.
	Process(ctx context.Context, records []Record, handle func() error) error

	// ProcessIn is Process for a handler that needs its context.
	ProcessIn(ctx context.Context, records []Record, handle func(context.Context) error) error

	Pause(tp fetch.TopicPartition)
	Seek(tp fetch.TopicPartition, offset int64)

	// Close may be called more than once.
	Close()
}

// Adapter is a client library with its adapter.
type Adapter struct {
	Name      string
	ClientID  string // the client's default
	Protocols []Protocol

	// FakeClock says that the client can run in a bubble of testing/synctest. Sarama holds a mutex
	// during a long poll, which stops that clock, and librdkafka has its own threads and clock.
	FakeClock bool

	// Lacks lists what the client itself cannot do.
	Lacks []Feature

	// DeliversMarkers says that the client hands transaction markers and
	// aborted records to the application.
	DeliversMarkers bool

	// HidesBatches says that the client shows records only after decompression.
	HidesBatches bool

	// AsksController says that the client sends look-ups of topics to the controller,
	// which need not be the broker that it has picked for its metadata.
	AsksController bool

	Open func(cfg Config) (Consumer, error)

	// Producers are the client's ways to produce.
	Producers []ProducerKind

	// RunCallback has a wrapped client run body as its assigned callback, on
	// the calling goroutine, and returns the error that the client then gives.
	// If callbacks cannot fail, it returns that of body.
	RunCallback func(cfg Config, body func() error) error
}
