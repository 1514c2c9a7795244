package partition

import "time"

// Settings are what all the partitions of one consumer have in common. They never change.
type Settings struct {
	// Refresh is the time between look-ups, and the unit of most waits here.
	Refresh time.Duration

	// Began is the producers' clock at the origin of all times here.
	Began Timestamp

	// LookUps and Peeks say that the broker is asked for offsets, and for records.
	LookUps, Peeks bool

	// CommitLookUps says that the coordinator is asked for the commits that claims lack.
	CommitLookUps bool

	// ProducerTimestamps says that deliveries carry the producer's timestamp
	// even where the broker has replaced it with its own.
	ProducerTimestamps bool

	// PassesMarkers says that claims move over markers and aborted records by
	// themselves, for as long as the application polls.
	PassesMarkers bool
}

// Timestamp is a time in Unix milliseconds. 0 is none.
type Timestamp int64

// TimestampOf converts t. The zero time is none, and so is Kafka's -1.
func TimestampOf(t time.Time) Timestamp { return Timestamp(max(t.UnixMilli(), 0)) }

// since is never negative, since a producer's clock may be ahead of ours.
func (t Timestamp) since(earlier Timestamp) time.Duration {
	return time.Duration(max(t-earlier, 0)) * time.Millisecond
}

// Delivery is what one poll showed of a partition. Any part may be unknown.
type Delivery struct {
	// First is the offset of the first record, and Position the one after the last.
	First, Position Offset

	// Start and End are the log's, as they were when the records were fetched.
	Start, End Offset

	// Timestamp is the last record's.
	Timestamp Timestamp
}

// Claim is what the client's own memory says of a partition. Any part may be unknown.
type Claim struct {
	// Origin is where the assignment began, and Position where the client is.
	Origin, Position Offset

	// End is the end offset in the client's latest fetch.
	End Offset

	// Timestamp is that of the record before Position.
	Timestamp Timestamp

	// First is the offset of the first record since Origin, where there are no deliveries to show it.
	First Offset

	// Commit is the group's latest commit. NoCommit says that it has none.
	// CommitIsOld says that those two are from when the assignment began.
	Commit                Offset
	NoCommit, CommitIsOld bool

	// Abandoned is a commit that the client found out of range, and left for Origin.
	Abandoned Offset

	// Reset is where the client goes from a position that is out of range.
	// ResetWhileReading, if it is set, replaces it after the first record.
	Reset, ResetWhileReading Offset

	// Drained says that the client holds no record of the partition.
	Drained bool

	// PollsRecorded says that every record arrives as a [Delivery], so a
	// Position beyond the last one is no sign of reading.
	PollsRecorded bool
}

// Bounds is a broker's answer about a log. Any part may be unknown.
type Bounds struct {
	// End is the last stable offset under read_committed, else the high watermark.
	Start, End Offset

	// HighWatermark is given only under read_committed.
	HighWatermark Offset
}

// TopicConfig is what decides when a topic deletes records. The zero value never does.
type TopicConfig struct {
	// RetentionTime and RetentionBytes are limits if they are above 0.
	RetentionTime  time.Duration
	RetentionBytes int64

	// Compacted says that compaction removes records too.
	Compacted bool

	Timestamps TimestampType
}

// TimestampType says who sets the timestamps of a topic's records.
type TimestampType uint8

// The types, under Kafka's names. The zero value is unknown.
const (
	CreateTime TimestampType = iota + 1
	LogAppendTime
)
