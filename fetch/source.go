package fetch

import (
	"context"
	"time"
)

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (tp TopicPartition) wellFormed() bool { return tp.Topic != "" && tp.Partition >= 0 }

// Progress is what one poll showed of one partition. Leave out what it did not show.
type Progress struct {
	TopicPartition

	// Position is the offset after the last record handed to the application.
	Position Offset

	// Start and End are as in [Bounds]. Without End, the position takes effect
	// at the next look-up, since an older end offset would give too low a lag.
	Start, End Offset

	// First is the offset of the first record handed over, which shows what the
	// position has jumped over.
	First Offset

	// Timestamp is that of the last record handed over.
	Timestamp time.Time

	// Records and Bytes count what was handed over. Bytes are those of keys,
	// values and headers.
	Records, Bytes int
}

// Claim says that the consumer owns a partition.
type Claim struct {
	TopicPartition

	// Origin is where the consumer begins to read: its committed offset, else
	// [Earliest] or [Latest]. It stands for the position until one is known.
	Origin Offset

	// Position is the next offset that the application will be handed. It can
	// be left out if polls are recorded.
	Position Offset

	// End is the end offset in the client's latest fetch. It is for clients
	// that have no poll: with it, each collection uses the Position given here.
	End Offset

	// Timestamp is that of the record before Position, if polls do not give it.
	Timestamp time.Time

	// Committed is the group's committed offset, for a client that found it out
	// of range and has no polls to show what it jumped over.
	Committed Offset

	// Paused says that the application has paused the partition.
	Paused bool

	// InDoubt hides the partition's series until its owner is certain again.
	InDoubt bool
}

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

	// Topics finds the leaders of the named topics, and must not create them.
	// Without it, every partition is looked up at broker 0.
	Topics func(ctx context.Context, names []string) ([]Topic, error)

	// Offsets asks a broker for the bounds of partitions that it leads.
	Offsets func(ctx context.Context, broker int32, partitions []TopicPartition) ([]Bounds, error)

	// Peek reads from a broker in one request, at the consumer's isolation level.
	Peek func(ctx context.Context, broker int32, reads []Read) ([]Peek, error)

	// Retention returns for how long topics keep their records: negative for
	// those that delete none by age, and no entry for those it cannot tell.
	Retention func(ctx context.Context, topics []string) (map[string]time.Duration, error)
}

// Topic is the cluster's answer about a topic.
type Topic struct {
	Name string

	// Missing says that the topic does not exist.
	Missing bool

	// ID tells a topic from an earlier one of the same name. Zero is unknown.
	ID [16]byte

	// Leaders maps each partition that has a leader to that broker.
	Leaders map[int32]int32
}

// Bounds is the range of offsets in a partition that the consumer may read.
type Bounds struct {
	TopicPartition

	// Start is the log start offset.
	Start Offset

	// End is the high watermark, or the last stable offset under read_committed.
	End Offset
}

// Read asks for up to MaxBytes of a partition, from Offset on.
type Read struct {
	TopicPartition
	Offset   int64
	MaxBytes int32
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
}
