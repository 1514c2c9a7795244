package grouplag

import (
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// Source is how a [Watcher] asks a cluster. The first four functions are required.
//
// They run in the background with a deadline, side by side for different brokers,
// and may return a partial answer along with an error. An error or panic goes
// to [go.opentelemetry.io/otel.Handle].
type Source struct {
	// Metadata finds the brokers, and the leaders of topics, which it must not create.
	Metadata func(ctx context.Context, topics []string) (Metadata, error)

	// List returns all the groups that a broker coordinates. With an error, there may be more.
	List func(ctx context.Context, broker int32) ([]Group, error)

	// Commits returns all the commits of groups that a broker coordinates, and
	// leaves out the groups that it cannot tell.
	//
	// A group whose state is [semconv.StateUnknown] is one that the broker has not listed. It is left
	// out without an error if it is another broker's, and has an answer without topics if it does not exist.
	Commits func(ctx context.Context, broker int32, groups []Group) ([]Commits, error)

	// Bounds returns the two ends of partitions that a broker leads.
	Bounds func(ctx context.Context, broker int32, partitions []TopicPartition) ([]Bounds, error)

	// Describe returns the members of groups that a broker coordinates.
	Describe func(ctx context.Context, broker int32, groups []Group) ([]Description, error)

	// Peek reads under read_committed, in one request that keeps the order of reads.
	Peek func(ctx context.Context, broker int32, reads []Read) ([]Peek, error)

	// Search finds the first record of each partition that is no older than a time.
	Search func(ctx context.Context, broker int32, searches []Search) ([]Found, error)

	// Configs has no entry for a topic that it cannot tell.
	Configs func(ctx context.Context, topics []string) (map[string]TopicConfig, error)

	// Timeout is how long a look-up may need. A deadline is 4 s, and doubles up to this each time that it is missed.
	Timeout time.Duration

	// Close is called once, when the watcher closes, and must not wait.
	Close func()
}

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Metadata is a cluster's brokers, and some of its topics.
type Metadata struct {
	Brokers []int32
	Topics  []Topic

	// ClusterID is Kafka's own. The alerts match a watcher and a group's consumers by it.
	ClusterID string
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

// Group is a group as its coordinator lists it.
type Group struct {
	ID string

	// Protocol and State may be in any letter case, and empty if the broker is too old to tell.
	Protocol semconv.GroupProtocol
	State    semconv.GroupState
}

// Commits is all the commits of one group.
type Commits struct {
	Group  string
	Topics []TopicCommits
}

// TopicCommits is a group's commits on one topic.
type TopicCommits struct {
	Topic      string
	Partitions []Commit
}

// Commit is a group's place in a partition.
type Commit struct {
	Partition int32

	// Offset is negative for none, or for one that a right hides. A share group gives its start offset.
	Offset int64

	// ShareLag is the broker's count for a share group, and negative if it has none. Other groups ignore it.
	ShareLag int64
}

// Description is what a group's members do.
type Description struct {
	Group   string
	Members int

	// State is for brokers whose listing lacks it.
	State semconv.GroupState

	// Topics are those that the members read, with or without a commit, in any order.
	Topics []string

	// Assignments may be left out. They let a page name the owner of a partition.
	Assignments []Assignment
}

// Assignment is one member's partitions of one topic.
type Assignment struct {
	MemberID, ClientID, Host string

	Topic      string
	Partitions []int32
}

// Bounds is a partition's log start offset and high watermark. A negative one is unknown.
type Bounds struct {
	TopicPartition
	Start, End int64
}

// Read asks for up to MaxBytes of a partition, from Offset on.
type Read struct {
	TopicPartition
	Offset   int64
	MaxBytes int32
}

// Record is where a record is, and its timestamp. The zero time is none.
type Record struct {
	Offset    int64
	Timestamp time.Time
}

// Peek is the result of a [Read].
type Peek struct {
	TopicPartition

	// Records are those that are neither markers nor aborted, in order.
	Records []Record

	// Next is the offset after the data, and Open says that an open transaction begins there.
	Next int64
	Open bool

	// Bytes is the room that the data's whole batches take in the log, and Offsets is how many they span.
	Bytes, Offsets int64
}

// Search asks for a partition's first record whose timestamp is At or later.
type Search struct {
	TopicPartition
	At time.Time
}

// Found is the result of a [Search]. Its offset is negative if no record is that late.
type Found struct {
	TopicPartition
	Record
}

// TopicConfig is the settings that decide when a topic deletes records.
type TopicConfig struct {
	// RetentionTime and RetentionBytes are 0 or less if there is no such limit, or cleanup.policy lacks delete.
	RetentionTime  time.Duration
	RetentionBytes int64

	// Compacted says that cleanup.policy has compact, and AppendTime that the broker sets the timestamps.
	Compacted, AppendTime bool
}
