package fetch

import (
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// Source is how a [Tracker] learns what polls do not show. Every field is
// optional, but without Offsets lag and lead move only when the application polls.
//
// The functions that take a context run in the background with a deadline,
// and those that take a broker run side by side for different brokers. They
// may return a partial answer along with an error. An error or panic goes to
// [go.opentelemetry.io/otel.Handle]. They should use connections of their own,
// so that the application's requests never wait behind them.
type Source struct {
	// Claims appends the partitions that the consumer owns to into, and says
	// whether those are all of them. It replaces [Tracker.Assigned] for a client
	// that keeps its own assignment. Each collection calls it, so it must
	// answer from memory and be safe for concurrent use. No method of the
	// Tracker waits for it, so it may take a lock that their callers hold.
	Claims func(into []Claim) (claims []Claim, complete bool)

	// Discover asks the cluster for what Claims lacks, and says whether the
	// claims have changed. It runs at each refresh, and at each [Tracker.Refresh].
	Discover func(ctx context.Context) (changed bool, err error)

	// Topics finds the leaders of topics, whose names are sorted, and must not create them.
	// Without it, every partition is looked up at broker 0.
	Topics func(ctx context.Context, names []string) ([]Topic, error)

	// Offsets asks a broker for the bounds of partitions that it leads.
	Offsets func(ctx context.Context, broker int32, partitions []TopicPartition) ([]Bounds, error)

	// Peek reads from a broker in one request, at the consumer's isolation level.
	// Either all of the reads are Uncommitted, or none is.
	Peek func(ctx context.Context, broker int32, reads []Read) ([]Peek, error)

	// Retention returns for how long topics keep their records: negative for
	// those that delete none by age, and no entry for those it cannot tell.
	Retention func(ctx context.Context, topics []string) (map[string]time.Duration, error)

	// Configs replaces Retention, and also lets retention by size be predicted.
	// It has no entry for a topic that it cannot tell.
	Configs func(ctx context.Context, topics []string) (map[string]TopicConfig, error)

	// Commits returns the group's commits, for partitions whose claims lack them. It
	// is called at most once a refresh, and only while records may be uncommitted. A
	// partition that it leaves out without an error has no commit. A nil map without
	// an error says that the consumer does not use a group.
	Commits func(ctx context.Context, partitions []TopicPartition) (map[TopicPartition]Offset, error)

	// Subscription returns the topics that the consumer is to read, from memory, and whether it is to read at
	// all. One that reads by a pattern gives no names. Topics is then asked also while no partition is owned,
	// with no names if need be, which tells a cluster that cannot be reached from a topic that does not exist.
	Subscription func() (topics []string, reads bool)

	// ClusterID returns Kafka's id of the cluster from memory, or "" until an answer to Topics has given it.
	// It is what the alerts match a consumer and a watcher by.
	ClusterID func() string

	// Timeout is how long the application lets connecting and a request take. A
	// look-up's deadline is 4 s, and doubles up to this each time that it is missed.
	Timeout time.Duration

	// ProducerTimestamps says that polls give the producer's timestamp even on
	// a LogAppendTime topic. They then count only for topics that Configs or
	// Peek has shown to be of the other kind.
	ProducerTimestamps bool

	// PassesMarkers says that the position moves over markers and aborted
	// records while the application polls, so Peek can wait for that.
	PassesMarkers bool
}

// TopicConfig is the settings that decide when a topic deletes records.
type TopicConfig struct {
	// RetentionTime and RetentionBytes are retention.ms and retention.bytes.
	// They are 0 or less if there is no such limit, or cleanup.policy lacks delete.
	RetentionTime  time.Duration
	RetentionBytes int64

	// Compacted says that cleanup.policy has compact.
	Compacted bool

	// AppendTime says that message.timestamp.type is LogAppendTime.
	AppendTime bool
}

// Topic is the cluster's answer about a topic.
type Topic struct {
	Name string

	// Missing says that the topic does not exist.
	Missing bool

	// ID tells a topic from an earlier one of the same name. Zero is unknown.
	ID [16]byte

	// Leaders maps each partition to its leader, which is negative if it has none.
	Leaders map[int32]int32
}

// Bounds is the range of offsets in a partition that the consumer may read.
type Bounds struct {
	TopicPartition

	// Start is the log start offset.
	Start Offset

	// End is the high watermark, or the last stable offset under read_committed.
	End Offset

	// HighWatermark is for read_committed only, where it shows open
	// transactions. Ask for it after End, so that it cannot be the lower.
	HighWatermark Offset
}

// Read asks for up to MaxBytes of a partition, from Offset on.
type Read struct {
	TopicPartition
	Offset   int64
	MaxBytes int32

	// Uncommitted asks to read under read_uncommitted, for the age of the
	// records behind an open transaction. It needs [Bounds.HighWatermark].
	Uncommitted bool

	// Measure says that [Peek.Bytes] is wanted.
	Measure bool

	// SizeOnly says that nothing else is, beside [Peek.Found]. Offset is then near the
	// log's end, and the batches on either side of it will do as well.
	SizeOnly bool
}

// Peek is the result of a [Read].
type Peek struct {
	TopicPartition

	// Found says that the data held a record that the application would be
	// handed, unlike a transaction marker or an aborted record.
	Found bool

	// Timestamp is that of the first such record, if it has one.
	Timestamp time.Time

	// Next is the offset after the data, when no record was found in it.
	Next Offset

	// AppendTime says that the broker has set Timestamp, not the producer.
	AppendTime bool

	// Bytes is the room that the data's whole batches take in the log, and
	// Offsets is how many they span. Without Offsets, retention by size is not predicted.
	// Without Bytes, the budget for peeks goes by the bytes that were asked for.
	Bytes, Offsets int64

	records *partition.Records
}

// Add takes a record that the application would be handed. The first call sets
// Found, Timestamp and AppendTime. If it is called for each such record in the
// data, in order, the data is not read again while the consumer works through it.
func (p *Peek) Add(offset int64, timestamp time.Time, appendTime bool) {
	if p.records == nil {
		p.Found, p.Timestamp, p.AppendTime, p.records = true, timestamp, appendTime, new(partition.Records)
	}
	p.records.Add(partition.At(offset), partition.TimestampOf(timestamp))
}
