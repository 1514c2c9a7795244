// Package fetch reports how far a consumer is behind the end of each log
// (lag, KIP-225) and ahead of its start (lead, KIP-223), in offsets and in
// seconds, and what its polls and fetches add up to. Background look-ups keep
// the values true when the application stops polling.
//
// [Wrap] goes around an application's own fetcher. [Tracker] is the same
// measurement for a consumer of any other shape, and is what the adapters use.
//
// # What records-expired-total and records-skipped-total can miss
//
//   - If a partition moves to another process before a commit has passed a jump, both processes count the jump.
//     It leaves no trace in the cluster, and a count that waited for the commit would be lost if none came.
//   - The polls of kafka-go and confluent-kafka-go do not show the log's start. Offsets are missed if retention
//     moves it again within a refresh of the jump.
//   - A jump at the start of an assignment is missed if the old commit is replaced before it has been read, since
//     nothing keeps an earlier one. That takes a very short session on sarama, a slow coordinator on
//     confluent-kafka-go, or a starved CPU on franz-go.
//
// # Commits and restores
//
// Going back to the commit, by a seek, an abort or a new assignment, does not restart commit-stalled-time. Offsets
// that a seek skips are not uncommitted. After a seek back among them before a look-up has shown the skip, they may
// count until the next commit. While look-ups of the commit go unanswered and something may be uncommitted,
// offsets-age grows.
//
// A restore's end comes from the first poll or look-up that shows one, so what is written in that moment is part of
// the restore. restore-total can be off by the markers among newer records that came in the restore's last poll.
package fetch
