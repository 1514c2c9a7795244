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
package partition
