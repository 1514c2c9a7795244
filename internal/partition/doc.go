// Package partition is what is known of one partition, from inside a consumer or
// from outside, and the arithmetic of its metrics. It has no lock, goroutine or clock: the caller
// serialises the calls, and passes times as durations since an origin of its own.
//
// A [State] has one method for each event, which returns its [Effects].
// [State.Read] gives the values and changes nothing. The state has these parts,
// each in its own file and changed only by its own methods:
//
//	log       what the broker has: both ends, the topic's id and settings, when offsets arrived
//	size      how many bytes an offset takes, and how fast offsets arrive
//	cursor    where the client is
//	peeked    what reading records has shown of the offsets just ahead of the client
//	progress  when the application last got anywhere, across seeks and assignments
//	loss      which offsets the client has jumped over
//	commits   how far the group's commit is behind what was handed over
//
// A changelog's partition also has a [Restore], beside its State.
//
// These invariants hold after every event, which the simulation in the tests checks:
//
//  1. Between the offset that was last delivered and the position lie only
//     markers, aborted records, and offsets that have been counted as lost. The
//     one exception is a run too long to read again, and there lag is absent.
//  2. A position that was reached by reading is compared only with an end offset
//     of the same log that was learnt no earlier than the position.
//  3. An answer or peek for an older log or position does not move the position,
//     and a claim that was read before a poll or seek never overrides it.
//  4. An offset is counted as lost at most once.
//  5. Every partition has an age.
//
// From outside, a partition is one [Watched], which has the same log and size, and
// a [GroupCommit] for each group in place of the cursor. Its simulation checks these:
//
//  1. A commit is compared only with an end offset that was asked for after the
//     commit was read, in the next look-up. Without both, the values stay as they were.
//  2. Between a commit and its position lie only markers, aborted records and deleted offsets.
//     In a share group, as many offsets lie there as the group has finished.
//  3. A group has stalled only for as long as its commit was seen to rest.
//
// The rest is the method behind a [Reading]. docs/accuracy.md has what each value
// means to a user. A refresh is one round of look-ups, and a peek is a small Fetch.
//
// # Look-ups
//
// Each refresh brings one Metadata, and two ListOffsets for each broker, or three under
// read_committed. A topic's settings are asked for when it is new, and then every 60 refreshes.
// The group is asked for its assignment once in each generation, and for its commits in each
// refresh while records may be uncommitted, but only where the client shows neither itself.
//
// A peek is made once the position has lag and has rested for half a refresh. One is also made
// behind an open transaction, and every 12 refreshes where retention needs a timestamp that the client does not show.
//
// # Lag
//
// Where a poll shows the end offset, lag is that of the poll, and is too low by at most what
// was written since the last refresh, since the records may have been prefetched. Elsewhere
// it is that of the last refresh, and was then too low by what was written during the round trip.
//
// A client that is out of range resets in private, and says where to only with its next record.
// So a reset is inferred when the client has a reset policy, and for half a refresh
// has asked for records and got none. One that does not poll keeps its negative lead.
//
// # Lag time
//
// The oldest unread record has not been handed over, so its age comes from the first of these that is possible:
//
//  1. Its own timestamp, from a peek, which comes within one and a half refreshes of the position's
//     last move. A peek also keeps the timestamps of the records that follow, to within 0.1 s.
//  2. Its arrival. If the log ended at 100 in one refresh and at 150 in the next, offset 120 arrived
//     between them. The later time counts, refined by the timestamp of the last record handed over.
//  3. The timestamp of the record before it, for a backlog that was there at the first look-up.
//
// Once a peek has shown a backdated record, those that were waiting then take the third way
// and not the second. Otherwise a slow client's value would fall and rise with each peek.
//
// # Lead time
//
// By age, it goes by the timestamp, as the broker does. While the client moves, the last record handed
// over stands for the next. Records behind an open transaction are no lag, but count as unread here.
//
// By size, it is the time until the unread bytes reach 90% of retention.bytes, less one refresh.
// Those bytes are the unread offsets times the stored bytes per offset of the newest batches, or of the
// oldest unread ones if they have been read and are larger. The first peek to measure them comes as soon
// as records are unread or the log grows. It is repeated every 12 refreshes once the unread bytes are 5% of the limit
// or the records' size has changed by a fifth, and otherwise every 120. In between, the measure
// grows with the records that are handed over. A compacted topic's offsets say nothing of its bytes.
//
// # Stalls
//
// Progress is a position or a commit that moves on, or a record that is finished. What waits may be
// only markers, so a stall shows once a peek has found a record, or else after three refreshes. If that
// peek is withheld, the value is absent where the lag is 8 or less, or a read_committed client polls and gets nothing.
//
// A retry loop is a stall since its first try. It ends when the next try is overdue by twice the
// longest gap between tries, plus a refresh. It also ends when the client gets further than any
// try did, unless one of them read to the log's end: getting further may then show only that the log has grown.
//
// # Losses
//
// A jump is counted at the first record after it, or when the reset is inferred. Compaction, markers,
// seeks, and deleted records that were already prefetched are no loss. A last marker that is
// deleted before a peek has seen it cannot be told from a record, and counts.
package partition
