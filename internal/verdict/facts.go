package verdict

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
)

// Name tells the clients of a process apart.
type Name struct {
	ID, Group string

	// Attributes are the application's own, such as "region=eu,team=pay".
	Attributes string

	// Watcher says that the client looks at groups from outside.
	Watcher bool
}

// Place is where a problem is. Without a topic it is nowhere in particular, and a negative number is not known.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

// inTopic is the place of something that is known only by its topic.
func inTopic(name string) Place { return Place{name, -1, -1} }

// Client is all that the trackers under one client id know.
type Client struct {
	Name
	Limits
	Started time.Time

	// Cluster is Kafka's id of its cluster, once a broker has given that.
	Cluster string

	// Used says that the application has a use for one of its trackers.
	Used bool

	Consumer   Consumer
	Handler    Handler
	Producer   Producer
	Membership Membership
	Adapter    Adapter
	Loops      []Loop
	Groups     []Group // of a watcher

	Past Past
}

// Reset empties c, and keeps the memory of its longest lists.
func (c *Client) Reset() {
	*c = Client{Consumer: Consumer{Partitions: c.Consumer.Partitions[:0]}, Handler: Handler{Active: c.Handler.Active[:0]}, Groups: c.Groups[:0]}
}

// Consumer is what a client reads. A watcher fills in only its look-ups.
type Consumer struct {
	Present bool

	// SilentSince is when the first look-up began that no broker has answered.
	SilentSince time.Time

	// Unanswered says that it has asked, and no broker has ever answered.
	Unanswered bool

	// AnsweredAt is the time of the stalest answer that the values rest on, and FreshestAt that of the newest.
	AnsweredAt, FreshestAt time.Time

	// Polls says that the application is to poll through the tracker. PolledAt is the present during a poll.
	Polls    bool
	PolledAt time.Time

	// HandedAt is when records were last handed over, and CommittedAt when a commit last moved.
	HandedAt, CommittedAt time.Time

	// Assignments are when the client was given partitions: the first time, and the latest ones.
	Assignments []time.Time

	// Partitions leaves out those that the client may have lost to another member.
	Partitions []Partition

	// Unfound is a topic that the client is to read, and that the cluster does not show.
	Unfound string

	// RetentionUnknown counts the partitions whose retention cannot be read.
	RetentionUnknown int64

	Jumps []Jump

	Forecast capacity.Forecast
}

// Jump counts the deleted offsets of a topic that the client has ever jumped over.
type Jump struct {
	Topic               string
	Offsets, Partitions int64
}

// Partition is one that a client or a watched group reads. Its offset is that of the oldest record that is not done.
type Partition struct {
	Place
	Lag, Uncommitted, RestoreLeft int64

	// UnreadSince is since when records have waited with no progress, and RereadSince
	// since when the client has kept going back to one.
	UnreadSince, RereadSince time.Time

	// UncommittedSince is since when records that were handed over have waited for the commit to move.
	UncommittedSince time.Time

	// HandedAt is when records were last handed over, and WorkedAt when one was last finished or committed.
	HandedAt, WorkedAt time.Time

	// OldestUnread and OldestUncommitted are when those records were written.
	OldestUnread, OldestUncommitted time.Time

	// QueuedAt is when the oldest uncommitted record was handed over, at the latest.
	// ClearedAt is when the newest committed one was, at the earliest.
	QueuedAt, ClearedAt time.Time

	// SteadySince is since when its commit had moved without a long pause, when it last did.
	SteadySince time.Time

	// LossAt is when retention may delete an unread record, and Lost counts the offsets that it has.
	LossAt time.Time
	Lost   int64

	// TransactionSince is since when a transaction upstream has held records back.
	TransactionSince time.Time

	AnsweredAt time.Time

	HasCommit bool // the group has one
	Paused    bool
	Drained   bool // the client is fetching, and holds no record of it
	Finished  bool // the handler has finished the last record that was handed over
	Ahead     bool // the client is beyond the commit, and no record lies between them

	// Owner is set by a watcher.
	Owner *Owner
}

