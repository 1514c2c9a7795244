package config

import "time"

// Pending is the records that a producer has been given, and that have no outcome yet.
type Pending interface {
	// Added returns how many it has ever had. Each is followed by one Finished or Withdrawn of [Outcomes].
	Added() int64

	// Oldest returns when the oldest was added, or the zero time if there is none.
	Oldest() time.Time

	// Complete reports whether every record of the producer passes through it.
	Complete() bool
}

// Outcomes are the calls of a produce tracker that are only for adapters. They make no span.
type Outcomes interface {
	// Finished counts a record.
	Finished(o Outcome)

	// Withdrawn is for a record that was added to [Pending], and that the client has had no room for.
	Withdrawn()

	// Counts returns how many records have been added, and how many of those have been finished or withdrawn.
	Counts() (accepted, ended int64)
}

// Outcome is how a record's send has ended.
type Outcome struct {
	Topic string
	Bytes int
	Err   error // nil unless it has failed for good

	// More is how many further records of the topic have ended in the same way. Bytes includes theirs.
	More int

	// WasPending says that it has just been removed from [Pending].
	WasPending bool

	// Unacknowledged says that the producer asks for no answer, so that a nil Err does not mean that it was written.
	Unacknowledged bool

	// Unsent says that the client has refused it without trying a broker.
	Unsent bool
}
