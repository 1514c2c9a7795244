package overview

import (
	"cmp"
	"strings"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Reading is one collection. Nothing changes it once it has been returned.
type Reading struct {
	Time    time.Time `json:"time"`
	Service string    `json:"service"`

	// Problems has the most urgent first.
	Problems []Problem `json:"problems"`

	// Ended has the latest that are over, newest first.
	Ended []Problem `json:"ended"`

	// Old is nil while every value is of the present. Ages has the clients whose values are not, and a watcher's stands for its groups.
	Old  *Old             `json:"old"`
	Ages map[Client]Value `json:"-"`

	// Notes say what is going on, and is not wrong.
	Notes []string `json:"notes"`

	// Judged says that there is a client to have a verdict on, though a View may have dropped its rows.
	Judged bool `json:"-"`

	// Unanswered says that a client has yet to hear from its cluster.
	Unanswered bool `json:"-"`

	Threads      []*Thread      `json:"threads"`
	Partitions   []*Partition   `json:"partitions"`
	Outputs      []*Output      `json:"output"`
	Groups       []*Group       `json:"groups"`
	Coordinators []*Coordinator `json:"coordinators"`
	Controllers  []*Controller  `json:"controllers"`

	// GroupsAge is the age of the stalest answer that Groups and Coordinators rest on.
	GroupsAge Value `json:"groups_age_seconds"`

	folded       bool // the SDK's limit on series has hidden some
	groupSumsCut bool // among them are parts of the groups' sums
}

// Client is what tells the wrappers of a process apart.
type Client struct {
	ID    string `json:"client_id"`
	Group string `json:"group,omitempty"`

	// Attributes are those of otelkafka.WithAttributes, such as "cluster=eu,team=pay".
	Attributes string `json:"attributes,omitempty"`
}

// String gives c as printable text.
func (c Client) String() string {
	parts := []string{"client " + words.Name(c.ID)}
	if c.Group != "" {
		parts = append(parts, "group "+words.Printable(c.Group))
	}
	if c.Attributes != "" {
		parts = append(parts, words.Printable(c.Attributes))
	}
	return strings.Join(parts, ", ")
}

func (c Client) compare(other Client) int {
	return cmp.Or(cmp.Compare(c.ID, other.ID), cmp.Compare(c.Group, other.Group), cmp.Compare(c.Attributes, other.Attributes))
}

// Backlog is what waits for a reader, on one partition or on several.
type Backlog struct {
	Lag     Value `json:"lag"`
	LagTime Value `json:"lag_seconds"`
	LossIn  Value `json:"seconds_until_loss"`
	Stalled Value `json:"stalled_seconds"`
	Lead    Value `json:"lead"`
}

// Thread is a consumer, with its processing and its rebalances. Where several
// trackers report under its client id, counts are sums and the rest the worst.
type Thread struct {
	Client
	ThreadIDs []string `json:"thread_ids"`
	Backlog

	CatchUp          Value `json:"catch_up_seconds"`
	Assigned         Value `json:"assigned_partitions"`
	OffsetsAge       Value `json:"offsets_age_seconds"`
	ClusterSilent    Value `json:"cluster_silent_seconds"`
	RetentionUnknown Value `json:"retention_unknown_partitions"`
	LastPoll         Value `json:"last_poll_seconds_ago"`
	Consumed         Value `json:"records_consumed"`
	Expired          Value `json:"records_expired"`

	Processed      Value `json:"records_processed"`
	Failed         Value `json:"records_failed"`
	Busy           Value `json:"process_ratio"`
	ProcessLatency Value `json:"process_latency_seconds"`
	InProcess      Value `json:"in_process_seconds"`

	Uncommitted   Value `json:"uncommitted"`
	FailedCommits Value `json:"failed_commits"`
	RestoreLeft   Value `json:"restore_remaining"`

	Rebalances      Value  `json:"rebalances"`
	Rebalancing     Value  `json:"rebalance_seconds"`
	Callback        string `json:"callback,omitempty"`
	InCallback      Value  `json:"callback_seconds"`
	AssignedLatency Value  `json:"assigned_max_seconds"`
	RevokedLatency  Value  `json:"revoked_max_seconds"`
	LostLatency     Value  `json:"lost_max_seconds"`

	partitions []*Partition
	lagSum     Value // over its topics
	open       bool  // It has a gauge. A closed wrapper has only totals.
}

// Partition is one that a thread owns or still works on.
type Partition struct {
	Client
	Topic string `json:"topic"`

	// Number is unknown where the series are per topic.
	Number Value `json:"partition"`
	Backlog

	InProcess          Value `json:"in_process_seconds"`
	Uncommitted        Value `json:"uncommitted"`
	CommitStalled      Value `json:"commit_stalled_seconds"`
	TransactionStalled Value `json:"transaction_stalled_seconds"`
	RestoreLeft        Value `json:"restore_remaining"`
	RestoreTime        Value `json:"restore_remaining_seconds"`
}

// Name gives p as printable text, such as "orders/3".
func (p *Partition) Name() string {
	if !p.Number.Known {
		return words.Name(p.Topic)
	}
	return Place{p.Topic, int32(p.Number.N)}.Name()
}

// Output is a producer.
type Output struct {
	Client
	Sent        Value `json:"records_sent"`
	Failed      Value `json:"records_failed"`
	Pending     Value `json:"records_pending"`
	PendingTime Value `json:"pending_seconds"`
	Commits     Value `json:"transactions_committed"`
	Aborts      Value `json:"transactions_aborted"`
}

// Coordinator counts the groups of a cluster, or of the program's own coordinator.
type Coordinator struct {
	Client

	// States has the groups of all protocols and brokers, by state.
	States map[string]float64 `json:"groups_by_state"`
}

// Controller is an event loop.
type Controller struct {
	Client
	ThreadID string `json:"thread_id"`
	Active   Value  `json:"active"`
	Idle     Value  `json:"idle_ratio"`
	InEvent  Value  `json:"event_seconds"`
	Applied  Value  `json:"applied_offset"`
	Epoch    Value  `json:"epoch"`
}