// Handler is the application's work on records.
type Handler struct {
	// Active has the oldest record in process of each partition.
	Active []Work

	// BeganAt and EndedAt are the latest of any call, and FinishedAt the end of the latest that was no retry.
	BeganAt, EndedAt, FinishedAt time.Time

	// FailedAt is when a call last failed.
	FailedAt time.Time

	Retries []Retry

	// GivenUp counts the records that failed, and were left behind with no further try.
	GivenUp Count
}

// Work is a record in process.
type Work struct {
	Place
	Since time.Time

	// Written is the timestamp of the partition's oldest record in process, if that can be trusted.
	Written time.Time

	// Lowest is the lowest offset in process, and Passed says that the group's commit is beyond it.
	Lowest int64
	Passed bool
}

// Retry is a record that has failed more than once, and has not succeeded.
type Retry struct {
	Place
	Tries // with the longest gap
}

// Tries is a run of tries that have not succeeded. Last is the present while one is in progress.
type Tries struct {
	Since, Last time.Time

	// Gap is the time between the last two.
	Gap time.Duration
}

// Note adds a try that has failed. One that comes over patience after the last begins a new run.
func (t *Tries) Note(now time.Time, patience time.Duration) {
	if !within(t.Last, patience, now) {
		*t = Tries{Since: now, Last: now}
	}
	t.Last, t.Gap = now, now.Sub(t.Last)
}

// Count is records, and those among them that failed for good, since the tracker began.
type Count struct {
	Records, Failures int64

	// Place is that of the latest failure, and FailedAt its time, if the tracker knows.
	Place    Place
	FailedAt time.Time
}

// Producer is a client's output.
type Producer struct {
	// PendingSince is when the oldest record was sent that has had no outcome.
	PendingSince time.Time

	Topics []Output

	// Aborts are the transactions since the last that committed.
	Aborts Tries
}

// Output counts the outcomes of one topic's records.
type Output struct {
	Topic           string
	Written, Failed int64
}

// Membership is a client's place in its group.
type Membership struct {
	// Callback is the one that has run for longest, since CallbackSince.
	Callback      string
	CallbackSince time.Time

	RebalanceSince time.Time
	Rebalances     int64 // that have ended

	// TriesCommits says that the client has been seen to commit, with whatever outcome.
	TriesCommits bool

	// Refusals are the commits since the last that succeeded. RefusedAt has the last two failures of any.
	Refusals  Tries
	RefusedAt [2]time.Time
}

// Adapter is what only the adapter of a client library can tell.
type Adapter struct {
	// Commits and Transactions are the application's calls that wait for a coordinator.
	Commits, Transactions Tries

	// HeldSince is since when the application has not taken the result of a send, or returned from its callback.
	HeldSince time.Time

	// LeftSince is since when the client has been out of its group until the application calls it.
	LeftSince time.Time

	// LeavesWithoutPolls says that the client gives up its partitions when the application stops polling.
	LeavesWithoutPolls bool

	// Channels says that records wait in channels, so that any which the client holds are the application's to take.
	Channels bool

	// CommitsAtPoll says that the client commits a poll's records only once the next poll has begun.
	CommitsAtPoll bool

	// CommitsUnseen says that the client may commit, and fail, without a sign.
	CommitsUnseen bool
}

// Loop is a controller's event loop.
type Loop struct {
	Thread     string
	Idle       float64 // the share of the time
	EventSince time.Time
}

// Group is one that a watcher sees.
type Group struct {
	ID string
	Limits

	// Named says that it has limits by a pattern. Someone then cares for it, which a limit for all groups does not show.
	Named bool

	// OtherTool says that it is a share or streams group, whose offsets kafka-consumer-groups.sh cannot move.
	OtherTool bool

	// Empty says that it has no members.
	Empty bool

	// MovedAt is when one of its commits was last seen to move.
	MovedAt time.Time

	Lag      int64
	Forecast capacity.Forecast

	// Partitions has those whose commit rests, and each topic's worst by any other measure.
	Partitions []Partition

	// Unlisted counts those whose commit has rested for as long as a warning takes, and for which Partitions had no room.
	Unlisted int

	Past GroupPast
}

// Owner is the member of a watched group that has a partition, or that last had it.
type Owner struct {
	Member, Client, Host string

	// MovedAt is when any of its commits last moved.
	MovedAt time.Time
}
